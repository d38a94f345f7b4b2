"""What `fetch.all` fetches. Subscriptions are declarations, so the ledger has their history."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from datetime import timedelta
from typing import Any, Literal

import pandas as pd

from pit import results, times
from pit.fetch.lists import Origin
from pit.fetch.targets import Wanted
from pit.ledger.commits import Ledger
from pit.ledger.mirror import Snapshot
from pit.loaders.vendors.secrets import refuse_credentials
from pit.reference import declarations

_ABOUT, _TERMS, _SINCE = "subscription", "terms", "since"


@dataclass(frozen=True)
class Subscription:
    source: str
    of: Literal["symbol", "universe", "list"]  # a universe's prices, or its list of members
    name: str
    interval: str | None
    terms: dict[str, Any]
    since: int = 0

    @classmethod
    def to_bars(cls, vendor: str, symbol: str | None, wanted: Wanted) -> "Subscription":
        terms = {name: value for name, value in asdict(wanted).items() if value is not None}
        interval, universe = terms.pop("interval"), terms.pop("universe", None)
        return cls(vendor, "symbol" if symbol else "universe", symbol or universe, interval, terms)

    @classmethod
    def to_list(cls, origin: Origin) -> "Subscription":
        if origin.is_on_the_web:
            refuse_credentials(origin.place)
        return cls(origin.source, "list", origin.universe, None, {"origin": origin.place})

    @property
    def subject(self) -> str:
        return json.dumps([self.source, self.of, self.name, self.interval])

    @property
    def wanted(self) -> Wanted:
        return Wanted(str(self.interval), universe=self.name if self.of == "universe" else None, **self.terms)

    @property
    def origin(self) -> Origin:
        return Origin(self.name, self.source, self.terms["origin"])


def read(snapshot: Snapshot) -> list[Subscription]:
    said = declarations.read_declarations(snapshot).said
    return [
        Subscription(*json.loads(subject), terms=json.loads(terms[_TERMS]), since=int(terms[_SINCE]))  # type: ignore[misc]
        for (about, subject), terms in sorted(said.items())
        if about == _ABOUT
    ]


def at_head(ledger: Ledger) -> list[Subscription]:
    return read(Snapshot(ledger.mirror, ledger.head().number))


def add(ledger: Ledger, subscriptions: Iterable[Subscription]) -> int:
    """Returns how many were new, or changed."""
    with ledger.write() as writer:
        held = {each.subject: each for each in read(writer.snapshot())}
        changed = [each for each in subscriptions if each.subject not in held or held[each.subject].terms != each.terms]
        for each in changed:
            since = held[each.subject].since if each.subject in held else times.now()
            declarations.declare(writer, _ABOUT, each.subject, {_TERMS: json.dumps(each.terms), _SINCE: since})
            writer.notes.append(f"Subscribe to {each.source}")
    return len(changed)


def remove(ledger: Ledger, subscriptions: Iterable[Subscription]) -> None:
    with ledger.write() as writer:
        for each in subscriptions:
            declarations.declare(writer, _ABOUT, each.subject, {_TERMS: None, _SINCE: None})
            writer.notes.append(f"Unsubscribe from {each.source}")


def listing(subscriptions: list[Subscription]) -> pd.DataFrame:
    def shown(name: str, value: Any) -> str:
        return str(timedelta(microseconds=value) if name in ("overlap", "linger") else value)

    named = [each.name for each in fields(Subscription)[:4]]
    columns = {name: results.texts([getattr(each, name) for each in subscriptions]) for name in named}
    others = [
        ", ".join(f"{name}={shown(name, value)}" for name, value in each.terms.items() if name != "start") or None
        for each in subscriptions
    ]
    columns["start"] = results.moments(each.terms.get("start") for each in subscriptions)
    columns |= {"terms": results.texts(others), "since": results.moments(each.since for each in subscriptions)}
    return results.to_frame(results.to_table(columns))
