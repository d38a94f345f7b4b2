"""Importing an ArcticDB library, whose versions become vintages."""

from pit.bridges.arcticdb.importer import import_library

__all__ = ["import_library"]
