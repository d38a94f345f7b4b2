"""Reads of how the markets and the jobs stand."""

from typing import TYPE_CHECKING, Annotated

import pit
from pit.reads import Answer
from pit.reads.options import AnySubjects, argument, flag, option, pairs

if TYPE_CHECKING:
    from pit.columns import Result

Now = Annotated[str | None, option("--now", "TIME", "Judge as at this time. Default: the present.")]


def health(
    store: "pit.Store",
    subjects: AnySubjects,
    now: Now = None,
    settings: Annotated[
        list[str] | None, option("--set", "NAME=NUMBER", "A threshold, as in stale_hours=72. May be repeated.")
    ] = None,
    measures: Annotated[bool, flag("--measures", "A row for each measure, not for each market.")] = False,
) -> Answer:
    """Show how history, blends and streams stand.

    It gives the banner, its reasons, and each market that needs a look. Markets that are named show every measure.
    With --format or --output, it gives all of the table and nothing else.

    pit health
    pit health AAPL --now 2020-08-31T15:00Z --set stale_hours=72
    """
    from pit.health.thresholds import Thresholds

    thresholds = {name: _number(name, text) for name, text in pairs(settings, "settings", "stale_hours=72").items()}
    Thresholds.of(thresholds)  # or one could pass for another argument of the report
    report = store.health.report(subjects.within(store.as_of(now)), now, **thresholds)
    rows = report.to_pandas() if measures or subjects.named else report.markets()
    return Answer(rows, {"banner": report.banner, "reasons": report.reasons}, report)


def status(store: "pit.Store", now: Now = None) -> "Result":
    """Show how each job stands.

    The command exits with 3 if the worst is amber, and with 4 if it is red.

    pit jobs status
    """
    return store.jobs.status(now=now)


def runs(
    store: "pit.Store",
    job: Annotated[str | None, argument("JOB", "Only this one's.")] = None,
    limit: Annotated[int, option("--limit", "COUNT", "So many of the latest. Default: 50.")] = 50,
) -> "Result":
    """List the latest runs.

    pit jobs runs prices --limit 10
    """
    return store.jobs.runs(job, limit)


def _number(name: str, text: str) -> float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise pit.InputError(f"The setting {name}={text} is not a number. Write one such as 72 or 0.05.") from None
