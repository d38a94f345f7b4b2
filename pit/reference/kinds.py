"""Every kind of reference data, by the name of its deliveries. Importing this completes the schema."""

from pit.ledger.kinds import Kind
from pit.reference import (
    actions,
    contracts,
    declarations,
    forecasts,
    links,
    listings,
    matches,
    members,
    observations,
    operations,
    rates,
    sessions,
    terms,
    verdicts,
)
from pit.reference.names import SYMBOL

_MODULES = (actions, declarations, forecasts, links, listings, matches, members, observations, rates, sessions, terms)
KINDS: dict[str, Kind] = {
    kind.name: kind
    for kind in (*(each.KIND for each in _MODULES), contracts.ROOTS, contracts.CONTRACTS, contracts.ROLLS)
}
# These are written by curators and checks, not delivered.
LOGS = (operations.KIND, verdicts.VALIDATIONS, verdicts.DECISIONS, verdicts.HOLDS, verdicts.GATE_RUNS)


def names_of(kind: str) -> str:
    """What the subjects of a kind of delivery are."""
    return str(getattr(KINDS.get(kind), "names", SYMBOL))
