"""`store.clean`."""

import math
from collections.abc import Iterable
from datetime import timedelta
from numbers import Real
from typing import Any, Required, TypedDict, Unpack

import pandas as pd
import pyarrow as pa

from pit import times
from pit.bars.reading import label_bounds
from pit.errors import InputError, NotFoundError, refuse_unknown
from pit.quality.access import Desk, author_of, donor_of, instruments_of, target_of
from pit.quality.findings import Fix
from pit.quality.log import dropped_bars, operation_log
from pit.quality.operating import Change, operate
from pit.reference import operations
from pit.reference.declarations import positive, text
from pit.reference.pins import Pin
from pit.reference.records_query import listed
from pit.reference.verdicts import record, standing
from pit.reference.viewpoint import Symbols
from pit.times import When


class Options(TypedDict, total=False):
    reason: Required[str]
    source: str | None
    interval: str | None
    author: str | None
    dry_run: bool  # only preview it


class Cleaner(Desk):
    """Each call logs one operation, on the bars from `start` to `end` inclusive. Raw data is never edited.

    With no `end`, it is on the one bar, or for intraday bars and a bare date, the one day. With neither, on all.
    """

    def drop(
        self, symbol: str | int, start: When | None, end: When | None = None, **options: Unpack[Options]
    ) -> Change:
        """Take bars out of the clean layer."""
        return self._operate(symbol, start, end, Fix("drop"), options)

    def blank(
        self,
        symbol: str | int,
        start: When | None,
        end: When | None = None,
        *,
        fields: str | Iterable[str],
        **options: Unpack[Options],
    ) -> Change:
        """Make some fields of some bars absent."""
        return self._operate(symbol, start, end, Fix("blank", _fields(fields)), options)

    def rescale(
        self,
        symbol: str | int,
        start: When | None,
        end: When | None = None,
        *,
        factor: float,
        fields: str | Iterable[str] | None = None,
        volume_factor: float | None = None,
        **options: Unpack[Options],
    ) -> Change:
        """Multiply some fields; by default, every price."""
        volume = None if volume_factor is None else _factor(volume_factor, "volume_factor")
        fix = Fix("rescale", None if fields is None else _fields(fields), _factor(factor, "factor"), volume)
        return self._operate(symbol, start, end, fix, options)

    def shift(
        self,
        symbol: str | int,
        start: When | None,
        end: When | None = None,
        *,
        by: str | timedelta,
        **options: Unpack[Options],
    ) -> Change:
        """Move stamps later, or earlier with a length such as "-1h"."""
        back = by < timedelta(0) if isinstance(by, timedelta) else str(by).startswith("-")
        length = times.duration(abs(by) if isinstance(by, timedelta) else str(by).lstrip("+-"), "by")
        if not length:
            raise InputError(f"by={by!r} moves nothing. Give a length such as 1h or -1h.")
        return self._operate(symbol, start, end, Fix("shift", shift=-length if back else length), options)

    def invert(
        self, symbol: str | int, start: When | None, end: When | None = None, **options: Unpack[Options]
    ) -> Change:
        """Take each price's reciprocal. High and low change places, and so do bid and ask."""
        return self._operate(symbol, start, end, Fix("invert"), options)

    def take(
        self,
        symbol: str | int,
        start: When | None,
        end: When | None = None,
        *,
        from_source: str | None = None,
        from_symbol: str | int | None = None,
        **options: Unpack[Options],
    ) -> Change:
        """Replace bars, and fill gaps, with those that another source or contract has at the same labels."""
        return self._operate(symbol, start, end, Fix("take", from_source=from_source, from_symbol=from_symbol), options)

    def undo(self, operation: int, *, reason: str, author: str | None = None) -> int:
        """Later operations stay in force, and earlier pins stay as they were. Returns the commit."""
        operation = positive(operation, "undo")
        said = {"undone": True, "reason": text(reason, "reason"), "author": author_of(author)}
        with self._writing(author_of(author)) as writer:
            if writer is None:
                return self._ledger.head().number
            row = standing(writer.snapshot(), operations.KIND).get((operation,))
            if row is None:
                raise NotFoundError(f"There is no operation {operation!r}. `pit clean log` lists them.")
            if row.undone:
                raise InputError(
                    f"Operation {operation} was undone in commit {row.commit}. Make it again if you want it."
                )
            record(writer, operations.KIND, [{name: getattr(row, name) for name in operations.KIND.forms} | said])
            writer.notes.append(f"Undo operation {operation}: {reason}")
            return writer.number

    def log(
        self, symbols: Symbols | None = None, *, source: str | None = None, commit: Pin | None = None
    ) -> pd.DataFrame:
        """A row for each operation, undone ones too."""
        survey = self._survey(commit)
        return operation_log(survey.viewpoint, instruments_of(survey, symbols), source)

    def quarantine(
        self, symbols: Symbols | None = None, *, source: str | None = None, commit: Pin | None = None
    ) -> pd.DataFrame:
        """A row for each dropped bar, as traded, with the operation that dropped it."""
        survey = self._survey(commit)
        return dropped_bars(survey.viewpoint, list(survey.select(instruments_of(survey, symbols), source, None)))

    def _operate(self, symbol: str | int, start: When | None, end: When | None, fix: Fix, options: Options) -> Change:
        refuse_unknown("argument", options, Options.__annotations__, "docs/quality.md")
        said = {"reason": text(options.get("reason"), "reason"), "author": author_of(options.get("author"))}
        with self._writing(said["author"], options.get("dry_run", False)) as writer:
            if writer is None and not options.get("dry_run"):  # the batch was done before
                return Change(str(symbol), str(fix), 0, {}, {}, pa.table({}))
            viewpoint = self._viewpoint()
            target = target_of(viewpoint, symbol, options.get("source"), options.get("interval"))
            donor = donor_of(viewpoint, target, fix)
            calendar = viewpoint.knowledge.calendar(int(target.context.calendars[target.instrument]))
            first, last = label_bounds(start, start if end is None else end, calendar, target.context.length)
            if first > last:
                raise InputError(f"start={str(start)!r} is after end={str(end)!r}. Swap them.")
            return operate(target, [[first, last]], fix, donor, writer, **said)


def _fields(fields: str | Iterable[str]) -> tuple[str, ...]:
    if not (names := listed(fields, "field")):
        raise InputError("fields= is empty. Name at least one, such as 'open'.")
    return tuple(names)


def _factor(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name}={value!r} is not a factor. Give a number above zero, such as 100 or 0.01.")
    return float(value)
