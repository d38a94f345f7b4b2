"""`pit replay`."""

from typing import Annotated

import pit
from pit.cli.options import Output
from pit.cli.session import Session
from pit.reads.options import Backfill, Commit, End, Interval, Source, Subjects, flag, option
from pit.reads.prices import Adjusted, Fields, Raw, mode, one_or_several


def replay(
    session: Session,
    subjects: Subjects,
    *,
    start: Annotated[str, option("--start", "DATE", "The first day.")],
    end: End = None,
    calendar: Annotated[str | None, option("--calendar", "CODE", "Decide on its trading days, as in XNYS.")] = None,
    every: Annotated[str, option("--every", "PERIOD", "day, week_end or month_end.")] = "day",
    at: Annotated[str, option("--at", "MOMENT", "day_end, open, close, or one such as close-15min.")] = "day_end",
    panel: Fields = None,
    returns: Annotated[bool, flag("--returns", "The field's return since the decision before.")] = False,
    adjusted: Adjusted = None,
    members: Annotated[bool, flag("--members", "Who was in the --universe, in place of bars.")] = False,
    rates: Annotated[bool, flag("--rates", "The symbols are rate series: give the latest of each.")] = False,
    source: Source = None,
    interval: Interval = None,
    commit: Commit = None,
    backfill: Backfill = None,
    raw: Raw = False,
    output: Output,
) -> None:
    """Show each decision time as it was known then.

    By default a cell is the last completed close, as traded. With a universe, a row has only that time's members.

    pit replay --universe sp500 --start 2020-06-01 --end 2020-12-31 --calendar XNYS --every month_end --returns
    """
    fields = panel or ["close"]
    if members and (subjects.universe is None or returns or panel):
        raise pit.InputError("--members needs --universe, and shows no bars. Leave out --panel and --returns.")
    if rates and (members or returns or panel):
        raise pit.InputError("--rates shows no bars or members. Leave out --panel, --returns and --members.")
    if adjusted is not None and not returns:
        raise pit.InputError("A replayed panel is always as traded. Give --adjusted only with --returns.")
    if returns and len(fields) > 1:
        raise pit.InputError("--returns are of one field. Give --panel once.")
    with session.reading() as store:
        days = store.replay(
            start, end, calendar=calendar, every=every, at=at, commit=commit, backfill=backfill is not False
        )
        chosen = subjects.within(days)
        if rates:
            output.write(days.rates(chosen, source).latest())
        elif members:
            output.write(chosen.panel())
        else:
            query = days.bars(chosen, source, interval)
            query = query.raw() if raw else query
            output.write(query.returns(fields[0], mode(adjusted)) if returns else query.panel(one_or_several(fields)))
