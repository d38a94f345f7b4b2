"""Each feature through Python, the command line and HTTP, on a market and on one ten times as wide.

The seed and the shapes are not those of the comparison with the peers, on which reads were tuned.
"""

import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pit
from benchmarks import firm
from benchmarks.market import CALENDAR, YEAR, Market
from benchmarks.parts.finding import Finding, Setting, median_time
from benchmarks.parts.http import get, serving
from benchmarks.systems.pit_store import LEDGER, SOURCE, Pit
from benchmarks.timing import Effort, timed

SMALL, YEARS, NIGHTS = 200, 12, 16
EFFORT = Effort(3, 1.0)


class Feature(NamedTuple):
    """In the command and the address, {} is the time to be as of."""

    title: str
    python: Callable[[pit.Store, pit.View], object]
    command: str
    address: str | None = None


def measure(setting: Setting) -> Iterator[Finding]:
    for size in (setting.instruments(SMALL), setting.instruments(10 * SMALL)):
        market, folder = Market(size, NIGHTS, history=YEARS * YEAR, seed=77), setting.folder(str(size))
        with closing(Pit(folder, market)) as system:
            time = _fill(system)
            with serving(folder / LEDGER) as (connection, _):
                for feature in _features(market, time[:10]):
                    for way, work in _ways(feature, system.store, folder, connection, time).items():
                        connection.close()  # the server drops an idle one, and the next request opens another
                        seconds = EFFORT.take(timed(work)[0] for _ in count())
                        yield median_time(f"{feature.title}; {size:,}; {way}", seconds)
            yield from _nights(system, folder)


def _ways(
    feature: Feature, store: pit.Store, folder: Path, connection: HTTPConnection, time: str
) -> dict[str, Callable]:
    ways = {
        "Python": lambda: feature.python(store, store.as_of(time)),
        "command": lambda: _run(folder, feature.command.format(time)),
    }
    if feature.address:
        ways["HTTP"] = lambda: get(connection, f"/api/{feature.address.format(time)}")
    return ways


def _fill(system: Pit) -> str:
    market, store = system.market, system.store
    system.load_history(market.backfill_day)
    members = market.symbols[::4].tolist()
    store.load.members(members, universe="index", source=SOURCE, effective="1990-01-01", known_at="1990-01-01")
    store.load.rates(firm.rates(len(market.symbols) // 20), source=SOURCE)
    store.load.terms(firm.terms(len(market.symbols), 2), source=SOURCE)
    store.tag("history")
    for day in market.live_days[: NIGHTS // 2]:
        system.deliver(market.daily(day))
    store.quality.validate()
    return market.time_on(day, 23).isoformat().replace("+00:00", "Z")


def _features(market: Market, today: str) -> list[Feature]:
    one, start = market.symbols[5], f"{int(today[:4]) - 3}-01-01"

    def year(view: pit.View):
        return view.bars(view.universe("index")).last(YEAR)

    def replayed(store: pit.Store):
        replay = store.replay(start, today, calendar=CALENDAR, every="week_end")
        return replay.bars(replay.universe("index")).returns()

    asked, in_address = "--universe index --last 252", "universe=index&last=252"
    sql = "select symbol, avg(close) from bars group by symbol"
    return [
        Feature(
            "One instrument",
            lambda _, view: view.bars(one).to_pandas(),
            f"bars {one} --as-of {{}}",
            f"bars?symbols={one}&as_of={{}}",
        ),
        Feature(
            "A year of the index",
            lambda _, view: year(view).panel(),
            f"bars {asked} --panel close --as-of {{}}",
            f"bars?{in_address}&panel=close&as_of={{}}",
        ),
        Feature(
            "The same by week",
            lambda _, view: year(view).resample("1w").last(52).to_pandas(),
            "bars --universe index --last 52 --resample 1w --as-of {}",
            "bars?universe=index&last=52&resample=1w&as_of={}",
        ),
        Feature(
            "Its coverage",
            lambda _, view: year(view).coverage(),
            f"coverage {asked} --as-of {{}}",
            f"coverage?{in_address}&as_of={{}}",
        ),
        Feature(
            "Its members",
            lambda _, view: view.universe("index").to_pandas(),
            "universe index --as-of {}",
            "universe?name=index&as_of={}",
        ),
        Feature(
            "Its actions",
            lambda _, view: view.actions(view.universe("index")).to_pandas(),
            "actions --universe index --as-of {}",
            "actions?universe=index&as_of={}",
        ),
        Feature(
            "Its weekly returns, replayed",
            lambda store, _: replayed(store),
            f"replay --universe index --start {start} --end {today} --calendar {CALENDAR} --every week_end --returns",
        ),
        Feature(
            "Its lineage",
            lambda _, view: year(view).lineage().to_pandas(),
            f"lineage {asked} --as-of {{}}",
            f"lineage?{in_address}&as_of={{}}",
        ),
        Feature(
            "Its diff over eight nights",
            lambda store, view: store.audit.diff("history", view, year),
            f"diff history {{}} {asked}",
            f"diff?old=history&new={{}}&{in_address}",
        ),
        Feature("Every rate", lambda _, view: view.rates().to_pandas(), "rates --as-of {}", "rates?as_of={}"),
        Feature("Every broker's terms", lambda store, _: store.as_of().terms().to_pandas(), "terms", "terms"),
        Feature(
            "A trace",
            lambda store, _: store.audit.trace(one, today).deliveries,
            f"trace {one} {today}",
            f"trace?symbol={one}&time={today}",
        ),
        Feature(
            "Eight nights' changes",
            lambda store, _: store.changes("history"),
            "changes --since history",
            "changes?since=history",
        ),
        Feature("The catalog", lambda store, _: store.catalog(), "catalog", "catalog"),
        Feature("Findings", lambda store, _: store.quality.findings(), "quality findings", "quality/findings"),
        Feature("Health", lambda store, _: store.health.report().to_pandas(), "health", "health"),
        Feature("SQL over every bar", lambda _, view: view.sql(sql).to_pandas(), f"sql '{sql}' --as-of {{}}"),
        Feature("Verify", lambda store, _: store.audit.verify(), "verify"),
    ]


def _nights(system: Pit, folder: Path) -> Iterator[Finding]:
    """Each night can be loaded only once, so they take turns."""
    market, seconds = system.market, {"Python": [], "command": []}
    for day, way in zip(market.live_days[NIGHTS // 2 :], ["Python", "command"] * NIGHTS, strict=False):
        delivery, file = market.daily(day), folder / f"{day}.csv"
        delivery.bars.to_csv(file, index=False)
        if way == "Python":
            seconds[way].append(timed(system.backfill_csv, file, delivery)[0])
        else:
            terms = f"--source {SOURCE} --basis raw --calendar {CALENDAR} --known-at {delivery.known_at.isoformat()}"
            seconds[way].append(timed(_run, folder, f"load bars {file} {terms}")[0])
    for way, taken in seconds.items():
        yield median_time(f"Loading a night's file; {len(market.symbols):,}; {way}", taken)


def _run(folder: Path, line: str) -> None:
    form = [] if line.startswith(("verify", "load", "health")) else ["--format", "csv"]
    command = [sys.executable, "-m", "pit", "--store", folder / LEDGER, *shlex.split(line), *form]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
