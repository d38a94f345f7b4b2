"""Batches of matches: proposing one, listing it and approving it. A batch's number is that of its first delivery."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import loaders, results, times
from pit.arrays import Columns
from pit.errors import AmbiguousError, InputError, NotFoundError, some
from pit.identity import matching
from pit.ledger.commits import Ledger
from pit.load.facts import record_facts, records
from pit.load.instruments import load_instruments
from pit.load.intake import Intake
from pit.load.options import Options
from pit.load.receipt import Receipt
from pit.load.running import run
from pit.reference import labels, listings
from pit.reference.assertions import live_assertions, revision_rows
from pit.reference.deliveries import FeedName
from pit.reference.instrument_query import records_of
from pit.reference.knowledge import Knowledge
from pit.reference.matches import KIND
from pit.reference.pins import writers_view
from pit.reference.viewpoint import Viewpoint

_READ = {name: name for name in ("isin", "name", "exchange", "currency")}
_APPLIED = ("isin", "exchange", "calendar")


def propose(ledger: Ledger, data: Any, source: str, symbols: list[str] | None, options: Options) -> int:
    if options.get("dry_run"):
        raise InputError("A match changes nothing until it is approved, so it needs no dry_run. Leave that out.")
    documents = loaders.documents(data)

    def load(intake: Intake) -> None:
        intake.arguments["after"] = intake.writer.now()  # the same files match otherwise once the store has changed
        arrivals = list(intake.arrivals(documents, loaders.read_instruments))
        evidence = []
        for at, arrival in enumerate(arrivals):
            lines = zip(arrival.rows.columns["line"].tolist(), records(arrival, _READ), strict=True)
            evidence += [matching.Evidence(at, line, row) for line, row in lines]
        viewpoint = writers_view(intake.writer, max(each.known_at for each in arrivals))
        found = _matched(viewpoint, symbols, matching.by_ticker(evidence))
        for at, arrival in enumerate(arrivals):
            own = [(each.line, match) for each, match in found if each.file == at]
            tickers, codes = np.unique(np.array([match["symbol"] for _, match in own], object), return_inverse=True)
            rows = loaders.Rows(
                tickers.tolist(), {"symbol": codes, "line": np.array([line for line, _ in own], np.int64)}
            )
            arrival = replace(arrival, rows=rows, part_of=intake.recorded[0] if at else None)
            spans = intake.register(arrival, np.full(len(own), arrival.known_at))
            record_facts(intake, KIND, arrival, [match for _, match in own], spans)

    receipt = run(ledger, load, FeedName(KIND.name, source, ""), options)
    if not receipt.deliveries:
        raise InputError("The batch around this match was stored before, so there is no new match to approve.")
    return receipt.deliveries[0]


def _matched(
    viewpoint: Viewpoint, symbols: list[str] | None, index: dict[str, list[matching.Evidence]]
) -> list[tuple[matching.Evidence, dict[str, Any]]]:
    knowledge = viewpoint.knowledge
    chosen = (
        viewpoint.by_label(knowledge.lookup.existing(times.FOREVER - 1))
        if symbols is None
        else viewpoint.choose(symbols)
    )
    held = records_of(replace(viewpoint, cutoff=times.FOREVER - 1), chosen.instruments)
    held["calendar"] = [knowledge.calendar(labels.code(name)).canonical for name in held["calendar"]]
    return [
        (evidence, match | {"symbol": symbol})
        for at, symbol in enumerate(chosen.labels)
        for evidence, match in matching.candidates(symbol, {name: held[name][at] for name in held}, index)
    ]


def _asserted(knowledge: Knowledge, batch: int, kind: Any) -> tuple[Columns, list[Any]]:
    """A batch's matches, or the listings that were approved from it."""
    first = knowledge.deliveries[batch]
    if first.row.kind != KIND.name or first.row.part_of is not None or not first.live:
        raise NotFoundError(f"There is no batch of matches {batch}. `pit identity match` prints a batch's number.")
    numbers = [batch, *knowledge.deliveries.whose("part_of", batch).ids.tolist()]
    rows = live_assertions(knowledge.snapshot, knowledge.deliveries, kind, numbers)
    return rows, revision_rows(knowledge.snapshot, kind, rows["revision"])


def _applied(row: Any) -> tuple[Any, ...]:
    return row.symbol, *(getattr(row, name) for name in _APPLIED)


def listing(viewpoint: Viewpoint, batch: int) -> pd.DataFrame:
    knowledge = viewpoint.knowledge
    asserted, rows = _asserted(knowledge, batch, KIND)
    latest = {row.symbol: _applied(row) for row in _asserted(knowledge, batch, listings.KIND)[1]}
    approved = set(latest.values())
    columns = {
        name: results.typed(form, [getattr(row, name) for row in rows]) for name, (form, _) in KIND.forms.items()
    }
    columns["status"] = results.texts(["approved" if _applied(row) in approved else row.status for row in rows])
    columns["file"] = results.texts([knowledge.deliveries[number].row.name for number in asserted["delivery"].tolist()])
    columns |= {name: results.counts(asserted[name]) for name in ("line", "delivery")}
    table = results.to_table(columns, viewpoint.ref).drop_columns("source")
    return results.to_frame(table.sort_by([("symbol", "ascending"), ("candidate", "ascending")]))


def approve(ledger: Ledger, batch: int, symbols: list[str] | None, choose: dict[str, int]) -> Receipt:
    with ledger.write() as writer:
        if writer.done_before is not None:
            return Receipt(writer.done_before)
        knowledge = Knowledge(writer.snapshot())
        rows = _approved(_asserted(knowledge, batch, KIND)[1], batch, symbols, choose)
        frame = pa.table(
            {
                name: pa.array([getattr(row, name) for row in rows], pa.string())
                for name in ("symbol", *_APPLIED, "evidence")
            }
        )

        def load(intake: Intake) -> None:
            for arrival in intake.arrivals([loaders.Document(None, frame=frame)], loaders.read_instruments):
                load_instruments(intake, replace(arrival, part_of=batch), claims_isins=False)

        options: Options = {
            "known_at": times.to_datetime(knowledge.deliveries[batch].known_at),
            "note": f"Approve matches of batch {batch}",
        }
        return run(ledger, load, FeedName(listings.KIND.name, listings.APPROVED, ""), options, after=writer.now())


def _approved(rows: list[Any], batch: int, symbols: list[str] | None, choose: dict[str, int]) -> list[Any]:
    offered = {(row.symbol, row.candidate): row for row in rows}
    wanted = (
        {row.symbol: 1 for row in rows if row.status == "proposed"} if symbols is None else dict.fromkeys(symbols, 1)
    )
    for symbol, candidate in (wanted | choose).items():
        if (symbol, candidate) not in offered:
            raise NotFoundError(
                f"Batch {batch} has no candidate {candidate!r} for {symbol}. See `pit identity matches {batch}`."
            )
    if doubtful := [symbol for symbol in wanted.keys() - choose.keys() if offered[symbol, 1].status != "proposed"]:
        raise AmbiguousError(
            f"The matches of {some(sorted(doubtful))} are ambiguous. See `pit identity matches {batch}`, and name the "
            f"candidate: choose={{{doubtful[0]!r}: 1}} (--choose {doubtful[0]}=1)."
        )
    if not wanted | choose:
        raise InputError(f"Batch {batch} proposes nothing. For an ambiguous match, name the candidate with choose=.")
    return [offered[each] for each in sorted((wanted | choose).items())]
