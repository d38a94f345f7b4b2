"""Fetching reference data: FRED's vintages, Binance's pairs, and IG's markets."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from pit import times
from pit.errors import some
from pit.fetch.held import Held, holdings, is_repeat, present
from pit.fetch.keeper import Keeper
from pit.fetch.notes import Label
from pit.fetch.running import Job, Run
from pit.fetch.windows import holes
from pit.loaders.vendors.replies import Window
from pit.parallel import batched
from pit.reference.deliveries import FeedName
from pit.reference.knowledge import Knowledge
from pit.times import DAY, FOREVER

if TYPE_CHECKING:
    from pit.loaders.vendors.binance import Binance
    from pit.loaders.vendors.fred import Fred
    from pit.loaders.vendors.ig import Ig

_VINTAGE_OVERLAP = 7 * DAY
_PAIRS_AT_ONCE = 100


def fetch_rates(run: Run, client: "Fred", series: Sequence[str], full: bool = False) -> None:
    def fetch(keeper: Keeper, held: Held) -> None:
        answered = [] if full else [each.label.window for each in held.answers if each.fetched]
        since = max(holes(Window(client.earliest, FOREVER), answered)[0].first - _VINTAGE_OVERLAP, client.earliest)
        numbers = [each.delivery for each in held.answers[-1:]] + held.parts
        latest = [knowledge.deliveries[number] for number in numbers]
        for page in client.vintages(keeper.name, since):
            if not (full or held.refusal) and any(is_repeat(each, page.reply) for each in latest):
                keeper.count_repeat()
                continue
            name = Label(page.window, client.earliest, page.window.first == page.window.last).name(keeper.name)
            keeper.count(keeper.keep(page.reply, name, keeper.name, empty=page.empty))

    knowledge = present(run.ledger)
    _fetch_each(run, knowledge, FeedName("rates", client.name, ""), map(client.spelled, series), fetch)


def fetch_markets(run: Run, client: "Ig", epics: Sequence[str]) -> None:
    """Their dealing terms; and the first time, what they are."""

    def fetch(keeper: Keeper, held: Held) -> None:
        reply, epic = client.market(keeper.name), keeper.name
        if held.repeats(reply):
            keeper.count_repeat()
            return
        with run.ledger.write(keeper.note):
            if epic in unknown:
                keeper.keep(reply, f"{epic} market.json", None, kind="instruments")
            receipt = keeper.keep(reply, f"{epic} market.json", epic)
        keeper.count(receipt)

    knowledge = present(run.ledger)
    unknown = set(_undescribed(knowledge, client.name, epics))
    _fetch_each(run, knowledge, FeedName("terms", client.name, ""), epics, fetch)


def describe_pairs(run: Run, client: "Binance", pairs: Sequence[str]) -> None:
    """Those that the store has no record of. It gives their ticks, and tells a read that they have no actions."""

    def fetch(keeper: Keeper, few: list[str]) -> None:
        keeper.count(keeper.keep(client.listings(few), "exchangeInfo.json", None))

    for few in map(list, batched(_undescribed(present(run.ledger), client.name, pairs), _PAIRS_AT_ONCE)):
        keeper = run.keeper(FeedName("instruments", client.name, ""), some(few, 3))
        run.do([Job(keeper, partial(fetch, keeper, few), few)])


def _fetch_each(
    run: Run, knowledge: Knowledge, feed: FeedName, subjects: Iterable[str], fetch: Callable[[Keeper, Held], None]
) -> None:
    jobs = []
    for subject, held in holdings(knowledge, feed, subjects).items():
        keeper = run.keeper(feed, subject)
        jobs.append(Job(keeper, partial(fetch, keeper, held), [subject], held))
    run.do(jobs)


def _undescribed(knowledge: Knowledge, source: str, symbols: Sequence[str]) -> list[str]:
    known = knowledge.feed(FeedName("instruments", source, ""))["first_known"]
    return [each for each in dict.fromkeys(symbols) if known[knowledge.lookup.holder(each, times.now())] == FOREVER]
