"""SQL over a view and over all revisions, and an export, each checked by its count of rows."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import repeat

from benchmarks.market import Market
from benchmarks.parts.finding import Finding, Setting, median_time
from benchmarks.systems.pit_store import Pit
from benchmarks.timing import checked_then_timed, timed

INSTRUMENTS = 3000


def measure(setting: Setting) -> Iterator[Finding]:
    count = setting.instruments(INSTRUMENTS)
    market = Market(count, 1)
    with closing(Pit(setting.folder("sql"), market)) as system:
        system.load_history(market.backfill_day)
        view, audit = system.store.as_of(), system.store.audit
        symbol = view.instruments().to_pandas()["symbol"][0]
        days = view.bars(symbol).panel().index
        one, every = f"where symbol = '{symbol}'", count * len(days)
        for title, sql, condition, expected in [
            ("SQL, one instrument", view.sql, one, len(days)),
            (f"SQL, one day of {count:,}", view.sql, f"where time = '{days[-1]:%Y-%m-%d}'", count),
            (f"SQL, all {every:,} closes", view.sql, "", every),
            ("SQL on revisions, one instrument", audit.sql, one, len(days)),
            (f"SQL on revisions, all {every:,} closes", audit.sql, "", every),
        ]:
            queries = repeat(sql(f"select count(close) from bars {condition}"))
            check = partial(_require, expected)
            yield median_time(title, checked_then_timed(_count, check, queries, setting.effort))
        seconds, export = timed(partial(view.export, setting.scratch / "export", tables="bars"))
        _require(every, export.to_pandas()["rows"].sum(), export)
        yield median_time(f"Export of {every:,} bars", [seconds])


def _count(query) -> int:
    return query.to_arrow()[0][0].as_py()


def _require(expected: int, found: int, asked: object) -> None:
    if found != expected:
        raise AssertionError(f"{asked} has {found:,} rows, not {expected:,}.")
