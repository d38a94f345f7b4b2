"""Asking again for the stretches that a series lacks. Its replies are labelled, so that each is asked for once."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from pit import times
from pit.errors import InputError
from pit.fetch import vendors
from pit.fetch.held import holdings
from pit.fetch.keeper import Keeper
from pit.fetch.notes import Label
from pit.fetch.running import Job, Run
from pit.fetch.windows import joined
from pit.loaders.vendors import NAMES
from pit.loaders.vendors.replies import Window
from pit.reference.deliveries import Delivery, FeedName
from pit.reference.knowledge import Knowledge

if TYPE_CHECKING:
    from pit.loaders.vendors.client import BarsClient

SOURCES = tuple(name for name in NAMES if name != vendors.FRED)


def answered(knowledge: Knowledge, feed: FeedName, symbols: Iterable[str], settle: int) -> dict[str, list[Window]]:
    """The gaps that the vendor has answered for. What it says of the last while before a reply may yet change."""
    return {
        symbol: [
            Window(label.window.first, min(label.window.last, delivery.known_at - settle))
            for delivery, label, _ in held.answers
        ]
        for symbol, held in holdings(knowledge, feed, symbols, _is_for_a_gap).items()
    }


def fetch_again(run: Run, feed: FeedName, gaps: Mapping[str, list[Window]]) -> None:
    keepers = {symbol: run.keeper(feed, symbol) for symbol in gaps}
    try:
        client = vendors.connected(run, feed.source)
    except InputError as error:  # a key is not set
        for keeper in keepers.values():
            run.pass_over(keeper, str(error))
        return
    with client:
        run.do([Job(keeper, partial(_fetch, client, keeper, gaps[name]), [name]) for name, keeper in keepers.items()])


def _fetch(client: "BarsClient", keeper: Keeper, gaps: list[Window]) -> None:
    spelled, interval = client.spelled(keeper.name), keeper.feed.feed
    earliest = times.now() - client.reach(times.interval_length(interval)).back
    # Nothing between two gaps is asked for: the vendor's bars would revise those that were captured.
    for gap in joined([Window(max(first, earliest), last) for first, last in gaps if last > earliest], 0):
        for page in client.bars(spelled, interval, gap):
            name = Label(page.window, gap.first, gap=True).name(spelled)
            keeper.count(keeper.keep(page.reply, name, spelled, empty=page.empty))


def _is_for_a_gap(delivery: Delivery) -> bool:
    return (label := Label.of(delivery.row.name)) is not None and label.gap
