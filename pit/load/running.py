"""One call of a loader is one commit, all or nothing."""

from collections.abc import Callable
from typing import Any

from pit.ledger.commits import Ledger
from pit.load.facts import count_facts
from pit.load.intake import Intake
from pit.load.options import Options
from pit.load.receipt import Receipt
from pit.reference.declarations import flag
from pit.reference.deliveries import FeedName
from pit.reference.kinds import KINDS


def run(ledger: Ledger, load: Callable[[Intake], None], feed: FeedName, options: Options, **arguments: Any) -> Receipt:
    with ledger.write(keep=not flag(options.get("dry_run", False), "dry_run")) as writer:
        if writer.done_before is not None:
            return Receipt(writer.done_before)
        intake = Intake(writer, feed, options, **arguments)
        load(intake)
        if feed.kind in KINDS and "refused" not in arguments:
            count_facts(intake, KINDS[feed.kind])
        return intake.receipt()
