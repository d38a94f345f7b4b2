"""Reads that would have to guess a price level. Each error names the instrument, the delivery and the way out."""

import numpy as np

from pit import times
from pit.arrays import Array, distinct, first_marked, pick
from pit.bars import layout
from pit.bars.held import HeldStock
from pit.bars.window import Window
from pit.errors import LevelError
from pit.reference import labels, sources
from pit.reference.doubts import DOUBT_BITS, Doubt, doubt_kinds, doubted, load_actions
from pit.times import DAWN, NO_TIME


def check_rows(window: Window, mode: str) -> None:
    stock, entries = window.stock, window.entries
    if isinstance(stock, HeldStock):
        stock.refuse(entries.cells[(entries.offset + window.low)[window.high > window.low]])
    if len(stock.book.sources) > 1:
        unsettled = (stock.book.chosen[window.instruments] == sources.SEVERAL) & (window.high > window.low)
        if mode == "none":
            unsettled &= stock.feed["restated_until"][window.instruments] > DAWN
        if (series := first_marked(unsettled)) is not None:
            asked = stock.knowledge.action_sources(window.instruments[series])
            raise sources.several_sources(f"The actions of {_ticker(window, series)}", asked, argument=False)
    if not entries.flags.any():
        return
    doubtful = entries.flags & layout.DOUBTFUL != 0
    if mode != "none":  # without actions, the only doubt there can be is that there are none
        doubtful &= ~stock.uncovered[window.instruments]
    if (suspect := doubtful | (entries.flags & layout.SEAMED != 0)).any():
        cut = window.only(suspect).rows()
        known, doubt, level = cut.read([layout.KNOWN, entries.detail("doubt"), entries.detail("level")])
        present = known != NO_TIME
        owners, level = cut.owners()[present], level[present]
        check_doubts(window, owners, doubt[present], mode)
        if (at := first_marked((level[1:] != level[:-1]) & (owners[1:] == owners[:-1]))) is not None:
            raise _seam(window, owners[at], level[at : at + 2])


def check_doubts(window: Window, series: Array, doubts: Array, mode: str) -> None:
    kinds = doubt_kinds(doubts)
    if (at := first_marked((kinds != 0) & ((kinds != Doubt.NO_ACTIONS) | (mode == "none")))) is not None:
        delivery = window.stock.knowledge.deliveries[int(doubts[at] >> DOUBT_BITS)]
        if kinds[at] == Doubt.DOUBLED_SPLIT:
            raise doubled_split(window, series[at], None)
        raise doubted(Doubt(kinds[at]), _ticker(window, series[at]), delivery)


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
    _, rows = stock.book.cash_versions(stock.book.versions, np.array([event]), pick(window.cutoff, series))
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
        f"value with `{load_actions(ticker, delivery.row.source)}`, or `pit void {delivery.id} --reason ...`."
    )


def _seam(window: Window, series: int, numbers: Array) -> LevelError:
    one, other = (window.stock.knowledge.deliveries[number] for number in distinct(numbers))
    ticker = _ticker(window, series)
    return LevelError(
        f"{ticker}: {one} and {other} differ by a constant ratio that no action explains, so joining them would show "
        f"a false jump. Load the missing action (`{load_actions(ticker, other.row.source)}`), correct a basis "
        f"(`pit declare --delivery {other.id} --basis ...`, or --basis-date), or `pit void` the wrong one."
    )


def _ticker(window: Window, series: int) -> str:
    identity = window.stock.knowledge.identity
    day = times.day_of(pick(window.cutoff, series))
    return str(identity.names.texts[identity.tickers(window.instruments[[series]], day)[0]])
