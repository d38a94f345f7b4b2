"""Recording a delivery of bars."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from pit.arrays import Array, Columns, distinct, firsts, ranges, split_by_weight, take
from pit.bars.blocks import VALUE, WITHDRAWN, bar_keys, column_of, sorted_by, write_blocks
from pit.bars.compare import compare, count_omissions
from pit.bars.context import Context
from pit.errors import InputError, some
from pit.load.actions import load_actions
from pit.load.intake import Arrival, Intake
from pit.reference import labels
from pit.reference.calendar_records import USUAL_START, record_calendar
from pit.reference.deliveries import Spans
from pit.reference.knowledge import Knowledge
from pit.reference.sources import implied_by
from pit.times import DAY, NO_TIME, day_of

MOST_FIELDS = 64
_ROWS_AT_ONCE = 1 << 18
_ROWS_SORTED = 1 << 24  # a longer delivery is sorted a stretch at a time
NOT_FIELDS = ("symbol", "time", "line", "known", "withdrawn")


def load_bars(intake: Intake, arrival: Arrival) -> None:
    columns, writer = arrival.rows.columns, intake.writer
    if not len(arrival.rows):
        intake.record(arrival, intake.register(arrival, columns["time"])[1])  # asked, and there are none
        return
    fields = [name for name in columns if name not in NOT_FIELDS]
    _refuse_fields(fields, arrival.title)
    ids, spans = intake.register(arrival, columns["time"])
    delivery = intake.record(arrival, spans, fields=",".join(fields))
    context = _context(intake)
    if arrival.clock_zone is not None and intake.zone is None:
        _refuse_undeclared_zones(arrival, ids, context)
    if spans.first.min() < USUAL_START:
        for code in distinct(context.calendars[context.calendars != 0]).tolist():
            record_calendar(writer, str(labels.text(code)), int(spans.first.min()))
        context = _context(intake)
    absent: dict[str, float] = {"delivery": delivery, "known": NO_TIME} | dict.fromkeys(context.columns, np.nan)

    def compared() -> Iterator[Columns]:
        stretches = (take(columns, slice(at, at + _ROWS_SORTED)) for at in range(0, len(arrival.rows), _ROWS_SORTED))
        for rows in chain.from_iterable(_in_order(stretch, ids, fields) for stretch in stretches):
            constant = {
                name: np.broadcast_to(value, len(rows["time"])) for name, value in absent.items() if name not in rows
            }
            intake.counts.update(compare(constant | rows, context))
            yield rows

    write_blocks(writer, intake.feed, delivery, compared(), arrival.known_at)
    if intake.arguments["complete"]:
        omitted = count_omissions(spans, delivery, context)
        intake.counts.update(withdrawn=omitted, omitted=omitted)
    _load_actions_beside(intake, arrival, spans)


def _refuse_fields(fields: list[str], title: str) -> None:
    if "assumed" in fields:
        raise InputError(f"{title} has a field called 'assumed', as results do. Rename or drop it.")
    if len(fields) > MOST_FIELDS:
        raise InputError(
            f"{title} has {len(fields)} fields, and bars can have {MOST_FIELDS}. "
            "Drop columns; a table with a column for each symbol must be stacked."
        )


def _load_actions_beside(intake: Intake, arrival: Arrival, spans: Spans) -> None:
    """Those that the file has, or else the cash that its Adj Close implies."""
    rows, whole, source = arrival.rows.actions, None, None
    if rows is None:
        rows = arrival.rows.implied
        if rows is None or arrival.terms.get("basis", intake.declared.get("basis", rows.basis)) != rows.basis:
            return  # any cash was worked out for that basis
        # Implied cash replaces what an earlier file implied for those days, or a moved ex-date would count twice.
        whole, source = spans._replace(first=spans.first + DAY), implied_by(intake.feed.source)
    terms = {name: value for name, value in arrival.terms.items() if name != "basis" or rows.basis is None}
    load_actions(*intake.companion("actions", replace(arrival, terms=terms), rows, source), [], whole)
    intake.counts["actions"] += len(rows)


def _refuse_undeclared_zones(arrival: Arrival, ids: Array, context: Context) -> None:
    """The file was read in a stand-in zone, because some of the feed's datasets have declared theirs."""
    instruments = context.knowledge.identity.holders(ids, day_of(arrival.known_at))
    assert context.declared is not None
    lacking = [arrival.rows.symbols[at] for at in np.flatnonzero(context.declared.codes["zone"][instruments] == 0)]
    if lacking or "known" in arrival.rows.columns:
        raise InputError(
            f"{arrival.title} has times without a zone, and none was declared for {some(lacking) or 'its known_at'}. "
            "A time is never guessed: give zone=, such as 'America/New_York'."
        )


def _context(intake: Intake) -> Context:
    knowledge = Knowledge(intake.writer.snapshot())
    return Context(knowledge, knowledge.feed(intake.feed))


def _in_order(columns: Columns, ids: Array, fields: list[str]) -> Iterator[Columns]:
    """The rows by symbol and time, a few whole symbols at once, so that no sorted copy of them all is made."""
    codes = columns["symbol"]
    starts = np.flatnonzero(firsts(codes))
    order = None
    if len(starts) <= len(ids) and len(distinct(codes[starts])) == len(starts):  # each symbol's rows are together
        first, counts = np.zeros((2, len(ids)), np.int64)
        first[codes[starts]] = starts
        counts[codes[starts]] = np.diff(starts, append=len(codes))
    else:
        order = np.argsort(codes.astype(np.min_scalar_type(len(ids))), kind="stable")
        counts = np.bincount(codes, minlength=len(ids))
        first = counts.cumsum() - counts
    by_id = np.argsort(ids)
    by_id = by_id[counts[by_id] > 0]
    for few in split_by_weight(by_id, counts[by_id], _ROWS_AT_ONCE):
        start, count = first[few], counts[few]
        in_one_run = (start[1:] == (start + count)[:-1]).all()
        at = slice(start[0], start[-1] + count[-1]) if in_one_run else ranges(start, count)
        part = take(columns, at if order is None else order[at])
        rows = {"symbol": ids[few].repeat(count)}
        rows |= {name: part[name] for name in ("time", "line", "known") if name in part}
        rows["state"] = np.full(count.sum(), VALUE, np.int8)
        if "withdrawn" in part:
            rows["state"][part["withdrawn"]] = WITHDRAWN
        rows |= {column_of(field): part[field] for field in fields}
        yield sorted_by(bar_keys(rows["symbol"], rows["time"]), rows)[1]
