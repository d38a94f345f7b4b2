"""`pit sql` and `pit export`."""

import sys
from pathlib import Path
from typing import Annotated

import pit
from pit.cli.options import Output
from pit.cli.session import Session
from pit.cli.text import say
from pit.errors import counted
from pit.reads.options import Viewing, argument, flag, option, pairs

_ROWS_AT_ONCE = 1 << 16

Sources = Annotated[
    list[str] | None, option("--source", "NAME", "The source of each table that it delivers. May be repeated.")
]


def sql(
    session: Session,
    statement: Annotated[str, argument("STATEMENT", "One query in DuckDB's SQL, or - to read it from standard input.")],
    viewing: Viewing,
    *,
    parameters: Annotated[
        list[str] | None, option("--parameter", "NAME=VALUE", "The text that $NAME stands for. May be repeated.")
    ] = None,
    source: Sources = None,
    revisions: Annotated[
        bool, flag("--revisions", "For auditors: every row ever delivered up to --commit, with no cut-off.")
    ] = False,
    output: Output,
) -> None:
    """Query what was known at a time, in SQL.

    The tables are bars (adjusted), bars_as_traded, actions, members, instruments, rates and more. SHOW TABLES lists
    them. The statement can read nothing else, and change nothing.

    pit sql "select symbol, max(close) from bars group by symbol" --as-of 2020-08-28 --source yahoo
    pit sql 'select time, close from bars_as_traded where symbol = $s' --parameter s=AAPL --source yahoo
    pit sql "select time, close, known_at, delivery, line, void from bars where symbol = 'AAPL'" --revisions
    """
    if revisions and (viewing.as_of is not None or viewing.backfill is not None or source):
        raise pit.InputError(
            "--revisions shows all times and sources, so it takes no --as-of, --no-backfill or --source. "
            "Pin it with --commit, and filter on known_at and source."
        )
    text = sys.stdin.read() if statement == "-" else statement
    bound = pairs(parameters, "parameter", "s=AAPL")
    with session.reading() as store:
        if revisions:
            query = store.audit.sql(text, bound, commit=viewing.commit)
        else:
            query = viewing.view(store).sql(text, bound, source=source)
        output.write(query.batches(_ROWS_AT_ONCE))


def export(
    session: Session,
    folder: Annotated[Path, argument("FOLDER", "A new or empty folder.")],
    viewing: Viewing,
    *,
    tables: Annotated[
        list[str] | None, option("--table", "NAME", "Only this table of `pit sql`. May be repeated.")
    ] = None,
    source: Sources = None,
) -> None:
    """Write a view as partitioned Parquet.

    Spark and DuckDB read it. Each file is stamped with the view's ref, and the folder appears whole or not at all.

    pit export august --as-of 2020-08-28 --source yahoo --table bars --table members
    """
    with session.reading() as store:
        made = viewing.view(store).export(folder, tables=tables or None, source=source)
    rows = made.to_arrow()["rows"].to_pylist()
    say(f"Wrote {counted(sum(rows), 'row')} in {counted(len(rows), 'file')} to {folder}, as of {made.ref}.")
