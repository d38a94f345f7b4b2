"""Vendors' HTTP clients. They know nothing of the store, and are imported only when used: httpx is slow to load."""

from importlib import import_module
from typing import TYPE_CHECKING

from pit.errors import not_found

if TYPE_CHECKING:
    from pit.loaders.vendors.client import Client

_CLASSES = {"yahoo": "Yahoo", "fred": "Fred", "binance": "Binance", "ig": "Ig"}
NAMES = tuple(_CLASSES)


def client_class(vendor: str) -> "type[Client]":
    if vendor not in NAMES:
        raise not_found("vendor", str(vendor), NAMES, f"There are {', '.join(NAMES)}.")
    found: type[Client] = getattr(import_module(f"{__name__}.{vendor}"), _CLASSES[vendor])
    return found
