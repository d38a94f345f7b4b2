"""Which times are still to be asked for."""

from collections.abc import Iterable

from pit.loaders.vendors.replies import Window


def holes(wanted: Window, answered: Iterable[Window]) -> list[Window]:
    found, reached = [], wanted.first
    for first, last in sorted(each for each in answered if each.first < each.last):
        found.append(Window(reached, min(first, wanted.last)))
        reached = max(reached, last)
    return [each for each in (*found, Window(reached, wanted.last)) if each.first < each.last]


def joined(windows: list[Window], page: int) -> list[Window]:
    """Those in order that touch, or that one request can cover, become one."""
    found = windows[:1]
    for window in windows[1:]:
        if window.first <= found[-1].last or window.last - found[-1].first <= page:
            found[-1] = Window(found[-1].first, window.last)
        else:
            found.append(window)
    return found


def divided(windows: list[Window], moment: int) -> tuple[list[Window], list[Window]]:
    """What lies before a moment, and what from it on."""
    before = [Window(first, min(last, moment)) for first, last in windows if first < moment]
    return before, [Window(max(first, moment), last) for first, last in windows if last > moment]
