"""Vendors' clients. They know nothing of the store, and are imported only when used: httpx is slow to load."""

from importlib import import_module
from typing import TYPE_CHECKING

from pit.errors import not_found

if TYPE_CHECKING:
    from pit.loaders.vendors.client import Client
    from pit.loaders.vendors.stream import Stream

_CLASSES = {"yahoo": "Yahoo", "fred": "Fred", "binance": "Binance", "ig": "Ig"}
NAMES = tuple(_CLASSES)
_STREAMING = ("binance", "ig")


def client_class(vendor: str) -> "type[Client]":
    if vendor not in NAMES:
        raise not_found("vendor", str(vendor), NAMES, f"There are {', '.join(NAMES)}.")
    found: type[Client] = getattr(import_module(f"{__name__}.{vendor}"), _CLASSES[vendor])
    return found


def stream_of(vendor: str, symbols: list[str], url: str | None, quotes: bool) -> "Stream":
    if vendor not in _STREAMING:
        raise not_found("stream", str(vendor), _STREAMING, f"There are {', '.join(_STREAMING)}; a file is replayed.")
    stream_class = getattr(import_module(f"{__name__}.{vendor}_stream"), f"{_CLASSES[vendor]}Stream")
    found: Stream = stream_class(symbols, url, quotes)
    return found
