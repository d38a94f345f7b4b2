"""A bar's trace, laid out for a person."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pit import columns
from pit.cli import tables
from pit.cli.text import printable

if TYPE_CHECKING:
    from pit.audit.trace import Trace

_ORIGIN = ["source", "interval", "file", "line", "commit", "recorded_at", "file_hash", "text"]
_ACTION = ["ex_date", "type", "value", "source", "known_at", "delivery", "line"]


def lines(trace: "Trace", file: Path | None) -> Iterator[str]:
    rows = columns.stream(trace.deliveries).read_all()
    values = [name for name in rows.column_names if name not in ("delivery", *_ORIGIN)]
    yield printable(f"{trace.symbol} {trace.time}")
    yield from tables.lines(rows.select(["delivery", *values]).replace_schema_metadata({"ref": trace.ref}), file)
    for cells in zip(*map(tables.cells, rows.columns), strict=True):
        yield ""
        yield from _origin(dict(zip(rows.column_names, cells, strict=True)))
    yield ""
    yield from map(printable, _quality(trace))
    yield ""
    if trace.actions.empty:
        yield "No action is known after this bar."
    else:
        yield "Actions after this bar:"
        yield from tables.lines(
            columns.stream(trace.actions).read_all().select(_ACTION).replace_schema_metadata(), file
        )


def _quality(trace: "Trace") -> Iterator[str]:
    checks = trace.checks
    tally = ", ".join(f"{count} {status}" for status, count in checks["status"].value_counts().items())
    yield f"Checks of its series: {tally}." if tally else "Its series has not been validated."
    for row in checks[checks["this_bar"]].itertuples():
        yield f"  {row.check} ({row.status}): {row.detail}"
    for row in trace.operations.itertuples():
        yield f"Operation {row.operation} ({row.status}): {row.change}, by {row.author}: {row.reason}"


def _origin(row: dict[str, str]) -> Iterator[str]:
    place = f"line {row['line']}" if row["line"] else "which lacks the bar"
    yield f"Delivery {row['delivery']} ({row['status']}): {row['file'] or 'unnamed input'}, {place}"
    if row["text"]:
        yield f"  > {row['text']}"
    yield f"  From {row['source']}, recorded at {row['recorded_at']} in commit {row['commit']}"
    yield f"  BLAKE3 {row['file_hash']}"
