"""The HTTP API and the console."""

from pit.extras import needing

with needing("serve", "Serving"):
    import fastapi  # noqa: F401
