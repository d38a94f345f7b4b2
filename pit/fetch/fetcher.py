"""`store.fetch`."""

import os
from dataclasses import replace
from typing import Any, Unpack, cast

import pandas as pd

from pit.errors import InputError, NotFoundError, refuse_unknown, some
from pit.fetch import lists, records, subscriptions, vendors
from pit.fetch.lists import Origin
from pit.fetch.report import Report
from pit.fetch.running import Conduct, Run
from pit.fetch.subscriptions import Subscription
from pit.fetch.targets import Choice, Symbols, Wanted, end_of, listed
from pit.ledger.commits import Ledger
from pit.load.loader import Loader
from pit.loaders.vendors import NAMES, client_class
from pit.reference import pins
from pit.reference.declarations import flag
from pit.times import When, interval_name


class BarsOptions(Choice, Conduct, total=False):
    end: When | None  # inclusive
    full: bool  # ask again for what the store has


class Fetcher:
    """Each reply is committed as it comes. A refusal is recorded, and reported; it does not stop the others."""

    def __init__(self, ledger: Ledger, load: Loader) -> None:
        self._ledger, self._load = ledger, load

    def yahoo(self, symbols: Symbols = None, **options: Unpack[BarsOptions]) -> Report:
        """Bars, dividends and splits."""
        return self._bars("yahoo", symbols, options)

    def binance(self, symbols: Symbols = None, **options: Unpack[BarsOptions]) -> Report:
        """Spot pairs' klines."""
        return self._bars("binance", symbols, options)

    def ig(
        self, epics: Symbols = None, *, prices: bool = True, terms: bool = True, **options: Unpack[BarsOptions]
    ) -> Report:
        """Dealing terms, and bid and ask bars. Needs IG_API_KEY, IG_USERNAME and IG_PASSWORD."""
        return self._bars("ig", epics, options, prices=flag(prices, "prices"), terms=flag(terms, "terms"))

    def fred(self, series: Symbols, *, full: bool = False, **conduct: Unpack[Conduct]) -> Report:
        """Every vintage. Needs FRED_API_KEY."""
        names = listed(series)
        run = Run(self._ledger, self._load, conduct)
        with vendors.connected(run, vendors.FRED) as client:
            records.fetch_rates(run, client, names, flag(full, "full"))
        return run.report()

    def universe(
        self,
        name: str,
        origin: str | os.PathLike[str] | None = None,
        *,
        source: str | None = None,
        accept: bool = False,
        subscribe: bool = False,
        **conduct: Unpack[Conduct],
    ) -> Report:
        """Its list, from a web address, a file or "binance"; by default, from where it is subscribed.

        The guard refuses a list that is empty or changes too much, unless `accept` is set.
        """
        run = Run(self._ledger, self._load, conduct)
        accept = flag(accept, "accept")
        origins = self._subscribed_origins(name, source) if origin is None else [Origin.of(name, origin, source)]
        if flag(subscribe, "subscribe"):
            subscriptions.add(self._ledger, map(Subscription.to_list, origins))
        for each in origins:
            lists.refresh(run, each, accept)
        return run.report()

    def all(self, vendor: str | None = None, **conduct: Unpack[Conduct]) -> Report:
        """Whatever is subscribed, or one vendor's share. Lists come first, so that a joiner is fetched the same day."""
        if vendor is None and isinstance(conduct.get("url"), str):
            raise InputError(
                "url= would send every vendor's keys to one address. Give one for each: url={'fred': ...}."
            )
        if vendor is not None:
            client_class(vendor)  # which refuses an unknown one
        run = Run(self._ledger, self._load, conduct)
        every = subscriptions.at_head(self._ledger)
        chosen = [each for each in every if vendor in (None, each.source)]
        universes = {each.name for each in chosen if each.of == "universe"}
        vendors.refresh_subscribed(run, (each for each in every if each in chosen or each.name in universes))
        for name in NAMES:
            vendors.fetch_subscribed(run, name, chosen)
        return run.report()

    def subscribe(self, vendor: str, symbols: Symbols = None, **choice: Unpack[Choice]) -> int:
        """Have `all` fetch these, or whoever is in a universe. Returns how many subscriptions are new or changed."""
        refuse_unknown("argument", choice, Choice.__annotations__, "docs/fetching.md")
        names = listed(symbols, choice.get("universe"))
        if vendor == vendors.FRED and not any(choice.values()):
            wanted = [Subscription(vendor, "symbol", client_class(vendor).spelled(name), None, {}) for name in names]
            return subscriptions.add(self._ledger, wanted)
        bars = Wanted.of(vendors.bars_client(vendor), choice)
        return subscriptions.add(self._ledger, [Subscription.to_bars(vendor, name, bars) for name in names or [""]])

    def unsubscribe(
        self, source: str, symbols: Symbols = None, *, universe: str | None = None, interval: str | None = None
    ) -> int:
        """From a source's symbols, or from all that it gives of a universe: prices or list. Returns how many ended."""
        names = {name.upper(): name for name in listed(symbols, universe) or [str(universe)]}
        with self._ledger.write() as writer:
            ended = [
                each
                for each in subscriptions.read(writer.snapshot())
                if (each.source, each.of == "symbol") == (source, universe is None) and each.name.upper() in names
                if interval is None or each.interval == interval_name(interval)
            ]
            if unknown := [names[name] for name in names.keys() - {each.name.upper() for each in ended}]:
                raise NotFoundError(f"{source} has no subscription to {some(unknown)}. See `pit fetch subscriptions`.")
            subscriptions.remove(self._ledger, ended)
        return len(ended)

    def subscriptions(self) -> pd.DataFrame:
        """A row for each."""
        return subscriptions.listing(subscriptions.at_head(self._ledger))

    def _subscribed_origins(self, universe: str, source: str | None) -> list[Origin]:
        every = subscriptions.at_head(self._ledger)
        found = [
            each for each in every if each.of == "list" and each.name == universe and source in (None, each.source)
        ]
        if not found:
            raise NotFoundError(
                f"The list of {universe!r} has no subscription. Give a web address, a file or 'binance'."
            )
        return [each.origin for each in found]

    def _bars(self, vendor: str, symbols: Symbols, options: BarsOptions, **parts: bool) -> Report:
        refuse_unknown("argument", options, BarsOptions.__annotations__, "docs/fetching.md")
        rest: dict[str, Any] = dict(options)
        choice = cast(Choice, {name: rest.pop(name) for name in Choice.__annotations__ if name in rest})
        wanted = Wanted.of(vendors.bars_client(vendor), choice)
        names = listed(symbols, choice.get("universe"))
        end = end_of(rest.pop("end", None), wanted.start)
        full = flag(rest.pop("full", False), "full")
        run = Run(self._ledger, self._load, cast(Conduct, rest))
        with vendors.connected(run, vendor) as client:
            targets = wanted.targets(type(client), names, pins.at_commit(self._ledger))
            vendors.fetch_targets(run, client, [replace(each, end=end, full=full) for each in targets], **parts)
        return run.report()
