"""Yahoo's bars are restated for splits up to the day of asking, so its actions must be known up to that day too."""

from dataclasses import dataclass

import numpy as np

from pit import times
from pit.arrays import Array
from pit.fetch.notes import Label
from pit.fetch.series import Series
from pit.load.receipt import Receipt
from pit.loaders.vendors.replies import Page, Refusal, Window
from pit.reference.deliveries import FeedName
from pit.reference.knowledge import Knowledge
from pit.times import DAWN, DAY

SOURCE = "yahoo"
_ACTIONS = FeedName("actions", SOURCE, "")


@dataclass
class Charts(Series):
    answered: int = DAWN  # until when its actions are known without a gap

    def fetch(self) -> None:
        plan = self.plan
        if self.answered > DAWN:  # each page that was fetched came with the actions up to it
            ends = [each.label.window.last for each in self.held.answers if each.fetched]
            self.answered = max([self.answered, *ends])
        if plan.windows and not (plan.is_open_ended and self._spans_the_rest(plan.windows[0])):
            self.fetch_actions()
        super().fetch()

    def also_unanswered(self) -> list[FeedName]:
        return [_ACTIONS] if self.answered == DAWN else []

    def keep(self, page: Page, name: str, known: int) -> Receipt:
        receipt = super().keep(page, name, known)
        if _has_actions(page) and not page.empty and not receipt.actions:
            raise Refusal("The reply's dividends and splits cannot be read, and its bars depend on them.", page.reply)
        if self.answered == DAWN and self._is_whole(page.window) and not page.empty:
            # The actions beside bars speak only for those days, and a chart that has none says nothing of them.
            self.keeper.keep(page.reply, name, self.target.spelled, kind="actions", empty=True, known=known)
            self.answered = known
        return receipt

    def _spans_the_rest(self, window: Window) -> bool:
        """Whether the bars that are asked for first will bring every action that is missing."""
        return self._is_whole(window) or window.first <= self.answered

    def _is_whole(self, window: Window) -> bool:
        return self.target.interval == "1d" and window.first <= self.plan.earliest and self.plan.is_open_ended

    def fetch_actions(self) -> None:
        """From a daily chart: those of longer bars leave out actions that share one."""
        now, reach = times.now(), self.client.reach(DAY)
        window = Window(max(self.answered - reach.overlap, now - reach.back), now)
        (page,) = self.client.bars(self.target.spelled, "1d", window)
        if page.empty and self.answered == DAWN:  # a chart with no history at all is no proof that there were none
            return
        name = Label(window, window.first).name(self.target.spelled)
        receipt = self.keeper.keep(page.reply, name, self.target.spelled, kind="actions", empty=not _has_actions(page))
        self.keeper.counts.update(replies=1, actions=receipt.rows)
        self.answered = now


def with_actions(series: Series, answered: Array) -> Series:
    """Another vendor's series is left as it is. `answered` is from `actions_answered`."""
    return Charts(**vars(series), answered=int(answered[series.held.owner])) if series.client.name == SOURCE else series


def _has_actions(page: Page) -> bool:
    return any(page.reply.at(f"chart.result.0.events.{kind}") for kind in ("dividends", "splits", "capitalGains"))


def actions_answered(knowledge: Knowledge) -> Array:
    """For each instrument, when Yahoo last told of its actions, if it was ever asked for them all."""
    feed = knowledge.feed(_ACTIONS)
    return np.where(feed["asked_outright"] != 0, feed["last_known"], DAWN)


def restatements(knowledge: Knowledge) -> Array:
    """For each instrument, from when Yahoo's bars are in their present unit: its last split had come, and was known."""
    splits, found = knowledge.book(SOURCE).splits, np.full(knowledge.identity.size, DAWN)
    moments = np.maximum(knowledge.deliveries.terms["known_at"][splits.delivery], splits.ex_date)
    past = splits.ex_date <= times.now()
    np.maximum.at(found, splits.instrument[past], moments[past])
    return found
