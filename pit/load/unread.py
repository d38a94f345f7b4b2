"""Replies that are kept as they came, but are no tables: an error page, or word that there is nothing."""

from pit import loaders
from pit.arrays import NO_INTS
from pit.load.intake import Arrival, Intake
from pit.reference.kinds import names_of


def unread(asked: list[str], *_: object) -> loaders.Rows:
    """In place of a reader."""
    return loaders.Rows(asked, {"symbol": NO_INTS, "line": NO_INTS})


def record_unread(intake: Intake, arrival: Arrival) -> None:
    """As a refusal, if the load was given a reason for one."""
    reason = intake.arguments["refused"]
    said = {} if reason is None else {"outcome": "refused", "reason": reason}
    intake.record(arrival, intake.register(arrival, NO_INTS, names_of(intake.feed.kind))[1], **said)
