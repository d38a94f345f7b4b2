"""Asking for futures contracts. Several deliveries and sources may each give a part of one contract's record."""

import shlex
from bisect import bisect_right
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
_SURENESS = {"exchange": 0, None: 0, "approximate": 1, "unknown": 2}


class Said(NamedTuple):
    """One revision of a contract."""

    row: Any
    known: int
    since: int  # before `known`, it only fills what is empty
    withdrawn: bool


class Stated(NamedTuple):
    """One field of a contract."""

    value: Any
    status: str | None
    by: Said


Fields = dict[str, Stated]


class Listing(NamedTuple):
    """All that was ever said of one contract, in the order in which it became known."""

    root: str
    month: int
    said: list[Said]

    def symbols(self, cutoff: int) -> list[str]:
        spelled = [each.row.symbol for each in reversed(self.said) if each.since <= cutoff and each.row.symbol]
        return list(dict.fromkeys([*spelled, usual_symbol(self.root, self.month)]))

    def record(self, knowledge: Knowledge, cutoff: int) -> Fields | None:
        """The fields that were stated; None if the contract is not known at the cut-off."""
        by_source: dict[str, Fields] = {}
        gone, split = set(), bisect_right(self.said, cutoff, key=lambda each: each.known)
        for each in self.said[:split]:
            if each.withdrawn:
                gone.add(each.row.source)
                by_source.pop(each.row.source, None)
            else:
                by_source.setdefault(each.row.source, {}).update(_stated(each))
        record = self._agreed(knowledge, by_source) if by_source else None
        assumed: dict[str, Fields] = {}
        for each in self.said[split:]:
            if each.since <= cutoff and not each.withdrawn and each.row.source not in gone:
                assumed[each.row.source] = _stated(each) | assumed.get(each.row.source, {})
        return self._agreed(knowledge, assumed) | (record or {}) if assumed else record

    def _agreed(self, knowledge: Knowledge, by_source: dict[str, Fields]) -> Fields:
        """The exchange's date beats an approximate one, and then a ranked source beats another."""
        if len(by_source) == 1:
            return next(iter(by_source.values()))

        def rank(stated: Stated) -> tuple[int, float]:
            return _SURENESS[stated.status], knowledge.declarations.priority(stated.by.row.source)

        record = {}
        for name in ("month", *_FIELDS):
            if not (rivals := [fields[name] for fields in by_source.values() if name in fields]):
                continue
            record[name] = best = min(rivals, key=rank)
            for other in rivals:
                if rank(other) == rank(best) and other.value != best.value:
                    one, another = best.by.row.source, other.by.row.source
                    raise AmbiguousError(
                        f"{one} and {another} disagree on the {name} of {usual_symbol(self.root, self.month)}. "
                        f"Rank them: `pit declare --source {shlex.quote(one)} --priority 1`."
                    )
        return record


def _stated(said: Said) -> Fields:
    fields = {}
    for name in ("month", *_FIELDS):
        value, status = getattr(said.row, name), getattr(said.row, f"{name}_status", None)
        if value is not None or status is not None:
            fields[name] = Stated(value, status, said)
    return fields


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
            statuses = [record[name].status if name in record else None for _, record in found]
            hidden = [status == "approximate" and not self._approximate for status in statuses]
            values = [
                None if is_hidden or name not in record else record[name].value
                for (_, record), is_hidden in zip(found, hidden, strict=True)
            ]
            if name in SPECIFICATION and None in values:
                usual = {root: root_detail(viewpoint, number, name) for root, number in roots.items()}
                values = [
                    usual[each.root] if value is None else value for value, (each, _) in zip(values, found, strict=True)
                ]
            columns[name] = results.typed(CONTRACTS.forms[name][0], values)
            if name in DATES:
                columns[f"{name}_status"] = results.texts([status or "unknown" for status in statuses])
        known = np.array([max(each.by.known for each in record.values()) for _, record in found], np.int64)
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
