"""Acting on one finding: applying its fix, or deciding it."""

from types import SimpleNamespace

from pit.bars.context import Context
from pit.errors import InputError, NotFoundError
from pit.ledger.commits import Writer
from pit.quality import promotion
from pit.quality.access import donor_of
from pit.quality.findings import Fix
from pit.quality.operating import Change, Target, operate
from pit.quality.scope import Scope, Survey
from pit.quality.verdict import Found, Verdict, standing_verdicts
from pit.reference.declarations import text
from pit.reference.verdicts import DECISIONS, record, standing
from pit.reference.viewpoint import Viewpoint

_MISDERIVED = ("false_basis", "crushed_adjustment", "adjusted_close", "bad_dividend", "roll_jump", "scheduled_contract")


def find(survey: Survey, finding: str) -> tuple[Scope, Verdict, Found]:
    for scope in survey.scopes:
        for verdict in standing_verdicts(survey.knowledge.snapshot, scope.feed.name).values():
            for found in verdict.findings:
                if found.id == finding and scope.has[verdict.instrument]:
                    return scope, verdict, found
    raise NotFoundError(f"There is no finding {finding!r} in the last results. `pit quality findings` lists them.")


def fix(
    survey: Survey, viewpoint: Viewpoint, finding: str, writer: Writer | None, reason: str | None, author: str
) -> Change:
    """`survey` is where it was found, and `viewpoint` has any fixes made since. With no writer, a preview."""
    scope, verdict, found = find(survey, finding)
    symbol, knowledge = scope.symbols[verdict.instrument], viewpoint.knowledge
    if found.fix is None or not found.spans:
        raise InputError(f"No operation can fix the finding {found.id}. {found.advice or 'Dismiss or confirm it.'}")
    if verdict.basis.data != scope.data[verdict.instrument]:
        raise InputError(f"{symbol} has changed since {found.id} was found. Run `pit validate {symbol}` first.")
    target = Target(Context(knowledge, knowledge.feed(scope.feed.name)), verdict.instrument, symbol)
    proposed = Fix(*found.fix)
    donor = donor_of(viewpoint, target, proposed)
    why = f"{found.check}: {found.detail}" if reason is None else text(reason, "reason")
    return operate(target, found.spans, proposed, donor, writer, author=author, reason=why, finding=found.id)


def decide(survey: Survey, finding: str, decision: str | None, writer: Writer | None, reason: str, author: str) -> None:
    """With no decision, it is confirmed, as corrupt or misderived by its check."""
    scope, verdict, found = find(survey, finding)
    if decision not in ("dismissed", "reopened") and not found.fails:
        raise InputError(f"{found.id} only warns. To keep its series from research, use `pit quality mark`.")
    if writer is None:
        return
    decision = decision or ("misderived" if found.check in _MISDERIVED else "corrupt")
    row = {"finding": found.id, "instrument": verdict.instrument, "source": scope.source, "interval": scope.interval}
    row |= {"decision": decision, "author": author, "reason": reason}
    decisions = standing(survey.knowledge.snapshot, DECISIONS) | {(found.id,): SimpleNamespace(**row)}
    now = promotion.outcome(verdict, decisions)
    record(writer, DECISIONS, [row | {"state": now.state}])
    promotion.set_holds(writer, scope, "checks", {verdict.instrument: now}, author)
    writer.notes.append(f"Finding {found.id} of {scope.symbols[verdict.instrument]} is {decision}")
