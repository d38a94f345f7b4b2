"""`store.quality`: validation, cleaning, promotion and the gate. The names here are for writing a check."""

from pit.quality import checks as _built_in  # noqa: F401
from pit.quality.bars import Bars
from pit.quality.findings import Finding, Fix
from pit.quality.registry import check, unregister
from pit.quality.series import Series

__all__ = ["Bars", "Finding", "Fix", "Series", "check", "unregister"]
