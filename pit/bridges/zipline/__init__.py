"""A zipline-reloaded bundle from a view."""

from pit.extras import needing

with needing("zipline", "A zipline bundle"):
    from pit.bridges.zipline.bundle import Bundle, find
    from pit.bridges.zipline.ingesting import ingest, register

__all__ = ["Bundle", "find", "ingest", "register"]
