"""Futures contracts as the checks see them: each with its record, its neighbour and the rolls out of it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pit.arrays import mix
from pit.bars.context import Context
from pit.errors import AmbiguousError, NotFoundError
from pit.futures.rules import Rules
from pit.futures.schedule import Tenure, schedule
from pit.ledger.hashing import short_hash
from pit.reference import observations
from pit.reference.contract_query import ContractsQuery, Listing, root_detail, roots_in_use, traded_as
from pit.reference.contracts import CONTRACTS, ROLLS, ROOTS, SPECIFICATION
from pit.reference.records_query import held, subjects
from pit.reference.viewpoint import Viewpoint

_RULES = ("given", "volume", "calendar")  # the first that can be worked out stands for a root with no defined series
_CONTINUOUS = re.compile(r"[/@]?(?P<root>\w+?)(?P<suffix>[._ ]?[cvn]\.?[01]|[._ ]?1!?|=F|\.F|#)?")


@dataclass(frozen=True)
class Contract:
    instrument: int
    symbol: str
    root: str
    month: int
    record: dict[str, tuple[Any, str | None]]  # each field that was stated, and its status
    of_root: dict[str, Any]
    conflict: str | None  # why its sources cannot be reconciled

    def date(self, name: str, status: str | None = None) -> int | None:
        value, its_status = self.record.get(name, (None, None))
        return value if status in (None, its_status) else None

    @property
    def last_day(self) -> int | None:
        return self.date("last_trade") or self.date("expiry")

    @property
    def tick_size(self) -> float | None:
        tick: float | None = self.record.get("tick_size", (self.of_root["tick_size"],))[0]
        return tick


class Roll(NamedTuple):
    day: int  # the first on which the next contract is held
    symbol: str  # of that one
    instrument: int
    rule: str


class Chains:
    def __init__(self, viewpoint: Viewpoint) -> None:
        self._viewpoint, self._knowledge = viewpoint, viewpoint.knowledge
        self.roots = roots_in_use(self._knowledge)
        self.tenures, self.fingerprint = cache(self._tenures), cache(self._fingerprint)
        self.of_root, self._rolls = cache(self._of_root), cache(self._rolls_of)

    @cached_property
    def contracts(self) -> dict[int, Contract]:
        """Those that the store has data of, by instrument, and in order of root and month."""
        if not self.roots:
            return {}
        listings = ContractsQuery(self._viewpoint, CONTRACTS, subjects(self._viewpoint, CONTRACTS, None)).listings()
        details = cache(
            lambda root: {
                name: root_detail(self._viewpoint, self.roots[root], name) for name in (*SPECIFICATION, "months")
            }
        )
        found: dict[int, Contract] = {}
        for listing in listings:
            symbol, instrument = traded_as(self._viewpoint, listing)
            record, conflict = self._record(listing) if instrument else (None, None)
            # A symbol that two listings claim is judged by the one that a source has spelled out.
            if record is not None and (instrument not in found or len(record) > len(found[instrument].record)):
                root = listing.root
                found[instrument] = Contract(instrument, symbol, root, listing.month, record, details(root), conflict)
        return found

    def _record(self, listing: Listing) -> tuple[dict[str, Any] | None, str | None]:
        try:
            record = listing.record(self._knowledge, self._viewpoint.cutoff)
        except AmbiguousError as error:
            return {}, str(error)
        stated = {name: said[:2] for name, said in (record or {}).items() if said[0] is not None}
        return stated or None, None

    def _of_root(self, root: str) -> list[Contract]:
        return sorted((each for each in self.contracts.values() if each.root == root), key=lambda each: each.month)

    def following(self, instrument: int) -> Contract | None:
        contract = self.contracts[instrument]
        return next((each for each in self.of_root(contract.root) if each.month > contract.month), None)

    def _tenures(self, rules: Rules) -> list[Tenure]:
        with suppress(NotFoundError, AmbiguousError):
            if rules.roll != "given" or held(self._knowledge, ROLLS)[self.roots[rules.root]]:
                return schedule(self._viewpoint, self.roots[rules.root], rules)
        return []

    def _defined(self, root: str) -> list[Rules]:
        every = map(Rules.model_validate_json, self._knowledge.declarations.continuous.values())
        return [rules for rules in every if rules.root == root]

    def _rolls_of(self, root: str) -> dict[int, list[Roll]]:
        usual = (Rules.of({"root": root, "roll": rule}) for rule in _RULES)
        found: dict[int, list[Roll]] = {}
        for rules in self._defined(root) or [next(filter(self.tenures, usual), Rules.of({"root": root}))]:
            for old, new in pairwise(self.tenures(rules)):
                roll = Roll(new.start, *new.front, rules.roll)
                if roll.day <= self._viewpoint.cutoff and roll not in found.setdefault(old.front.instrument, []):
                    found[old.front.instrument].append(roll)
        return found

    def rolls_out_of(self, instrument: int) -> list[Roll]:
        return self._rolls(self.contracts[instrument].root).get(instrument, [])

    def root_of(self, symbol: str, declared: str | None, is_future: bool) -> tuple[str, str] | None:
        """Of a vendor's continuous series, such as CL1, ESc1 or ES=F, with its rule. A bare CL may be a share."""
        found = _CONTINUOUS.fullmatch(symbol)
        root = symbol if symbol in self.roots or found is None else found["root"]
        if root not in self.roots or not (declared or is_future or root != symbol):
            return None
        rule = declared or "given"
        return (root, rule) if rule not in ("unknown", "n/a") and self.held(root, rule) else None

    def held(self, root: str, rule: str) -> list[Tenure]:
        """By a defined series' rules, if one rolls that way."""
        defined = [rules for rules in self._defined(root) if rules.roll == rule]
        return self.tenures(defined[0] if defined else Rules.of({"root": root, "roll": rule}))

    def _fingerprint(self, root: str) -> int:
        knowledge, members = self._knowledge, np.array([each.instrument for each in self.of_root(root)], np.int64)
        parts = [
            feed["fingerprint"][[self.roots[root]]]
            for kind in (ROOTS, CONTRACTS, ROLLS)
            for feed in knowledge.feeds(kind.name)
        ]
        parts += [
            feed["fingerprint"][members] for kind in ("bars", observations.KIND.name) for feed in knowledge.feeds(kind)
        ]
        logs = (Context(knowledge, feed).operations for feed in knowledge.feeds("bars"))
        parts += [log.fingerprints[members] for log in logs if log is not None]
        hashes = np.concatenate(parts)
        return short_hash(
            int(mix(hashes[hashes != 0]).sum()), *(rules.model_dump_json() for rules in self._defined(root))
        )
