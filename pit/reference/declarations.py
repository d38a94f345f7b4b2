"""What curators have said of deliveries, sources and datasets, and what they named. The last word holds."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from numbers import Integral
from typing import Any, Literal

from pit import times
from pit.errors import InputError, some
from pit.ledger import revisions
from pit.ledger.commits import Writer
from pit.ledger.kinds import Fact, Kind
from pit.ledger.mirror import Snapshot
from pit.results import above_zero

ALL = 1 << 40  # as a count
BASES = ("raw", "split", "total")


class Declaration(Fact):
    about: Literal[
        "delivery", "source", "dataset", "tag", "calendar", "continuous", "splice", "library", "subscription"
    ]
    subject: str
    name: str
    value: str | None  # None takes it back


KIND = Kind("declarations", "declaration", Declaration, key=("about", "subject", "name"), subject="subject", small=True)


def one_of(*allowed: Any) -> Callable[[Any, str], Any]:
    def check(value: Any, name: str) -> Any:
        for choice in allowed:
            if isinstance(value, type(choice)) and value == choice:
                return choice
        raise InputError(f"{name}={value!r} is not understood. Use one of {some(map(repr, allowed))}.")

    return check


flag = one_of(True, False)


def text(value: Any, name: str) -> str:
    if not isinstance(value, str) or not value.strip() or not value.isprintable() or len(value) > 200:
        raise InputError(f"{name}={value!r:.80} is not a name. Give one line of text, of at most 200 characters.")
    return value.strip()


def positive(count: Any, name: str) -> int:
    return min(above_zero(count, name), ALL)


def _priority(value: Any, name: str) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or not 0 <= int(value) <= ALL:
        raise InputError(f"{name}={value!r} is not a rank. Give a whole number: the lowest is the first choice.")
    return int(value)


CHECKS: dict[str, Callable[[Any, str], Any]] = {
    "basis": one_of(*BASES),
    "backfill": flag,
    "lag": times.duration,
    "zone": lambda value, _: times.zone_named(value).key,
    "calendar": text,
    "currency": text,
    "symbols_on": one_of("known_at", "row"),
    "priority": _priority,
}
_TIMES = ("known_at", "basis_date")
_READERS: dict[str, Callable[[str], Any]] = dict.fromkeys((*_TIMES, "lag", "priority", "commit"), int)
_READERS["backfill"] = "True".__eq__


def checked(terms: Mapping[str, Any], zone: str | None = None) -> dict[str, Any]:
    """The terms that were given, as the ledger keeps them. `zone` is the source's, for times that have none."""
    given = {name: value for name, value in terms.items() if value is not None}
    result = {name: CHECKS[name](value, name) for name, value in given.items() if name not in _TIMES}
    return result | {name: times.past(given[name], name, result.get("zone", zone)) for name in _TIMES if name in given}


@dataclass(frozen=True)
class Declarations:
    version: int  # how many there are, tags apart
    of_deliveries: int  # how many are of deliveries or of their sources
    count: int
    said: dict[tuple[str, str], dict[str, Any]]
    commits: dict[tuple[str, str, str], int]
    ids: dict[tuple[str, str, str], int]

    def of(self, about: str, subject: object) -> dict[str, Any]:
        return self.said.get((about, str(subject)), {})

    def tags(self) -> dict[str, int]:
        return {subject: terms["commit"] for (about, subject), terms in self.said.items() if about == "tag"}

    @cached_property
    def datasets(self) -> list[tuple[list[Any], dict[str, Any]]]:
        """Each term, with its source, interval and instrument, in the order in which they were last said."""
        keys = sorted((key for key in self.ids if key[0] == "dataset"), key=self.ids.__getitem__)
        return [(json.loads(subject), {name: self.said[about, subject][name]}) for about, subject, name in keys]

    @cached_property
    def continuous(self) -> dict[str, str]:
        return {subject: terms["rules"] for (about, subject), terms in self.said.items() if about == "continuous"}

    @cached_property
    def splices(self) -> dict[str, str]:
        return {subject: terms["rules"] for (about, subject), terms in self.said.items() if about == "splice"}

    def priority(self, source: str) -> float:
        return float(self.of("source", source).get("priority", "inf"))


def read_declarations(snapshot: Snapshot) -> Declarations:
    count = snapshot.count(KIND.table)

    def build(earlier: Declarations | None) -> Declarations:
        """What is said for the first time, as a tag always is, is added to the rest."""
        rows = [] if earlier is None else snapshot.rows(KIND.table, earlier.count)
        if earlier is None or not rows or any(row.revision > 1 for row in rows):
            earlier, rows = Declarations(0, 0, 0, {}, {}, {}), snapshot.rows(KIND.table)
        said, last = earlier.said.copy(), {(row.about, row.subject, row.name): row for row in rows}
        for row in last.values():
            if row.value is not None:
                value = _READERS.get(row.name, str)(row.value)
                said[row.about, row.subject] = said.get((row.about, row.subject), {}) | {row.name: value}
        return Declarations(
            earlier.version + sum(row.about != "tag" for row in rows),
            earlier.of_deliveries + sum(row.about in ("delivery", "source") for row in rows),
            count,
            said,
            earlier.commits | {key: row.commit for key, row in last.items()},
            earlier.ids | {key: row.id for key, row in last.items()},
        )

    return snapshot.mirror.derived("declarations", count, build)


def declare(writer: Writer, about: str, subject: object, terms: Mapping[str, Any]) -> None:
    rows = [{"about": about, "subject": str(subject), "name": name, "value": _written(terms[name])} for name in terms]
    facts = KIND.facts(rows, lambda _: about)
    revisions.append(writer, KIND, facts, [writer.now()] * len(facts), None)


def _written(value: Any) -> str | None:
    return None if value is None else str(value)


def shown(name: str, value: str | None) -> str | None:
    """A stored value as a person would have written it."""
    if value is None or name not in (*_TIMES, "lag"):
        return value
    return str(timedelta(microseconds=int(value))) if name == "lag" else times.show(int(value))
