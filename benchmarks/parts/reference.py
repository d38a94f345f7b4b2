"""Each kind of reference data at a firm's size: loading it, looking one up, and reading it whole."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Engine, event

import pit
from benchmarks import firm
from benchmarks.parts.finding import Finding, Setting, median_time
from benchmarks.timing import checked_then_timed, timed
from benchmarks.truth import WrongAnswerError
from tests.postgres_server import fresh_database, postgres_server

LOOKUP_MS = 2
MOST_QUERIES = 20  # for a whole kind, in a new connection
AS_OF = "2026-06-01"


def measure(setting: Setting) -> Iterator[Finding]:
    with postgres_server() as server, fresh_database(server) as url:
        for name, address in (("SQLite", str(setting.scratch / "reference.db")), ("PostgreSQL", url)):
            yield from (replace(each, title=f"{each.title}, {name}") for each in _measure_at(setting, address))


def _measure_at(setting: Setting, address: str) -> Iterator[Finding]:
    count, series, roots = setting.instruments(30_000), setting.instruments(1000), setting.instruments(100)
    listed, contracts = firm.instruments(count), firm.contracts(roots)
    daily = firm.daily_files(contracts[: len(contracts) // 2])
    frames = {
        "instruments": listed,
        "actions": firm.dividends(count),
        "rates": firm.rates(series),
        "contracts": contracts,
        "futures": daily,
        "terms": firm.terms(count // 10, 30),
    }
    with closing(pit.connect(address, create=True)) as store:
        for kind, frame in frames.items():
            load = getattr(store.load, kind)
            seconds, receipt = timed(lambda: load(frame, source="v", basis="raw", known_at=firm.KNOWN_AT))  # noqa: B023
            _expect(receipt.new + receipt.revised + receipt.unchanged, len(frame), kind)
            yield Finding(f"Load {len(frame):,} rows of {kind}", seconds, "s")
        yield from _other_writes(store, listed, frames["rates"], daily["symbol"].unique().tolist())
    with closing(pit.connect(address, read_only=True)) as store:
        yield from _whole_reads(store, frames)
        yield from _lookups(setting, store, count, series, roots, daily["symbol"].unique())


def _other_writes(store: pit.Store, listed: pd.DataFrame, rates: pd.DataFrame, traded: list[str]) -> Iterator[Finding]:
    inputs = store.as_of("2024-06-03").bars(traded[:100]).adjusted("none")
    forecasts = pd.DataFrame({"symbol": listed["symbol"], "value": 0.01})
    yield Finding(
        f"Store {len(forecasts):,} forecasts",
        timed(lambda: store.load.forecasts(forecasts, model="m", inputs=inputs))[0],
        "s",
    )
    seconds, batch = timed(lambda: store.identity.match(listed[["symbol", "isin", "exchange"]], source="fund"))
    more, receipt = timed(store.identity.approve, batch)
    _expect(receipt.rows, len(listed), "matches")
    yield Finding(f"Match and approve {len(listed):,} symbols", seconds + more, "s")
    release = rates.drop_duplicates("series", keep="last").assign(value=1.0, known_at=pd.Timestamp("2026-02-02"))
    yield Finding(
        f"Load a release of {len(release):,} series",
        1000 * timed(lambda: store.load.rates(release, source="v"))[0],
        "ms",
    )
    seconds, changes = timed(store.changes)
    _expect(len(changes), len(release), "changes")
    yield Finding("List its changes", 1000 * seconds, "ms")


def _whole_reads(store: pit.Store, frames: dict[str, pd.DataFrame]) -> Iterator[Finding]:
    view, count = store.as_of(AS_OF), len(frames["instruments"])
    reads: dict[str, tuple[Callable[[], pd.DataFrame], int]] = {
        "instruments": (lambda: view.instruments(firm.tickers(count)).to_pandas(), count),
        "dividends": (lambda: view.actions(firm.tickers(count)).to_pandas(), len(frames["actions"])),
        "rate revisions": (lambda: view.rates().history(), len(frames["rates"]) + frames["rates"]["series"].nunique()),
        "contracts": (lambda: view.contracts().to_pandas(), len(frames["contracts"])),
        "observations": (lambda: view.observations().to_pandas(), 2 * len(frames["futures"])),
        "terms": (lambda: view.terms().to_pandas(), count // 10),
        "forecasts": (lambda: view.forecasts().to_pandas(), count),
    }
    most = 0
    for name, (read, size) in reads.items():
        with _counted_queries() as queries:
            seconds, found = timed(read)
        _expect(len(found), size, name)
        most = max(most, len(queries))
        yield Finding(f"Read all {size:,} {name}, cold", seconds, "s")
    yield Finding("SQL queries in any of those reads", most, "at most", MOST_QUERIES)


def _lookups(setting: Setting, store: pit.Store, count: int, series: int, roots: int, traded: Any) -> Iterator[Finding]:
    """Each opens a view of its own, and asks for another subject."""

    def view() -> pit.View:
        return store.as_of(AS_OF)

    lookups: dict[str, tuple[int, Callable[[int], Any], int]] = {
        "instrument": (count, lambda at: view().instrument(f"S{at:05}").symbols, 1),
        "instrument's dividends": (count, lambda at: view().actions(f"S{at:05}").to_pandas(), firm.DIVIDENDS_EACH),
        "rate on a date": (series, lambda at: view().rates(f"R{at:04}").on("2010-01-01").to_pandas(), 1),
        "rate series": (series, lambda at: view().rates(f"R{at:04}").to_pandas(), firm.DATES_EACH),
        "contract": (roots, lambda at: view().contracts(f"F{at:03}").on("2020-03-01").to_pandas(), 1),
        "contract's observations": (len(traded), lambda at: view().observations(traded[at]).to_pandas(), 80),
        "broker symbol's terms": (count // 10, lambda at: view().terms(f"E{at:05}.IP").to_pandas(), 1),
        "instrument's forecasts": (count, lambda at: view().forecasts(f"S{at:05}").to_pandas(), 1),
        "market's status": (28, lambda at: [view().calendar("XNYS").status(f"2024-06-{at + 1:02}T15:00Z")], 1),
    }
    for name, (size, ask, rows) in lookups.items():
        cases = cycle(np.random.default_rng(4).permutation(size).tolist())
        seconds = checked_then_timed(ask, lambda found, _: _expect(len(found), rows, name), cases, setting.effort)  # noqa: B023
        yield median_time(f"One {name}", seconds, LOOKUP_MS)

    def spliced(at: int) -> pd.DataFrame:
        return view().bars(view().continuous(f"F{at:03}")).to_pandas()

    def check(found: pd.DataFrame, _: int) -> None:
        _expect(found["contract"].nunique(), firm.CONTRACTS_EACH, "contracts spliced")

    for title, cases in (("first", cycle(range(max(roots // 2, 1)))), ("later", cycle([0]))):
        seconds = checked_then_timed(spliced, check, cases, setting.effort)
        yield median_time(f"A continuous series of {firm.CONTRACTS_EACH} contracts, {title} read", seconds)


@contextmanager
def _counted_queries() -> Iterator[list[str]]:
    queries: list[str] = []

    def note(_connection: Any, _cursor: Any, statement: str, *_: Any) -> None:
        queries.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        yield queries
    finally:
        event.remove(Engine, "before_cursor_execute", note)


def _expect(found: int, expected: int, what: str) -> None:
    if found != expected:
        raise WrongAnswerError(f"{what}: {found:,} rows, not {expected:,}")
