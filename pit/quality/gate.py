"""The gate: which series a research run may use, and the record of why."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results, times
from pit.arrays import Array
from pit.bars import layout
from pit.bars.query import BarsQuery
from pit.bars.selection import Group, Request, select
from pit.bars.window import Window
from pit.errors import GateError, InputError, some, warn
from pit.ledger.commits import Writer
from pit.ledger.mirror import Snapshot
from pit.quality.promotion import Standing, standings
from pit.quality.scope import Survey
from pit.reference.verdicts import GATE_RUNS, get_document, put_document, record
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.results import frame_of, table_of
from pit.splice.joining import JOINED, WAITING
from pit.splice.rules import chosen_of
from pit.splice.series import Spliced
from pit.times import FOREVER

_FORMS = {"symbol": "text", "outcome": "text", "reason": "text", "state": "text", "stale": "bool"} | {
    **{"last": "moment", "source": "text", "interval": "text", "id": "int"}
}
_RUNS = {"run": "int", "name": "text", "ref": "text", "require_clean": "bool", "passed": "int", "dropped": "int"} | {
    **{"stale": "int", "author": "text", "recorded_at": "moment", "commit": "int"}
}


class Outcome(NamedTuple):
    symbol: str
    outcome: str  # passed or dropped
    reason: str | None
    state: str | None = None
    stale: bool = False
    last: int | None = None
    source: str | None = None
    interval: str | None = None
    id: int | None = None


@dataclass(frozen=True)
class Gate(results.Result):
    """The series that passed. Give it to `view.bars` in place of symbols; `to_pandas()` has the dropped ones too."""

    ref: str
    _outcomes: list[Outcome]
    _bars: BarsQuery
    run: int | None = None  # its number, if it was recorded

    @property
    def symbols(self) -> list[str]:
        return [each.symbol for each in self._outcomes if each.outcome == "passed"]

    @property
    def dropped(self) -> dict[str, str]:
        """With the reason for each."""
        return {each.symbol: str(each.reason) for each in self._outcomes if each.outcome == "dropped"}

    @property
    def stale(self) -> list[str]:
        return [each.symbol for each in self._outcomes if each.stale and each.outcome == "passed"]

    def ids(self) -> list[int]:
        if self._bars._chosen.made:
            raise InputError(
                "A continuous or spliced series passed the gate, and it has no id. Read them with the gate's bars()."
            )
        ids: list[int] = self._bars._chosen.instruments.tolist()
        return ids

    def bars(self) -> BarsQuery:
        """Of the gate's own view, source and interval."""
        return self._bars

    def to_arrow(self) -> pa.Table:
        return table_of(_FORMS, self._outcomes, self.ref)

    def __repr__(self) -> str:
        return f"<pit gate: {len(self.symbols):,} passed, {len(self.dropped):,} dropped, as of {self.ref}>"


@dataclass(frozen=True)
class Keeper:
    viewpoint: Viewpoint
    survey: Survey
    request: Request
    require_clean: bool
    stale_after: int | None

    def gate(self, chosen: Chosen) -> Gate:
        plain = chosen.stored
        found = dict(
            zip(plain.tolist(), self._stored(Chosen(chosen.instruments[plain], chosen.labels[plain])), strict=True)
        )
        found |= {at: self._made(chosen.labels[at], series) for at, series in chosen.made.items()}
        outcomes = [found[at] for at in range(len(chosen.labels))]
        kept = [at for at, each in enumerate(outcomes) if each.outcome == "passed"]
        made = {place: chosen.made[at] for place, at in enumerate(kept) if at in chosen.made}
        passed = Chosen(chosen.instruments[kept], chosen.labels[kept], chosen.whole_universe, made=made)
        request = self.request
        return Gate(
            self.viewpoint.ref,
            outcomes,
            BarsQuery(self.viewpoint, request.index, passed, request.source, request.interval),
        )

    def _stored(self, chosen: Chosen) -> list[Outcome]:
        pairs = zip(chosen.labels.tolist(), chosen.instruments.tolist(), strict=True)
        outcomes = [Outcome(symbol, "dropped", "it has no bars", id=instrument) for symbol, instrument in pairs]
        for group in select(self.viewpoint, chosen, self.request).groups:
            for at, last, stale, now in self._assessed(group, chosen.instruments[group.members]):
                barred = now.held is not None or (self.require_clean and now.state != "clean")
                reason = now.reason and f"{now.held or now.state}: {now.reason}"
                said = "dropped" if barred else "passed", reason, now.state, stale, last, *group.stock.feed.name[1:]
                outcomes[at] = Outcome(outcomes[at].symbol, *said, outcomes[at].id)
        return outcomes

    def _assessed(self, group: Group, instruments: Array) -> Iterator[tuple[int, int, bool, Standing]]:
        """For each member with bars: its position, its last bar, whether that is stale, and its standing."""
        cutoff = self.viewpoint.cutoff
        scope = next(each for each in self.survey.scopes if each.feed.name == group.stock.feed.name)
        window = Window(group.stock, group.calendar, instruments, cutoff)
        if len(seen := np.flatnonzero(window.high > 0)):
            instruments, last = instruments[seen], window.entries.at(seen, window.high[seen] - 1, layout.TIME)
            due = scope.next_due(instruments, last)
            if self.stale_after is not None:
                due = np.where(due < FOREVER, group.stock.closes(instruments, last) + self.stale_after, FOREVER)
            states = standings(scope, instruments.tolist())
            yield from zip(group.members[seen].tolist(), last.tolist(), (due < cutoff).tolist(), states, strict=True)

    def _made(self, label: str, series: Any) -> Outcome:
        """A splice is as good as the worse of its sides, and stale unless its tail is being served."""
        if not isinstance(series, Spliced):
            return self._continuous(label, series)
        sides = [
            replace(self, request=replace(self.request, source=leg.source, interval=leg.interval))
            .gate(chosen_of(self.viewpoint, [leg]))
            ._outcomes[0]
            for leg in (series.rules.history, series.rules.tail)
        ]
        worst = max(sides, key=lambda each: (each.outcome == "dropped", each.reason is not None))
        if worst.outcome == "passed":
            join = series.join(self.viewpoint, self.request)
            worst = worst._replace(stale=join.at(self.viewpoint.cutoff)[0] not in (JOINED, WAITING), last=join.last)
        return worst._replace(symbol=label, reason=worst.reason and f"{worst.symbol}: {worst.reason}", id=None)

    def _continuous(self, label: str, series: Any) -> Outcome:
        """It is as good as the worst of its contracts, and as fresh as the last."""
        contracts = self._stored(self.viewpoint.by_label(series.instruments(self.viewpoint)))
        if not (contracts := [each for each in contracts if each.last is not None]):
            return Outcome(label, "dropped", "it has no bars")
        worst = max(contracts, key=lambda each: (each.outcome == "dropped", each.reason is not None))
        latest = max(contracts, key=lambda each: each.last or 0)
        reason = worst.reason and f"{worst.symbol} is {worst.reason}"
        return worst._replace(symbol=label, reason=reason, stale=latest.stale, last=latest.last, id=None)


def record_run(writer: Writer, gate: Gate, name: str | None, require_clean: bool, author: str) -> int:
    number = writer.snapshot().count(GATE_RUNS.table) + 1
    row = {"number": number, "name": name, "ref": gate.ref, "require_clean": require_clean, "author": author}
    row |= {"passed": len(gate.symbols), "dropped": len(gate.dropped), "stale": len(gate.stale)}
    record(writer, GATE_RUNS, [row | {"series": put_document(writer, gate._outcomes)}])
    writer.notes.append(f"Gate run {number}{f' ({name})' if name else ''}")
    return number


def runs(snapshot: Snapshot) -> pd.DataFrame:
    names = ("number", "name", "ref", "require_clean", "passed", "dropped", "stale", "author", "known_at", "commit")
    return frame_of(_RUNS, ([getattr(row, name) for name in names] for row in snapshot.rows(GATE_RUNS.table)))


def series_of(snapshot: Snapshot, row: Any) -> pd.DataFrame:
    return frame_of(_FORMS, get_document(snapshot, row.series), row.ref)


def announce(gate: Gate, now: Survey) -> None:
    """Raise if nothing passed, and warn of what passed but needs a look."""
    if not gate.symbols:
        reasons = some(f"{symbol} ({reason})" for symbol, reason in gate.dropped.items()) or "none was given"
        raise GateError(f"No series passed the gate: {reasons}. See `pit quality findings`, and `pit validate`.")
    if stale := [each for each in gate._outcomes if each.stale and each.outcome == "passed"]:
        names = some(f"{each.symbol} (last bar {times.show_day(each.last or 0)})" for each in stale)
        warn(f"Stale as of {gate.ref}: {names}. The run goes on with them; load their later bars.")
    if late := _held_since(gate, now):
        warn(f"{some(late)} passed at the view's pin, but would not now. Make a new view to leave them out.")


def _held_since(gate: Gate, now: Survey) -> list[str]:
    """Those that passed at the view's pin, and would not at the head."""
    holds = {(each.source, each.interval): each.stock.holds for each in now.scopes}
    viewpoint, made, late = gate._bars._viewpoint, gate._bars._chosen.made, []
    for at, each in enumerate(each for each in gate._outcomes if each.outcome == "passed"):
        instruments = made[at].instruments(viewpoint).tolist() if at in made else [each.id]
        series = made.get(at)
        sides: Any = (series.rules.history, series.rules.tail) if isinstance(series, Spliced) else [each]
        if any(one in holds.get((side.source, side.interval), ()) for one in instruments for side in sides):
            late.append(each.symbol)
    return late
