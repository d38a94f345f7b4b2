"""The formats that are recognised. Other packages add theirs through the entry point group `pit.formats`."""

from functools import cache
from importlib.metadata import entry_points

from pit.loaders.layout import Layout
from pit.loaders.layouts import actions, binance, exports, futures, holdings, ig, lean, rates, terminals, yahoo, zipline

from pit.errors import warn

_BUILT_IN = (exports, actions, terminals, yahoo, binance, lean, ig, futures, rates, holdings, zipline)


@cache
def all_layouts() -> tuple[Layout, ...]:
    """In the order in which they are tried: other packages' come first."""
    added: list[Layout] = []
    for entry in entry_points(group="pit.formats"):
        try:
            found = entry.load()
            layouts = [found] if isinstance(found, Layout) else list(found)
            if not all(isinstance(layout, Layout) for layout in layouts):
                raise TypeError("it is not a Layout or a list of them")
            added += layouts
        except Exception as error:  # one broken package must not stop every load
            warn(f"The format {entry.name!r} ({entry.value}) was left out: {error}. Repair or remove its package.")
    return (*added, *(layout for module in _BUILT_IN for layout in module.LAYOUTS))
