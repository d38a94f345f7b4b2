"""`store.fetch`: asking vendors for what is new, and keeping their replies."""

from pit.fetch.fetcher import Fetcher
from pit.fetch.report import Outcome, Report
from pit.loaders.vendors.replies import FetchError

__all__ = ["FetchError", "Fetcher", "Outcome", "Report"]
