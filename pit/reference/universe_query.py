"""Asking who was in a universe."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlalchemy import Select, Table, case, type_coerce

from pit import results, times
from pit.arrays import NO_INTS, Array, distinct
from pit.errors import InputError, warn
from pit.reference.assertions import select_revisions
from pit.reference.members import KIND, Membership, Universe
from pit.reference.viewpoint import Viewpoint
from pit.times import DAWN, FOREVER, When


class Evidence(NamedTuple):
    """The row that puts an instrument in or out; or the list that lacks it, with no line."""

    delivery: int
    known: int
    line: int = 0
    revision: int = 0


class Range(NamedTuple):
    instrument: int
    start: int
    end: int
    opened_by: Evidence
    closed_by: Evidence | None


def select_ranges(table: Table, revisions: dict[int, int], viewpoint: Viewpoint) -> Select[Any]:
    """`revisions` says when each became known. One that is only assumed does not show its end before it is reached."""
    query = select_revisions(table, np.array(list(revisions), np.int64))
    assumed = np.array([number for number, known in revisions.items() if known > viewpoint.cutoff], np.int64)
    hidden = select_revisions(table, assumed).where(table.c.valid_to > viewpoint.day).whereclause
    assert hidden is not None
    columns = query.selected_columns
    end = type_coerce(case((hidden, None), else_=table.c.valid_to), columns.valid_to.type).label("valid_to")
    return query.with_only_columns(*(end if column.name == "valid_to" else column for column in columns))


@dataclass(frozen=True)
class UniverseQuery(results.Query):
    """The members on the view's date, unless narrowed. Pass it to `bars` or `actions` in place of symbols."""

    _viewpoint: Viewpoint
    _universe: Universe
    _first: int
    _last: int

    def on(self, date: When) -> "UniverseQuery":
        """`between`, for one day."""
        return self.between(date, date)

    def between(self, start: When | None, end: When | None = None) -> "UniverseQuery":
        """Whoever was a member on any day from start to end, inclusive. The end defaults to the view's date."""
        first = DAWN if start is None else times.day(start, "start")
        last = self._viewpoint.day if end is None else times.day(end, "end")
        if last < first:
            raise InputError(f"start={str(start)!r} is after the end, {times.show_day(last)}. Swap them.")
        return replace(self, _first=first, _last=last)

    def ids(self) -> list[int]:
        """The members' permanent ids, in rising order."""
        ids: list[int] = self._instruments().tolist()
        return ids

    def symbols(self) -> list[str]:
        """The members' tickers on the view's date, sorted."""
        return sorted(self._viewpoint.labels(self._instruments()))

    def to_arrow(self) -> pa.Table:
        """A row for each unbroken range of membership. `end` is exclusive, and null until it is known."""
        self._instruments()
        found = self._shown_ranges()
        labels = self._viewpoint.labels(np.array([each.instrument for each in found], np.int64))
        rows = sorted(zip(labels, found, strict=True), key=lambda pair: (pair[0], pair[1].start))
        columns = {
            "symbol": results.texts([label for label, _ in rows]),
            "start": results.dates(each.start for _, each in rows),
            "end": results.dates(each.end for _, each in rows),
            "id": results.counts([each.instrument for _, each in rows]),
            "assumed": results.flags([each.opened_by.known > self._viewpoint.cutoff for _, each in rows]),
            "delivery": results.counts([each.opened_by.delivery for _, each in rows]),
            "end_delivery": results.numbers(each.closed_by.delivery if each.closed_by else None for _, each in rows),
        }
        return results.to_table(columns, self._viewpoint.ref)

    def trace(self, symbol: str | int) -> pd.DataFrame:
        """The lists behind one instrument's ranges: where it `joined`, was `listed` again, and `left`."""
        knowledge = self._viewpoint.knowledge
        instrument = int(knowledge.lookup.instruments([symbol], self._viewpoint.cutoff)[0])
        rows: list[tuple[str, int, Evidence]] = []
        for day, membership in self._history():
            was_in, is_in = bool(rows) and rows[-1][0] != "left", instrument in membership.instruments
            evidence = self._evidence(membership, instrument) if was_in or is_in else None
            if evidence is not None and (was_in != is_in or evidence != rows[-1][2]):
                rows.append(("left" if not is_in else "listed" if was_in else "joined", day, evidence))
        columns = {
            "event": results.texts([event for event, _, _ in rows]),
            "effective": results.dates(day for _, day, _ in rows),
            "known_at": results.moments(each.known for *_, each in rows),
            "delivery": results.counts([each.delivery for *_, each in rows]),
            "file": results.texts([knowledge.deliveries[each.delivery].row.name for *_, each in rows]),
            "line": results.numbers(each.line for *_, each in rows),
        }
        return results.to_frame(results.to_table(columns, self._viewpoint.ref))

    def select(self) -> Select[Any]:
        """The ledger's rows that make these instruments members, as a SQLAlchemy query."""
        seen: dict[int, Evidence] = {}
        for membership in self._memberships():
            for instrument in set(membership.instruments.tolist()) - seen.keys():
                seen[instrument] = self._evidence(membership, instrument)
        return select_ranges(KIND.table, {each.revision: each.known for each in seen.values()}, self._viewpoint)

    def was_the_same(self, earlier: Viewpoint) -> bool:
        """Whether an earlier view of the same pin had these very members, for the days that it had reached."""
        universe = earlier.knowledge.universe(self._universe.name, self._universe.source, earlier.cutoff)
        then = UniverseQuery(earlier, universe, min(self._first, earlier.day), min(self._last, earlier.day))
        return np.array_equal(
            distinct(np.concatenate([each.instruments for each in then._memberships()])), self._instruments()
        )

    def _memberships(self) -> list[Membership]:
        cutoff, days = self._viewpoint.cutoff, [self._first]
        if self._last > self._first:
            turning = self._universe.turning_days(cutoff)
            days += turning[(turning > self._first) & (turning <= self._last)].tolist()
        return [self._universe.on(day, cutoff) for day in days]

    def _instruments(self) -> Array:
        memberships = self._memberships()
        # With no start, the period begins with the first list.
        checked, day = (memberships[-1], self._last) if self._first == DAWN else (memberships[0], self._first)
        if checked.statement is None and not len(checked.changes):
            warn(
                f"As of {times.show(self._viewpoint.cutoff)} no list of {self._universe.name!r} covers "
                f"{times.show_day(day)} or an earlier day, so its members then are unknown and are left out."
            )
        lists = [each.instruments for each in memberships]
        return lists[0] if len(lists) == 1 else distinct(np.concatenate(lists))

    def _history(self) -> Iterator[tuple[int, Membership]]:
        for day in self._universe.turning_days(self._viewpoint.cutoff).tolist():
            yield day, self._universe.on(day, self._viewpoint.cutoff)

    def _shown_ranges(self) -> list[Range]:
        return [each for each in self._ranges() if each.start <= self._last and each.end > self._first]

    def _ranges(self) -> Iterator[Range]:
        opened: dict[int, Range] = {}
        before = NO_INTS
        for day, membership in self._history():
            for instrument in np.setxor1d(before, membership.instruments, True).tolist():
                evidence = self._evidence(membership, instrument)
                if instrument in opened:
                    yield opened.pop(instrument)._replace(end=day, closed_by=evidence)
                else:
                    opened[instrument] = Range(instrument, day, FOREVER, evidence, None)
            before = membership.instruments
        yield from opened.values()

    def _evidence(self, membership: Membership, instrument: int) -> Evidence:
        rows, statement = self._universe.changes, membership.statement
        at = membership.changes[rows["instrument"][membership.changes] == instrument]
        if not len(at) and statement is not None:
            rows, at = statement.rows, statement.on(membership.listed_day)
            at = at[rows["instrument"][at] == instrument]
            if not len(at):
                return Evidence(statement.delivery, statement.known)
        return Evidence(*(int(rows[name][at[-1]]) for name in Evidence._fields))

    def __repr__(self) -> str:
        return f"<pit universe {self._universe.name!r} as of {self._viewpoint.ref}>"
