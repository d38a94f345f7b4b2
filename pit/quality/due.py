"""Which datasets a run has to judge, and from which bar on."""

from collections import defaultdict

import numpy as np

from pit.arrays import Array
from pit.quality.registry import Entry
from pit.quality.scope import Scope
from pit.quality.verdict import Basis, Verdict
from pit.reference.summing import gains
from pit.times import DAWN


def bases(scope: Scope, instruments: Array) -> dict[int, Basis]:
    last_time = scope.feed["last_time"]
    columns = (scope.data, scope.setting, scope.feed["fingerprint"], scope.cash_through(last_time), scope.company)
    table = np.column_stack([*columns, scope.overdue, last_time])[instruments]
    return dict(zip(instruments.tolist(), map(Basis._make, table.tolist()), strict=True))


def resumptions(
    scope: Scope, now: dict[int, Basis], earlier: dict[int, Verdict], battery: tuple[Entry, ...]
) -> dict[int, int]:
    """For each dataset that is due, the first label that may have changed. DAWN means that nothing can be kept."""
    batteries = {id(each.battery): each.battery for each in earlier.values()}  # nearly all share one
    same_battery = {key: each == battery for key, each in batteries.items()}
    due, by_pin = {}, defaultdict(list)
    for instrument, basis in now.items():
        verdict = earlier.get(instrument)
        if verdict is None or not same_battery[id(verdict.battery)] or verdict.basis.setting != basis.setting:
            due[instrument] = DAWN
        elif verdict.basis != basis:
            by_pin[verdict.pin].append(verdict)
    for pin, verdicts in by_pin.items():
        instruments = np.array([each.instrument for each in verdicts])
        then = Basis(*np.array([each.basis for each in verdicts]).T)
        gained = gains(scope.feed.deliveries.since(pin), scope.survey.knowledge.identity, scope.feed.declared)
        last_time = np.zeros(len(scope.has), np.int64)
        last_time[instruments] = then.last_time
        # Deliveries were only added, and no cash has changed among the bars that were judged.
        grown = then.deliveries + gained["fingerprint"][instruments] == scope.feed["fingerprint"][instruments]
        grown &= then.cash == scope.cash_through(last_time)[instruments]
        first = np.where(grown, gained["first_time"][instruments], DAWN)
        due |= dict(zip(instruments.tolist(), first.tolist(), strict=True))
    return due
