"""What asking each vendor consists of."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from pit.errors import InputError, PitError
from pit.fetch import lists, records
from pit.fetch.prices import fetch_bars
from pit.fetch.running import Run
from pit.fetch.subscriptions import Subscription
from pit.fetch.targets import Target
from pit.loaders.vendors import client_class
from pit.reference import pins
from pit.reference.deliveries import FeedName

if TYPE_CHECKING:
    from pit.loaders.vendors.client import BarsClient

FRED = "fred"
Fetch = Callable[[Run, Any, Sequence[Target]], None]


def bars_client(vendor: str) -> "type[BarsClient]":
    found: Any = client_class(vendor)
    if vendor == FRED:
        raise InputError("fred has no bars, universes or intervals: each series comes whole. Give the series alone.")
    return found  # type: ignore[no-any-return]


def connected(run: Run, vendor: str) -> Any:
    """Its client, which has read its address and its keys, and has asked nothing yet."""
    return client_class(vendor)(run.settings(vendor))


def fetch_targets(run: Run, client: Any, targets: Sequence[Target], prices: bool = True, terms: bool = True) -> None:
    if client.name == "ig" and terms:  # first, since they cost none of the allowance
        records.fetch_markets(run, client, [each.spelled for each in targets if each.is_followed])
    answered = fetch_bars(run, client, targets) if prices else []
    if client.name == "binance":
        records.describe_pairs(run, client, [each.spelled for each in answered])


def refresh_subscribed(run: Run, subscriptions: Iterable[Subscription]) -> None:
    for each in (each for each in subscriptions if each.of == "list"):
        try:
            lists.refresh(run, each.origin)
        except InputError as error:  # a variable in its address is not set
            run.pass_over(run.keeper(each.origin.feed, each.name), str(error))


def fetch_subscribed(
    run: Run, vendor: str, subscriptions: list[Subscription], fetch: Fetch = fetch_targets, kind: str | None = None
) -> None:
    """The vendor's share of them. A missing key, or a universe that has no list yet, fails only what depends on it.

    `kind` is what `fetch` asks for, if not the subscriptions' bars.
    """
    subscriptions = [each for each in subscriptions if each.source == vendor and each.of != "list"]
    if not subscriptions:
        return
    try:
        client = connected(run, vendor)
    except InputError as error:
        for each in subscriptions:
            _pass_over(run, each, kind, error)
        return
    with client:
        if vendor == FRED:
            records.fetch_rates(run, client, [each.name for each in subscriptions])
            return
        viewpoint, targets = pins.at_commit(run.ledger), []
        for each in subscriptions:
            try:
                targets += each.wanted.targets(type(client), [each.name], viewpoint, each.since)
            except PitError as error:
                _pass_over(run, each, kind, error)
        fetch(run, client, targets)


def _pass_over(run: Run, subscription: Subscription, kind: str | None, error: PitError) -> None:
    interval = "" if kind else subscription.interval or ""
    feed = FeedName(kind or ("bars" if interval else "rates"), subscription.source, interval)
    run.pass_over(run.keeper(feed, subscription.name), str(error))
