"""Asking for futures contracts. Several deliveries and sources may each give a part of one contract's record."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from pit import results, times
from pit.arrays import Columns, firsts, take, where
from pit.errors import AmbiguousError
from pit.reference import history
from pit.reference.assertions import revision_rows
from pit.reference.contracts import CONTRACTS, DATES, ROLLS, ROOTS, SPECIFICATION, is_history, listed_from, usual_symbol
from pit.reference.knowledge import Knowledge
from pit.reference.names import ROOT
from pit.reference.records_query import RecordsQuery, held
from pit.reference.resolve import NEVER_ASSUMED
from pit.reference.viewpoint import Viewpoint

_FIELDS = ("first_trade", *DATES, *SPECIFICATION)
_FORMS = dict.fromkeys(("first_trade", *DATES), "day") | {
    "contract_size": "float",
    "tick_size": "float",
    "currency": "text",
}
_SURENESS = {"exchange": 0, None: 0, "approximate": 1, "unknown": 2}


class Said(NamedTuple):
    """One revision of a contract."""

    row: Any
    known: int
    since: int  # before `known`, it only fills what is empty
    withdrawn: bool


class Listing(NamedTuple):
    """All that was ever said of one contract, in the order in which it became known."""

    root: str
    month: int
    said: list[Said]

    def symbols(self, cutoff: int) -> list[str]:
        spelled = [each.row.symbol for each in reversed(self.said) if each.since <= cutoff and each.row.symbol]
        return list(dict.fromkeys([*spelled, usual_symbol(self.root, self.month)]))

    def record(self, knowledge: Knowledge, cutoff: int) -> dict[str, tuple[Any, str | None, Said]] | None:
        """Each stated field's value, its status and who said it; None if the contract is not known at the cut-off."""
        by_source: dict[str, dict[str, tuple[Any, str | None, Said]]] = {}
        gone, split = set(), bisect_right(self.said, cutoff, key=lambda each: each.known)
        for each in self.said[:split]:
            if each.withdrawn:
                gone.add(each.row.source)
                by_source.pop(each.row.source, None)
            else:
                by_source.setdefault(each.row.source, {}).update(_stated(each))
        record = self._agreed(knowledge, by_source) if by_source else None
        assumed: dict[str, dict[str, tuple[Any, str | None, Said]]] = {}
        for each in self.said[split:]:
            if each.since <= cutoff and not each.withdrawn and each.row.source not in gone:
                assumed[each.row.source] = dict(_stated(each)) | assumed.get(each.row.source, {})
        return self._agreed(knowledge, assumed) | (record or {}) if assumed else record

    def _agreed(self, knowledge: Knowledge, by_source: dict[str, dict[str, Any]]) -> dict[str, Any]:
        """The exchange's date beats an approximate one, and then a ranked source beats another."""
        if len(by_source) == 1:
            return next(iter(by_source.values()))
        record: dict[str, Any] = {}
        for name in ("month", *_FIELDS):
            ranked = [
                ((_SURENESS[said[name][1]], knowledge.declarations.priority(source)), source, said[name])
                for source, said in by_source.items()
                if name in said
            ]
            best = [each for each in ranked if each[0] == min(each[0] for each in ranked)]
            if len({each[2][0] for each in best}) > 1:
                raise AmbiguousError(
                    f"{best[0][1]} and {best[1][1]} disagree on the {name} of {usual_symbol(self.root, self.month)}. "
                    f"Rank them: `pit declare --source {best[0][1]} --priority 1`."
                )
            if best:
                record[name] = best[0][2]
        return record


def _stated(said: Said) -> Iterator[tuple[str, tuple[Any, str | None, Said]]]:
    for name in ("month", *_FIELDS):
        value, status = getattr(said.row, name), getattr(said.row, f"{name}_status", None)
        if value is not None or status is not None:
            yield name, (value, status, said)


def roots_in_use(knowledge: Knowledge) -> dict[str, int]:
    """Those that have contracts or rolls, with their ids."""

    def build() -> dict[str, int]:
        in_use = held(knowledge, CONTRACTS) | held(knowledge, ROLLS)
        return {name: number for name, number in knowledge.identity.names.ids[ROOT].items() if in_use[number]}

    return knowledge.kept("roots in use", build)


def root_detail(viewpoint: Viewpoint, root: int, name: str) -> Any:
    """What a root's first-ranked sources agree on."""
    knowledge = viewpoint.knowledge
    versions = knowledge.kept(
        ("root", root),
        lambda: history.versions(knowledge, ROOTS, history.delivered(knowledge, ROOTS, np.array([root]))),
    )
    rows = revision_rows(knowledge.snapshot, ROOTS, history.standing(versions, viewpoint.cutoff)["revision"])
    ranked = [(knowledge.declarations.priority(row.source), value) for row in rows if (value := getattr(row, name))]
    best = {value for rank, value in ranked if rank == min(ranked)[0]}
    return best.pop() if len(best) == 1 else None


@dataclass(frozen=True, repr=False)
class ContractsQuery(RecordsQuery):
    """`between` and `on` go by the delivery month."""

    _approximate: bool = False

    def approximate(self) -> Self:
        """Show approximate dates too. Otherwise they are blank, and only their status says that there is one."""
        return replace(self, _approximate=True)

    def listings(self) -> list[Listing]:
        """By root and month."""
        rows = self._narrowed(self.versions())
        rows = where(rows, rows["changed"])
        stands_in = is_history(rows) & (rows["lag"] != NEVER_ASSUMED)
        since = np.where(stands_in, np.minimum(rows["known"], listed_from(rows)), rows["known"])
        rows = self._ordered(take(rows | {"since": since}, np.lexsort((rows["known"], rows["time"], rows["owner"]))))
        ledger = revision_rows(self._viewpoint.knowledge.snapshot, self._kind, rows["revision"])
        said = list(map(Said, ledger, *(rows[name].tolist() for name in ("known", "since", "withdrawn"))))
        starts = firsts(rows["owner"], rows["time"]).nonzero()[0].tolist()
        parts = map(slice, starts, [*starts[1:], None])
        return [Listing(said[part.start].row.root, said[part.start].row.month, said[part]) for part in parts]

    def to_arrow(self) -> pa.Table:
        """A row for each contract. A specification that it lacks is its root's."""
        viewpoint, cutoff = self._viewpoint, self._viewpoint.cutoff
        found = [(each, record) for each in self.listings() if (record := each.record(viewpoint.knowledge, cutoff))]
        columns = {
            "symbol": results.texts([traded_as(viewpoint, each)[0] for each, _ in found]),
            "root": results.texts([each.root for each, _ in found]),
            "month": results.dates([each.month for each, _ in found]),
        }
        roots = dict(zip(self._chosen.labels.tolist(), self._chosen.instruments.tolist(), strict=True))
        for name in _FIELDS:
            stated = [record.get(name, (None, None)) for _, record in found]
            values = [None if each[1] == "approximate" and not self._approximate else each[0] for each in stated]
            if name in SPECIFICATION and None in values:
                usual = {root: root_detail(viewpoint, number, name) for root, number in roots.items()}
                values = [
                    usual[each.root] if value is None else value for value, (each, _) in zip(values, found, strict=True)
                ]
            columns[name] = results.typed(_FORMS[name], values)
            if name in DATES:
                columns[f"{name}_status"] = results.texts([each[1] or "unknown" for each in stated])
        known = np.array([max(each[2].known for each in record.values()) for _, record in found], np.int64)
        columns |= {"known_at": results.moments(known), "assumed": results.flags(known > cutoff)}
        return results.to_table(columns, viewpoint.ref)

    def _narrowed(self, rows: Columns) -> Columns:
        first = self._first if self._first == times.DAWN else times.month_of(self._first)
        return RecordsQuery._narrowed(replace(self, _first=first), rows)


def traded_as(viewpoint: Viewpoint, listing: Listing) -> tuple[str, int]:
    """The first of a contract's spellings that the store has data of, and its instrument; else the first, and 0."""
    symbols = listing.symbols(viewpoint.cutoff)
    for symbol in symbols:
        if instrument := viewpoint.knowledge.lookup.holder(symbol, min(listing.month, viewpoint.cutoff)):
            return symbol, instrument
    return symbols[0], 0
