"""Which series a research run may use. States follow the pin; what is stale follows the view's time too."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pit.bars import layout
from pit.bars.query import BarsQuery
from pit.bars.selection import Group, Request, select
from pit.bars.window import Window
from pit.quality.gate import Gate, Outcome
from pit.quality.promotion import standings
from pit.quality.scope import Survey
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.splice.joining import JOINED, WAITING
from pit.splice.rules import chosen_of
from pit.splice.series import Spliced
from pit.times import FOREVER

_NO_BARS = "it has no bars"


def gate_of(
    viewpoint: Viewpoint, chosen: Chosen, request: Request, require_clean: bool, stale_after: int | None
) -> Gate:
    pinned = Survey(viewpoint, request.index, viewpoint.cutoff)
    seen = Survey(viewpoint, request.index, viewpoint.cutoff, hindsight=False)
    outcomes = _Keeper(viewpoint, pinned, seen, request, require_clean, stale_after).outcomes(chosen)
    kept = [at for at, each in enumerate(outcomes) if each.passed]
    made = {place: chosen.made[at] for place, at in enumerate(kept) if at in chosen.made}
    passed = Chosen(chosen.instruments[kept], chosen.labels[kept], chosen.whole_universe, made=made)
    return Gate(viewpoint.ref, outcomes, BarsQuery(viewpoint, request.index, passed, request.source, request.interval))


@dataclass(frozen=True)
class _Keeper:
    viewpoint: Viewpoint
    pinned: Survey
    seen: Survey  # as of the view's time
    request: Request
    require_clean: bool
    stale_after: int | None

    def outcomes(self, chosen: Chosen) -> list[Outcome]:
        plain = chosen.stored
        stored = self._stored(Chosen(chosen.instruments[plain], chosen.labels[plain]))
        found = dict(zip(plain.tolist(), stored, strict=True))
        for at, series in chosen.made.items():
            judge = self._splice if isinstance(series, Spliced) else self._continuous
            found[at] = judge(series)._replace(symbol=chosen.labels[at], id=None)
        return [found[at] for at in range(len(chosen.labels))]

    def _stored(self, chosen: Chosen) -> list[Outcome]:
        pairs = zip(chosen.labels.tolist(), chosen.instruments.tolist(), strict=True)
        outcomes = [Outcome(symbol, "dropped", _NO_BARS, id=instrument) for symbol, instrument in pairs]
        for group in select(self.viewpoint, chosen, self.request).groups:
            feed, found = group.stock.feed.name, list(self._last_bars(group, chosen))
            states = standings(self.pinned.scope(feed), [int(chosen.instruments[at]) for at, _, _ in found])
            for (at, last, stale), now in zip(found, states, strict=True):
                barred = now.held is not None or (self.require_clean and now.state != "clean")
                outcomes[at] = outcomes[at]._replace(
                    outcome="dropped" if barred else "passed",
                    reason=now.reason and f"{now.held or now.state}: {now.reason}",
                    state=now.state,
                    stale=stale,
                    last=last,
                    source=feed.source,
                    interval=feed.feed,
                )
        return outcomes

    def _last_bars(self, group: Group, chosen: Chosen) -> Iterator[tuple[int, int, bool]]:
        """For each member with bars: its position, its last bar, and whether that is stale."""
        cutoff, instruments = self.viewpoint.cutoff, chosen.instruments[group.members]
        window = Window(group.stock, group.calendar, instruments, cutoff)
        if len(seen := np.flatnonzero(window.high > 0)):
            instruments, last = instruments[seen], window.entries.at(seen, window.high[seen] - 1, layout.TIME)
            due = self.seen.scope(group.stock.feed.name).next_due(instruments, last)
            if self.stale_after is not None:
                due = np.where(due < FOREVER, group.stock.closes(instruments, last) + self.stale_after, FOREVER)
            yield from zip(group.members[seen].tolist(), last.tolist(), (due < cutoff).tolist(), strict=True)

    def _splice(self, series: Any) -> Outcome:
        """It is as good as the worse of its sides, and stale unless its tail is being served."""
        sides = []
        for leg in (series.rules.history, series.rules.tail):
            keeper = replace(self, request=replace(self.request, source=leg.source, interval=leg.interval))
            sides += keeper.outcomes(chosen_of(self.viewpoint, [leg]))
        worst = _worst(sides)
        if worst.passed:
            join = series.join(self.viewpoint, self.request)
            worst = worst._replace(stale=join.at(self.viewpoint.cutoff)[0] not in (JOINED, WAITING), last=join.last)
        return worst._replace(reason=worst.reason and f"{worst.symbol}: {worst.reason}")

    def _continuous(self, series: Any) -> Outcome:
        """It is as good as the worst of its contracts, and as fresh as the last."""
        every = self._stored(self.viewpoint.by_label(series.instruments(self.viewpoint)))
        contracts = [each for each in every if each.last is not None]
        if not contracts:
            return Outcome("", "dropped", _NO_BARS)
        worst, latest = _worst(contracts), max(contracts, key=lambda each: each.last or 0)
        reason = worst.reason and f"{worst.symbol} is {worst.reason}"
        return worst._replace(reason=reason, stale=latest.stale, last=latest.last)


def _worst(outcomes: list[Outcome]) -> Outcome:
    return max(outcomes, key=lambda each: (not each.passed, each.reason is not None))
