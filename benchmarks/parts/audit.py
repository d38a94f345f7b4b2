"""Lineage, differences, evidence and the deep check, on the whole market after a month of deliveries."""

from collections.abc import Iterator
from contextlib import closing

import pit
from benchmarks.market import INSTRUMENTS, MONTH, YEAR, Market
from benchmarks.parts.finding import Finding, Setting
from benchmarks.systems.pit_store import LEDGER, Pit
from benchmarks.timing import timed


def measure(setting: Setting) -> Iterator[Finding]:
    market, folder = Market(setting.instruments(INSTRUMENTS), MONTH), setting.folder("store")
    with closing(Pit(folder, market)) as system:
        system.load_history(market.backfill_day)
        store, before = system.store, system.store.head
        for day in market.live_days:
            system.deliver(delivery := market.daily(day))
            system.add_actions(market.actions(day, day), delivery.known_at)
        store.index.build()
        view, sixth = store.as_of(market.time_on(market.live_days[-1], 24)), market.symbols[::6].tolist()
        old = store.as_of(view.time, commit=before)
        questions = {
            "one instrument, 5 bars": lambda view: view.bars(sixth[0]).last(5),
            f"{len(sixth):,} x 1 year": lambda view: view.bars(sixth).last(YEAR),
            f"{len(sixth):,} x 10 years": lambda view: view.bars(sixth).last(10 * YEAR),
        }
        for title, ask in questions.items():
            with pit.connect(folder / LEDGER) as fresh:
                fresh.as_of(view.ref).bars(market.symbols[1]).last(5).panel()
                seconds = timed(ask(fresh.as_of(view.ref)).panel)[0]
            yield Finding(f"A connection's first read of {title}, with its checksums", 1000 * seconds, "ms")
            yield Finding(f"Lineage of {title}", timed(lambda ask=ask: ask(view).lineage().to_pandas())[0], "s")
            yield Finding(f"Diff of {title}, over the month", timed(store.audit.diff, old, view, ask)[0], "s")
        bundle = folder / "evidence.zip"
        for title, ask in list(questions.items())[:2]:
            yield Finding(f"Evidence for {title}", timed(store.audit.evidence, ask(view), bundle)[0], "s")
            seconds, checked = timed(pit.verify_evidence, bundle)
            assert checked.ok
            yield Finding("Checking it", seconds, "s")
            yield Finding("Its size", bundle.stat().st_size / 1e6, "MB")
        last_night = store.as_of(view.time, commit=store.head - 2)
        for index in ("lacks", "has"):
            seconds = timed(store.audit.diff, last_night, view)[0]
            yield Finding(f"Diff of the whole store over one night, when the index {index} the old pin", seconds, "s")
        seconds, checked = timed(lambda: store.audit.verify(deep=True))
        assert checked.ok
        yield Finding("The deep check", seconds, "s")
