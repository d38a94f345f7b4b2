"""What the rows that a read of bars took rest on: their deliveries, actions and cleaning operations."""

import numpy as np

from pit.arrays import NO_INTS, Array, Columns, distinct, firsts, join, matches, mix, pick, ranges, take, where
from pit.audit.lineage import facts
from pit.audit.lineage.footing import Footing
from pit.audit.lineage.origins import Acted, origins
from pit.bars import layout
from pit.bars.blocks import bar_keys
from pit.bars.cash import cash_of
from pit.bars.events import candidates, in_force
from pit.bars.held import HeldStock
from pit.bars.stock import Stock
from pit.bars.watching import Taken
from pit.bars.window import Window
from pit.reference import labels
from pit.reference.actions import SPLIT, is_cash, is_latest
from pit.reference.book import Book
from pit.times import DAWN, DAY, NO_TIME

_IN_RESULT, _BEFORE_DIVIDEND = 0, 1
_ADJUSTED = ("all", "splits")
_ORIGIN = ("time", "delivery", "line", "known", "operation", "symbol", "stamp", "measures")


def add_bars(footing: Footing, taken: Taken) -> None:
    by_stock: dict[Stock, Taken] = {}
    for window, mode in taken:
        if not isinstance(window.stock, HeldStock):  # the rows that it was made from are among the others
            by_stock.setdefault(window.stock, []).append((window, mode))
    for stock, windows in by_stock.items():
        _add_stock(footing, stock, windows)


def _add_stock(footing: Footing, stock: Stock, windows: Taken) -> None:
    bars, span, adjusting = _wanted(stock, windows)
    span = where(span, stock.feed["first_known"][span["instrument"]] <= footing.viewpoint.horizon)
    instruments = distinct(span["instrument"])
    footing.datasets.setdefault(stock.feed.name, set()).update(instruments.tolist())
    overlapping = len(windows) > 1 or isinstance(windows[0][0].cutoff, np.ndarray)
    undone = [dict.fromkeys(("instrument", "day", "through", "with_cash"), NO_INTS)]
    for served, withdrawn, acted, closes in origins(stock, bars, span):
        found = _once(served, overlapping)
        for code, use in ((_IN_RESULT, "result"), (_BEFORE_DIVIDEND, "dividend")):
            own = where(found, found["purpose"] == code)
            footing.add(use, own["instrument"], {name: own[name] for name in _ORIGIN}, own["cutoff"])
        footing.add("dividend", closes["instrument"], closes | {"measures": 1})
        undone.append(_undone(where(found, found["decoded"] & (found["through"] > found["day"]))))
        _add_withdrawals(footing, withdrawn, span)
        _add_operations(footing, acted, found, span)
    _add_actions(footing, stock.book, adjusting, join(undone))
    _add_donors_actions(footing, stock)
    if any(mode in _ADJUSTED for _, mode in windows) and footing.knowledge.feeds("actions"):
        first = int(span["after"].min(initial=footing.viewpoint.day))
        facts.add_withdrawn_actions(footing, stock.book, instruments, first, footing.viewpoint.day)
    for code in distinct(stock.calendars[instruments]).tolist():
        if (name := labels.text(code)) is not None:
            facts.add_calendar(footing, name, int(span["after"].min()), int(span["before"].max()))


def _wanted(stock: Stock, windows: Taken) -> tuple[Columns, Columns, Columns]:
    """The bars that were used, by instrument; the stretches that were read; and the actions that adjust them."""
    wanted, spans, adjusting = [], [], [{"version": NO_INTS, "cutoff": NO_INTS}]
    for window, mode in windows:
        rows = _rows_of(window)
        wanted.append(rows | {"decoded": np.full(len(rows["time"]), mode != "delivered")})
        spans.append(_span_of(window))
        if mode in _ADJUSTED and len(stock.book.keys):
            actions, closes, gaps = _adjusting(window, mode == "all")
            spans.append(gaps)
            adjusting.append(actions)
            wanted.append(closes)
    bars = join(wanted)
    return take(bars, np.argsort(bars["instrument"], kind="stable")), join(spans), join(adjusting)


def _rows_of(window: Window) -> Columns:
    cut = window.rows()
    (time, known), series = cut.read([layout.TIME, layout.KNOWN]), cut.owners()
    return where(_bars(window, series, time, _IN_RESULT), known != NO_TIME)


def _bars(window: Window, series: Array, time: Array, purpose: int) -> Columns:
    cutoff = np.broadcast_to(pick(window.cutoff, series), len(series))
    purposes = np.full(len(series), purpose, np.int8)
    return {"instrument": window.instruments[series], "time": time, "cutoff": cutoff, "purpose": purposes}


def _span_of(window: Window) -> Columns:
    """The labels on either side of each series' rows. A bar that was dropped from the answer lies between them."""
    cells, offset = window.entries.cells, window.entries.offset
    cutoff = np.broadcast_to(window.cutoff, len(offset))
    return {
        "instrument": window.instruments,
        "after": np.where(window.low > 0, cells[offset + window.low - 1], DAWN),
        "before": np.where(window.high < window.visible, cells[offset + window.high], cutoff + DAY),
        "cutoff": cutoff,
    }


def _once(rows: Columns, overlapping: bool) -> Columns:
    """A row that served several times is listed once: as a part of the result if it ever was, and at its earliest.

    Unless the reads were `overlapping`, only a close before a dividend can have.
    """
    keys = [rows[name] for name in ("instrument", "time", "delivery", "line")]
    rows = rows | {"measures": rows["purpose"] == _BEFORE_DIVIDEND}
    if overlapping:
        order = np.lexsort((rows["cutoff"], rows["purpose"], *keys[::-1]))
    elif rows["purpose"].any():
        order = np.argsort(bar_keys(*keys[:2]), kind="stable")
    else:
        return rows
    starts = np.flatnonzero(firsts(*(key[order] for key in keys)))
    measures = np.logical_or.reduceat(rows["measures"][order], starts) if len(starts) else starts
    return take(rows, order[starts]) | {"measures": measures}


def _adjusting(window: Window, with_cash: bool) -> tuple[Columns, Columns, Columns]:
    """The versions of actions that adjust the rows, the closes that their cash was measured against, and the stretch
    from each of those to its ex-date."""
    stock, entries, book = window.stock, window.entries, window.stock.book
    first, counts = candidates(window)
    series, event = np.arange(len(counts)).repeat(counts), ranges(first, counts)
    ex_labels = stock.labels(window.instruments[series], book.ex_date[event])
    position = entries.rows_up_to(layout.TIME, ex_labels - 1, series)
    applies, pays = in_force(window, series, event, position)
    pays &= with_cash
    cutoff, versions = np.broadcast_to(pick(window.cutoff, series), len(series)), book.versions
    at, owner = matches(versions["place"], book.keys[event])
    rows = take(versions, at)
    splits = applies[owner] & (rows["type"] == SPLIT) & is_latest(rows)
    standing = (rows["since"] <= cutoff[owner]) & (cutoff[owner] < rows["until"])
    used = splits | (pays[owner] & is_cash(rows) & rows["present"] & standing)
    cash = cash_of(stock, entries, series[pays], event[pays], position[pays], cutoff[pays])
    measured = np.isfinite(cash.close)
    series, row = series[pays][measured], cash.row[measured]
    closes = _bars(window, series, entries.cells[entries.offset[series] + row], _BEFORE_DIVIDEND)
    gaps = {name: closes[name] for name in ("instrument", "cutoff")}
    gaps |= {"after": closes["time"], "before": ex_labels[pays][measured]}
    return {"version": at[used], "cutoff": cutoff[owner][used]}, closes | {"decoded": np.ones(len(row), bool)}, gaps


def _undone(rows: Columns) -> Columns:
    """The rows' periods of actions that were undone. Of a run that ends on one day, the first covers the rest."""
    at = firsts(rows["instrument"], rows["through"], rows["with_cash"])
    return {name: rows[name][at].astype(np.int64) for name in ("instrument", "day", "through", "with_cash")}


def _add_actions(footing: Footing, book: Book, adjusting: Columns, undone: Columns) -> None:
    if not len(adjusting["version"]) and not len(undone["day"]):
        return
    order = np.lexsort((adjusting["cutoff"], adjusting["version"]))
    adjusting = take(adjusting, order[firsts(adjusting["version"][order])])
    decoding = facts.actions_within(book, undone)
    used = take(book.versions, np.union1d(decoding, adjusting["version"]))
    decoding = np.union1d(decoding, facts.splits_undone(footing, book, used))
    facts.add_actions(footing, "adjust", take(book.versions, adjusting["version"]), adjusting["cutoff"])
    facts.add_actions(footing, "decode", take(book.versions, np.setdiff1d(decoding, adjusting["version"])))


def _add_donors_actions(footing: Footing, stock: Stock) -> None:
    """Those that decode the bars which were taken from another series."""
    for row in () if stock.operations is None else stock.operations.takes:
        if row.number in footing.operations:
            donor, instrument = stock.donor_of(row)
            instruments, feed = np.array([instrument]), donor.feed
            periods = {"instrument": instruments, "day": donor.days(instruments, footing.operations[row.number][1][:1])}
            periods |= {
                "through": feed["restated_until"][instruments],
                "with_cash": feed["restated_for_cash"][instruments],
            }
            facts.add_actions(footing, "decode", take(donor.book.versions, facts.actions_within(donor.book, periods)))


def _inside(versions: Columns, span: Columns, *labels: Array) -> Array:
    """Which of one series' versions stood at a cut-off, with a label in the stretch that was read."""
    own = where(span, span["instrument"] == versions["instrument"][0])
    found = np.zeros(len(versions["time"]), bool)
    for after, before, cutoff in zip(*(own[name].tolist() for name in ("after", "before", "cutoff")), strict=True):
        for each in labels:
            found |= (after < each) & (each < before) & (versions["since"] <= cutoff) & (cutoff < versions["until"])
    return found


def _add_withdrawals(footing: Footing, withdrawn: Columns, span: Columns) -> None:
    for instrument in distinct(withdrawn["instrument"]).tolist():
        own = where(withdrawn, withdrawn["instrument"] == instrument)
        own = where(own, _inside(own, span, own["time"]))
        footing.add("withdrawal", own["instrument"], {name: own[name] for name in _ORIGIN if name in own})


def _add_operations(footing: Footing, acted: Acted, found: Columns, span: Columns) -> None:
    """Those that changed a bar which was read, or took one out of the stretch that was."""
    for number, versions in acted.items():
        for instrument in distinct(versions["instrument"]).tolist():
            rows = where(versions, versions["instrument"] == instrument)
            own = where(found, (found["instrument"] == instrument) & (found["operation"] != 0))
            read = np.isin(mix(rows["time"], rows["since"]), mix(own["time"], own["since"]))
            rows = where(rows, read | _inside(rows, span, rows["time"], rows["origin"]))
            if len(rows["time"]):
                name = int(footing.labelled(np.array([instrument]))[0])
                footing.operations[number] = name, np.union1d(rows["time"], rows["origin"])
