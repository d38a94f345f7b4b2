"""Loading: from a caller's data to deliveries in the ledger. One call is one commit, all or nothing."""

from pit.load.loader import Loader
from pit.load.receipt import Receipt

__all__ = ["Loader", "Receipt"]
