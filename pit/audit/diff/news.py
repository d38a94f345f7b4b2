"""What the commits between two pins changed, for a difference that neither answer's lineage explains."""

import numpy as np

from pit.audit.diff.sides import Side
from pit.reference.deliveries import Delivery, spans_of
from pit.reference.knowledge import Knowledge

_OF_IDENTITY = ("instruments", "identity")
Cause = tuple[str, str, int]  # its word, a sentence, and a delivery or 0


class News:
    def __init__(self, old: Side, new: Side, kinds: set[str]) -> None:
        """`kinds` are those that the answers draw on."""
        early, late = sorted((old, new), key=lambda side: side.viewpoint.commit.number)
        self._knowledge, self._kinds = late.knowledge, kinds
        self._changed: list[tuple[Delivery, Cause]] = []
        same = early.knowledge.declarations.version == late.knowledge.declarations.version
        for each in late.knowledge.deliveries.all[len(early.knowledge.deliveries.all) * same :]:
            is_new = each.id > len(early.knowledge.deliveries.all)
            if is_new and not each.live:
                continue
            if is_new or early.knowledge.deliveries[each.id]._replace(file=None) != each._replace(file=None):
                side, other = (early, late) if each.void else (late, early)
                if (reason := other.lacks(side, each.id, 0, False)) is not None:
                    word = "identity" if each.row.kind in _OF_IDENTITY and reason[0] != "void" else reason[0]
                    self._changed.append((each, (word, reason[1], each.id)))
        spans, self._which = spans_of([each for each, _ in self._changed])
        self._symbols = spans.symbol
        self._declared = _declared(early.knowledge, late.knowledge)

    def about(self, label: str) -> Cause | None:
        """The likeliest: a change of identity, then a delivery that names the symbol, then a declaration."""
        identity = self._knowledge.identity
        symbol = np.array([identity.names.symbols.get(label.partition("#")[0], 0)])
        symbols = np.append(symbol, identity.symbols_of(identity.holders_ever(symbol)))
        named = [self._changed[at] for at in self._which[np.isin(self._symbols, symbols)].tolist()]
        candidates = (
            [cause for each, cause in named if each.row.kind in _OF_IDENTITY],
            [cause for each, cause in named if each.row.kind in self._kinds],
            [cause for _, cause in named],
            self._declared,
            [cause for each, cause in self._changed if each.row.kind in self._kinds],
            [cause for each, cause in self._changed if each.row.kind in _OF_IDENTITY],
        )
        return next((causes[-1] for causes in candidates if causes), None)


def _declared(early: Knowledge, late: Knowledge) -> list[Cause]:
    said = late.declarations
    keys = [key for key, commit in said.commits.items() if commit > early.snapshot.commit]
    keys = sorted(
        (key for key in keys if key[0] in ("source", "dataset", "calendar", "continuous", "splice")),
        key=said.ids.__getitem__,
    )
    return [
        ("declaration", f"a {about}'s {name} was declared in commit {said.commits[about, subject, name]}", 0)
        for about, subject, name in keys
    ]
