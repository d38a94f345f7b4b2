"""Fetching one series of bars: its pages, each committed as it comes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pit import times
from pit.errors import warn
from pit.fetch.held import Held
from pit.fetch.keeper import Keeper
from pit.fetch.notes import Label
from pit.fetch.plan import Plan
from pit.fetch.targets import Target
from pit.load.receipt import Receipt
from pit.loaders.vendors.replies import Page, Refusal, Window
from pit.reference import declarations
from pit.reference.deliveries import FeedName

if TYPE_CHECKING:
    from pit.loaders.vendors.client import BarsClient

_MOST_WAITING = 16  # pages of an opening. A week of minutes is 11
_MOST_UNREADABLE = 3


@dataclass
class Series:
    client: "BarsClient"
    keeper: Keeper
    target: Target
    held: Held
    plan: Plan
    last_close: int  # when the last bar that the store has is complete

    def fetch(self) -> None:
        target, plan = self.target, self.plan
        if plan.loses:
            warn(
                f"{self.client.name} has no {target.interval} bars from before {times.show_day(plan.earliest)}, so "
                f"those of {target.symbol} start or resume there. Fetch more often, or load the rest from a file."
            )
        self._fetch_opening()
        # A page that can never be read must not keep the store from those after it.
        unreadable: list[Refusal] = []
        for page in self._pages(plan.rest):
            try:
                self._commit([page])
            except Refusal as refusal:
                unreadable.append(refusal)
                if len(unreadable) == _MOST_UNREADABLE:
                    break
        if unreadable:
            raise unreadable[0]

    def also_unanswered(self) -> list[FeedName]:
        return []

    def keep(self, page: Page, name: str, known: int) -> Receipt:
        return self.keeper.keep(page.reply, name, self.target.spelled, empty=page.empty, known=known)

    def _fetch_opening(self) -> None:
        """Its pages share the last one's receipt. Any that had to be committed sooner are redeclared to match."""
        waiting: list[Page] = []
        parts = self.held.parts
        try:
            for page in self._pages(self.plan.opening):
                if len(waiting) == _MOST_WAITING:
                    full, waiting = waiting, []
                    parts += self._commit(full, part=True)
                waiting.append(page)
        except BaseException:
            self._commit(waiting, part=True)
            raise
        self._commit(waiting, earlier=parts)

    def _pages(self, windows: list[Window]) -> Iterator[Page]:
        for window in windows:
            for page in self.client.bars(self.target.spelled, self.target.interval, window):
                if self._says_nothing_new(page):
                    self.keeper.count_repeat()
                else:
                    yield page

    def _commit(self, pages: list[Page], part: bool = False, earlier: list[int] | None = None) -> list[int]:
        if not pages:
            return []
        known, since = pages[-1].reply.received, self.plan.wanted.first
        with self.keeper.ledger.write(self.keeper.note) as writer:
            for delivery in earlier or ():
                declarations.declare(writer, "delivery", delivery, {"known_at": known})
            names = [Label(page.window, since, part, self.plan.for_gaps).name(self.target.spelled) for page in pages]
            receipts = [self.keep(page, name, known) for page, name in zip(pages, names, strict=True)]
        self.keeper.count(*receipts)
        return [receipt.deliveries[0] for receipt in receipts]

    def _says_nothing_new(self, page: Page) -> bool:
        """The same bytes are news if they are for other times, or if a bar in them has closed since."""
        held, plan = self.held, self.plan
        is_newest = plan.is_open_ended and page.window.last == plan.wanted.last
        if not is_newest or self.target.full or held.parts or not held.answers or not held.repeats(page.reply):
            return False
        earlier = held.answers[-1]
        has_closed = earlier.known_at < self.last_close <= page.reply.received
        return not has_closed and earlier.label.window.first <= page.window.first
