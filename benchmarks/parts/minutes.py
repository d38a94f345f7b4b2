"""About 10 and 100 million minute bars: the same instruments, with ten times the history."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import pit
from benchmarks import truth
from benchmarks.heap import with_peak_heap
from benchmarks.market import CALENDAR, FIELDS
from benchmarks.minute_market import MinuteMarket, Week
from benchmarks.parts.finding import Finding, Setting, median_time
from benchmarks.systems.pit_store import SOURCE, connect
from benchmarks.timing import Effort, checked_then_timed, progress, timed

INSTRUMENTS = 100
PIECES = (10, 100)
HEAP_LIMIT_MB = 2000
NO_SLOWER = 1.25  # leaves room for noise; a cost that grew with the store would be near 10


def measure(setting: Setting) -> Iterator[Finding]:
    load_limit = week_limit = None  # the smaller store sets them for the larger
    for pieces in PIECES:
        market = MinuteMarket(setting.instruments(INSTRUMENTS), pieces)
        folder = setting.folder(f"{pieces}-pieces")
        (loading, totals), load_heap = with_peak_heap(_load, folder, market)
        indexing, index_heap = with_peak_heap(_index, folder)
        streaming, stream_heap = with_peak_heap(_stream, folder, market, totals)
        bars = int(totals[0])
        whole, whole_heap = with_peak_heap(_load_file, _one_file(setting.folder(f"{pieces}-whole"), market), bars)
        for work, seconds, heap in (
            (f"Loading {bars:,} bars in {pieces} pieces", loading, load_heap),
            ("Loading them from one Parquet file", whole, whole_heap),
            ("Indexing them", indexing, index_heap),
            ("Streaming them as Arrow batches", streaming, stream_heap),
        ):
            yield Finding(work, seconds, "s")
            yield Finding(f"{work}: peak heap", heap / 1e6, "MB", HEAP_LIMIT_MB)
        yield (load := Finding("Loading and indexing", 1e9 * (loading + indexing) / bars, "ns a bar", load_limit))
        with closing(connect(folder)) as store:
            _time_weeks(store, market, setting.effort)  # into the system's page cache
        with closing(connect(folder)) as store:
            first, again, hours = (_time_weeks(store, market, setting.effort, each) for each in (None, None, "1h"))
        yield median_time("A week of one instrument, as a connection's first read of its series", first)
        yield (week := median_time("The same, once the series has been read", again, week_limit))
        yield median_time("The same, resampled to hours", hours)
        load_limit, week_limit = NO_SLOWER * load.value, NO_SLOWER * week.value


def _load(folder: Path, market: MinuteMarket) -> tuple[float, np.ndarray]:
    """Seconds inside the loads, and the totals of what they were given."""
    seconds, totals = 0.0, np.zeros(2, np.int64)
    with closing(connect(folder)) as store:
        load = partial(store.load.bars, source=SOURCE, interval="1m", calendar=CALENDAR, basis="raw")
        store.load.actions(source=SOURCE, symbol=market.symbols.tolist())  # there are none
        for piece in range(market.pieces):
            bars = market.bars(piece)
            seconds += timed(partial(load, bars, known_at=market.known_at(piece)))[0]
            totals += _totals(bars["volume"].to_numpy())
            if piece % 10 == 9:
                progress(f"  {totals[0]:,} bars")
    return seconds, totals


def _one_file(folder: Path, market: MinuteMarket) -> Path:
    path = folder / "bars.parquet"
    with pq.ParquetWriter(path, pa.Schema.from_pandas(market.bars(0), preserve_index=False)) as file:
        for piece in range(market.pieces):
            file.write_table(pa.Table.from_pandas(market.bars(piece), preserve_index=False))
    return path


def _load_file(path: Path, bars: int) -> float:
    with closing(connect(path.parent)) as store:
        seconds, receipt = timed(partial(store.load.bars, path, source=SOURCE, interval="1m", calendar=CALENDAR))
    shutil.rmtree(path.parent)
    if receipt.new != bars:
        raise truth.WrongAnswerError(f"the file gave {receipt.new:,} bars, not {bars:,}")
    return seconds


def _index(folder: Path) -> float:
    with closing(connect(folder)) as store:
        return timed(store.index.build)[0]


def _stream(folder: Path, market: MinuteMarket, loaded: np.ndarray) -> float:
    with closing(connect(folder)) as store:
        bars = store.as_of(market.known_at(market.pieces - 1)).bars(market.symbols.tolist())
        seconds, streamed = timed(lambda: sum(_totals(batch["volume"].to_numpy()) for batch in bars.batches()))
    if not np.array_equal(streamed, loaded):
        raise truth.WrongAnswerError(f"the batches' bars and volume are {streamed}, not {loaded}")
    return seconds


def _totals(volume: np.ndarray) -> np.ndarray:
    """How many bars, and their volume."""
    return np.array([len(volume), volume.sum()], np.int64)


def _time_weeks(store: "pit.Store", market: MinuteMarket, effort: Effort, resample: str | None = None) -> list[float]:
    """The same weeks at each call."""
    expected = market.hours_of if resample else market.minutes_of
    ask = partial(_read_week, store, market, resample=resample)
    return checked_then_timed(ask, lambda answer, week: _check(answer, expected(week)), market.weeks(), effort)


def _read_week(store: "pit.Store", market: MinuteMarket, week: Week, resample: str | None = None) -> pd.DataFrame:
    bars = store.as_of(market.known_at(market.pieces - 1)).bars(week.symbol).between(week.first, week.last)
    return (bars.resample(resample) if resample else bars).to_pandas()


def _check(answer: pd.DataFrame, expected: pd.DataFrame) -> None:
    what = f"the week from {expected.index[0]}"
    truth.require_close(answer[list(FIELDS)].to_numpy(float), expected[list(FIELDS)].to_numpy(float), what)
    if not np.array_equal(truth.times_of(answer), expected.index):
        raise truth.WrongAnswerError(f"{what}: the bars have the right values and the wrong times")
