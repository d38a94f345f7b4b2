"""Reads that would have to guess a price level. Each error names the instrument, the delivery and the way out."""

import shlex

import numpy as np

from pit import times
from pit.arrays import Array, distinct
from pit.bars import layout
from pit.bars.decode import DOUBT_BITS
from pit.bars.window import Window
from pit.errors import LevelError
from pit.reference import labels, sources
from pit.reference.actions import Doubt
from pit.reference.deliveries import Delivery
from pit.times import DAWN, FOREVER, NO_TIME


def check_rows(window: Window, mode: str) -> None:
    stock, entries = window.stock, window.entries
    if len(stock.book.sources) > 1:
        unsettled = (stock.book.chosen[window.instruments] == sources.SEVERAL) & (window.high > window.low)
        if mode == "none":
            unsettled &= stock.feed["restated_until"][window.instruments] > DAWN
        for series in unsettled.nonzero()[0][:1]:
            asked = [
                name for name, has in stock.knowledge.asked_for_actions().items() if has[window.instruments[series]]
            ]
            raise sources.several_sources(f"The actions of {_ticker(window, series)}", asked, argument=False)
    if not entries.flags.any():
        return
    doubtful = entries.flags & layout.DOUBTFUL != 0
    if mode != "none":  # without actions, the only doubt there can be is that there are none
        doubtful &= ~stock.uncovered[window.instruments]
    if (suspect := doubtful | (entries.flags & layout.SEAMED != 0)).any():
        cut = window.only(suspect).rows()
        known, doubt, level = cut.read([layout.KNOWN, entries.detail("doubt"), entries.detail("level")])
        series, present = cut.owners(), known != NO_TIME
        check_doubts(window, series[present], doubt[present], mode)
        series, level = series[present], level[present]
        for at in np.flatnonzero((level[1:] != level[:-1]) & (series[1:] == series[:-1]))[:1]:
            raise _seam(window, series[at], *sorted(level[at : at + 2].tolist()))


def check_doubts(window: Window, series: Array, doubts: Array, mode: str) -> None:
    kinds = doubts % (1 << DOUBT_BITS)
    for at in np.flatnonzero((kinds != 0) & ((kinds != Doubt.NO_ACTIONS) | (mode == "none")))[:1]:
        delivery = window.stock.knowledge.deliveries[int(doubts[at] >> DOUBT_BITS)]
        if kinds[at] == Doubt.DOUBLED_SPLIT:
            raise doubled_split(window, series[at], None)
        raise doubted(Doubt(kinds[at]), _ticker(window, series[at]), delivery)


def doubted(doubt: Doubt, ticker: str, delivery: Delivery) -> LevelError:
    declare, load = f"pit declare --delivery {delivery.id}", _load_actions(ticker, delivery.row.source)
    problem = {
        Doubt.NO_BASIS: f"has no declared basis, so its values may or may not reflect a later action. "
        f"Say which: `{declare} --basis raw` (as traded), or split, or total",
        Doubt.NO_BASIS_DATE: f"is restated, and an action lies between its last row and its load, so it may or may not "
        f"reflect that action. Say when it was downloaded: `{declare} --known-at DATE` (or --basis-date)",
        Doubt.DOUBLED_SPLIT: "is restated for two equal splits within a week, which is one split reported twice. "
        "Void the delivery that has the wrong one: `pit void N --reason ...`",
        Doubt.NO_CLOSE: f"is restated for cash paid after its last bar, and the close before that ex-date is unknown. "
        f"Load the bars up to it, or correct the basis date: `{declare} --basis-date DATE`",
        Doubt.BAD_CASH: f"is restated for cash that cannot be right. See `pit actions {shlex.quote(ticker)}`; "
        f"correct the action with `{load}`",
        Doubt.NO_ACTIONS: f"{'is restated' if delivery.basis else 'has no declared basis'}, and its actions were never "
        f"loaded, so as-traded prices are unknown. Load them, even if there are none: `{load}`. If it is as traded, "
        f"say so: `{declare} --basis raw`",
    }
    return LevelError(f"{ticker}: {delivery} {problem[doubt]}.")


def doubled_split(window: Window, series: int, ex_date: int | None) -> LevelError:
    splits = window.stock.book.splits
    rows = np.flatnonzero(splits.doubled & (splits.instrument == window.instruments[series]))
    if ex_date is not None:
        rows = rows[np.abs(splits.ex_date[rows] - ex_date) <= 7 * times.DAY]
    deliveries = [window.stock.knowledge.deliveries[number] for number in splits.delivery[rows[:2]]]
    first, second = (f"{times.show_day(splits.ex_date[row])} in {d}" for row, d in zip(rows, deliveries, strict=False))
    return LevelError(
        f"{_ticker(window, series)}: a split of {splits.ratio[rows[0]]:g} is doubled, on {first} and on {second}. "
        f"Void the wrong one, as in `pit void {deliveries[1].id} --reason 'doubled split'`, or load it again with "
        "withdrawn=true."
    )


def impossible_cash(window: Window, series: int, event: int, cash: float, close: float) -> LevelError:
    stock, ticker = window.stock, _ticker(window, series)
    _, rows = stock.book.cash_versions(np.array([event]), min(window.cutoff, FOREVER))
    worst = int(np.lexsort((rows["value"], rows["currency"] != 0, rows["doubt"]))[-1])
    delivery = stock.knowledge.deliveries[rows["delivery"][worst]]
    if rows["doubt"][worst]:
        return doubted(Doubt(rows["doubt"][worst]), ticker, delivery)
    if np.isnan(cash):
        priced_in = labels.text(int(stock.currencies[window.instruments[series]]))
        problem = f"is in {labels.text(int(rows['currency'][worst]))}, but the prices are in {priced_in}"
    else:
        problem = (
            "has no close before it"
            if np.isnan(close)
            else f"is {cash:g}, not less than the close before it, {close:g}"
        )
    return LevelError(
        f"{ticker}: the cash of {times.show_day(stock.book.ex_date[event])} in {delivery} {problem}. Load the right "
        f"value with `{_load_actions(ticker, delivery.row.source)}`, or `pit void {delivery.id} --reason ...`."
    )


def _seam(window: Window, series: int, *numbers: int) -> LevelError:
    one, other = (window.stock.knowledge.deliveries[number] for number in distinct(np.array(numbers)))
    ticker = _ticker(window, series)
    return LevelError(
        f"{ticker}: {one} and {other} differ by a constant ratio that no action explains, so joining them would show "
        f"a false jump. Load the missing action (`{_load_actions(ticker, other.row.source)}`), correct a basis "
        f"(`pit declare --delivery {other.id} --basis ...`), or `pit void` the wrong one."
    )


def _load_actions(ticker: str, source: str) -> str:
    return f"pit load actions FILE --symbol {shlex.quote(ticker)} --source {shlex.quote(source)}"


def _ticker(window: Window, series: int) -> str:
    identity = window.stock.knowledge.identity
    return str(identity.tickers(window.instruments[[series]], times.day_of(window.cutoff))[0])
