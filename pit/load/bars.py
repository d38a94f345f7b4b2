"""Recording a delivery of bars."""

import numpy as np

from pit.arrays import Columns
from pit.bars.blocks import VALUE, WITHDRAWN, bar_keys, column_of, sorted_by, write_blocks
from pit.bars.compare import compare, count_omissions
from pit.bars.context import Context
from pit.errors import InputError
from pit.load.intake import Arrival, Intake
from pit.reference.calendars import record_calendar
from pit.reference.knowledge import Knowledge
from pit.times import NO_TIME

MOST_FIELDS = 64
_NOT_FIELDS = ("symbol", "time", "line", "known", "withdrawn")


def load_bars(intake: Intake, arrival: Arrival) -> None:
    columns, writer = arrival.rows.columns, intake.writer
    if not len(arrival.rows):
        intake.record(arrival)
        return
    fields = [name for name in columns if name not in _NOT_FIELDS]
    if len(fields) > MOST_FIELDS or "assumed" in fields:
        problem = (
            "a field called 'assumed'"
            if "assumed" in fields
            else f"{len(fields)} fields, and bars can have {MOST_FIELDS}"
        )
        raise InputError(
            f"{arrival.title} has {problem}. Drop columns; a table with a column for each symbol must be stacked."
        )
    ids, spans = intake.register(arrival, columns["time"])
    if intake.calendar is not None:
        record_calendar(writer, intake.calendar, int(spans.first.min()))
    delivery = intake.record(arrival, spans, fields=",".join(fields))
    rows: Columns = {
        "symbol": ids[columns["symbol"]],
        **{name: columns[name] for name in ("time", "line", "known") if name in columns},
    }
    rows["state"] = np.full(len(arrival.rows), VALUE, np.int8)
    if "withdrawn" in columns:
        rows["state"][columns["withdrawn"]] = WITHDRAWN
    rows |= {column_of(field): columns[field] for field in fields}
    rows = sorted_by(bar_keys(rows["symbol"], rows["time"]), rows)[1]
    knowledge = Knowledge(writer.snapshot())
    context = Context(knowledge, knowledge.feed(intake.feed))
    absent: dict[str, float] = {"delivery": delivery, "known": NO_TIME} | dict.fromkeys(context.columns, np.nan)
    intake.counts.update(
        compare({name: np.broadcast_to(value, len(arrival.rows)) for name, value in absent.items()} | rows, context)
    )
    write_blocks(writer, intake.feed, delivery, rows, arrival.known_at)
    if intake.arguments["complete"]:
        intake.counts["withdrawn"] += count_omissions(rows, delivery, context)
