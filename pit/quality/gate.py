"""What the gate let through, and the record of its runs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from pit import results, times
from pit.bars.query import BarsQuery
from pit.errors import GateError, InputError, some, warn
from pit.ledger.commits import Writer
from pit.ledger.mirror import Snapshot
from pit.quality.scope import Survey
from pit.reference.verdicts import GATE_RUNS, get_document, put_document, record
from pit.results import frame_of, table_of
from pit.splice.series import Spliced

_FORMS = {
    "symbol": "text",
    "outcome": "text",
    "reason": "text",
    "state": "text",
    "stale": "bool",
    "last": "moment",
    "source": "text",
    "interval": "text",
    "id": "int",
}
_RUNS = {
    "run": "int",
    "name": "text",
    "ref": "text",
    "require_clean": "bool",
    "passed": "int",
    "dropped": "int",
    "stale": "int",
    "author": "text",
    "recorded_at": "moment",
    "commit": "int",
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

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"


@dataclass(frozen=True)
class Gate(results.Result):
    """The series that passed. Give it to `view.bars` in place of symbols; `to_pandas()` has the dropped ones too."""

    ref: str
    _outcomes: list[Outcome]
    _bars: BarsQuery
    run: int | None = None  # its number, if it was recorded

    @property
    def symbols(self) -> list[str]:
        return [each.symbol for each in self._outcomes if each.passed]

    @property
    def dropped(self) -> dict[str, str]:
        """With the reason for each."""
        return {each.symbol: str(each.reason) for each in self._outcomes if not each.passed}

    @property
    def stale(self) -> list[str]:
        return [each.symbol for each in self._outcomes if each.stale and each.passed]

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
    if stale := [each for each in gate._outcomes if each.stale and each.passed]:
        names = some(f"{each.symbol} (last bar {times.show_day(each.last or 0)})" for each in stale)
        warn(f"Stale as of {gate.ref}: {names}. The run goes on with them; load their later bars.")
    if late := _held_since(gate, now):
        warn(f"{some(late)} passed at the view's pin, but would not now. Make a new view to leave them out.")


def _held_since(gate: Gate, now: Survey) -> list[str]:
    """Those that passed at the view's pin, and would not at the head."""
    holds = {(each.source, each.interval): each.stock.holds for each in now.scopes}
    passed, late = [each for each in gate._outcomes if each.passed], []
    for at, each in enumerate(passed):
        series = gate._bars._chosen.made.get(at)
        instruments = [each.id] if series is None else series.instruments(gate._bars._viewpoint).tolist()
        sides: Any = (series.rules.history, series.rules.tail) if isinstance(series, Spliced) else [each]
        if any(one in holds.get((side.source, side.interval), ()) for one in instruments for side in sides):
            late.append(each.symbol)
    return late
