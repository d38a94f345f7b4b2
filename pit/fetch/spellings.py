"""A vendor's BRK-B and a list's BRK.B. Rows keep the symbol that they came with, and the two are merged."""

from collections.abc import Sequence
from dataclasses import replace

from pit import times
from pit.errors import warn
from pit.fetch import charts
from pit.fetch.held import present
from pit.fetch.running import Run
from pit.fetch.targets import Target
from pit.identity import IdentityDesk
from pit.reference.knowledge import Knowledge


def in_stores_spelling(target: Target, source: str, knowledge: Knowledge) -> Target:
    """What the store has not heard of is called as the vendor calls it, unless that would lose a ticker's form."""
    if target.symbol == target.spelled or knowledge.lookup.holder(target.symbol, times.now()):
        return target
    return replace(target, symbol=target.symbol.upper() if source == charts.SOURCE else target.spelled)


def tie_spellings(run: Run, source: str, targets: Sequence[Target]) -> None:
    pairs = sorted({(each.spelled, each.symbol) for each in targets if each.spelled != each.symbol})
    if not pairs:
        return
    desk, knowledge, now = IdentityDesk(run.ledger), present(run.ledger), times.now()
    decided = {frozenset(pair) for pair in desk.log()[["symbol", "other"]].to_numpy().tolist()}  # or undone
    feeds = [feed for feed in knowledge.feeds("bars") if feed.name.source == source]
    with run.ledger.write(f"Merge {source}'s spellings"):
        for theirs, ours in pairs:
            ids = [knowledge.lookup.holder(symbol, now) for symbol in (theirs, ours)]
            they_have, we_have = (any(feed["first_known"][at] < times.FOREVER for feed in feeds) for at in ids)
            if not they_have or ids[0] == ids[1] or frozenset((theirs, ours)) in decided:
                continue
            if we_have:
                warn(
                    f"{ours} and {theirs} both have bars from {source}, so they may be two securities and were left "
                    f"apart. If they are one: `pit identity merge {theirs} {ours}`."
                )
                continue
            if not ids[1]:  # only what the store has heard of can be merged
                run.load.actions(source=source, symbol=[ours])
            desk.merge(theirs, ours, reason=f"{source}'s spelling")
