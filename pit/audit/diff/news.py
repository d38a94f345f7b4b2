"""What the commits between two pins changed, for a difference that neither answer's lineage explains."""

import numpy as np

from pit.audit.diff.sides import Cause, Side
from pit.reference.deliveries import Delivery, spans_of
from pit.reference.knowledge import Knowledge

_OF_IDENTITY = ("instruments", "identity")


class News:
    def __init__(self, old: Side, new: Side, kinds: set[str]) -> None:
        """`kinds` are those that the answers draw on."""
        early, late = sorted((old, new), key=lambda side: side.viewpoint.commit.number)
        self._knowledge, self._kinds = late.knowledge, kinds
        self._changed: list[tuple[Delivery, Cause]] = []
        held = early.knowledge.deliveries
        redeclared = early.knowledge.declarations.version != late.knowledge.declarations.version
        for each in late.knowledge.deliveries.all[0 if redeclared else len(held.all) :]:
            is_new = each.id > len(held.all)
            if not (each.live if is_new else held[each.id]._replace(file=None) != each._replace(file=None)):
                continue
            side, other = (early, late) if each.void else (late, early)
            if (cause := other.lacks(side, each.id, 0, False)) is not None:
                of_identity = each.row.kind in _OF_IDENTITY and cause.word != "void"
                self._changed.append((each, cause._replace(word="identity") if of_identity else cause))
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
        Cause("declaration", f"a {about}'s {name} was declared in commit {said.commits[about, subject, name]}")
        for about, subject, name in keys
    ]
