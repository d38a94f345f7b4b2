"""What the desks of validation and cleaning share: the store at a pin, and what a caller's names mean."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from pit import times
from pit.arrays import NO_INTS, Array
from pit.bars.context import Context
from pit.bars.index import Index
from pit.bars.selection import named_feeds
from pit.errors import AmbiguousError, NotFoundError, some
from pit.ledger.commits import Commit, Ledger, Writer, current_user
from pit.quality.findings import Fix
from pit.quality.operating import Target
from pit.quality.scope import Survey
from pit.reference import pins
from pit.reference.declarations import flag, text
from pit.reference.knowledge import Knowledge
from pit.reference.pins import Pin
from pit.reference.viewpoint import Viewpoint
from pit.splice.query import choose
from pit.times import FOREVER


class Desk:
    def __init__(self, ledger: Ledger, index: Index) -> None:
        self._ledger, self._index = ledger, index

    def _viewpoint(self, commit: Pin | None = None) -> Viewpoint:
        """In a batch, with what it has added so far."""
        if commit is None and (writer := self._ledger.writer) is not None and writer.added:
            return Viewpoint(Knowledge(writer.snapshot()), writer.now(), Commit(writer.number, writer.now(), b""))
        return pins.at_commit(self._ledger, commit)

    def _survey(self, commit: Pin | None = None) -> Survey:
        viewpoint = self._viewpoint(commit)
        return Survey(viewpoint, self._index, viewpoint.cutoff)

    @contextmanager
    def _writing(self, author: str, dry_run: bool = False) -> Iterator[Writer | None]:
        """None if nothing is to be written: in a dry run, or in a batch whose key was used before."""
        if flag(dry_run, "dry_run"):
            yield None
            return
        with self._ledger.write(author=author) as writer:
            yield writer if writer.done_before is None else None


def author_of(author: str | None) -> str:
    return current_user() if author is None else text(author, "author")


def instruments_of(survey: Survey, symbols: Any) -> Array | None:
    """None is all. A futures root, or a continuous series, stands for its contracts, and a splice for its sides."""
    if symbols is None:
        return None
    viewpoint, roots = survey.viewpoint, survey.chains.roots
    if isinstance(symbols, str):
        symbols = [symbols]
    named_roots = []
    if isinstance(symbols, list | tuple | set):
        named_roots = [each for each in symbols if isinstance(each, str) and each in roots]
        named_roots = [each for each in named_roots if not viewpoint.knowledge.lookup.holder(each, viewpoint.cutoff)]
        symbols = [each for each in symbols if each not in named_roots]
    contracts = [each.instrument for root in named_roots for each in survey.chains.of_root(root)]
    chosen = choose(viewpoint, symbols)
    parts = [np.array(contracts, np.int64), chosen.instruments[chosen.stored] if len(chosen.instruments) else NO_INTS]
    parts += [series.instruments(viewpoint) for series in chosen.made.values()]
    return np.concatenate(parts)


def target_of(viewpoint: Viewpoint, symbol: str | int, source: str | None, interval: str | None) -> Target:
    """A change is never made to a guess, so with several datasets one must be named."""
    knowledge, chosen = viewpoint.knowledge, viewpoint.choose([symbol])
    instrument, label = int(chosen.instruments[0]), chosen.labels[0]
    feeds = named_feeds(knowledge.feeds("bars"), source, interval)
    feeds = [feed for feed in feeds if feed["first_known"][instrument] < FOREVER]
    if not feeds:
        words = interval and times.interval_name(interval), "bars", source and f"from {source}"
        wanted = " ".join(filter(None, words))
        raise NotFoundError(f"{label} has no {wanted}. `pit datasets {label}` lists what it has.")
    if len(feeds) > 1:
        names = some(f"{feed.name.source} {feed.name.feed}" for feed in feeds)
        raise AmbiguousError(f"{label} has several datasets ({names}). Choose one with source= or interval=.")
    return Target(Context(knowledge, feeds[0]), instrument, label)


def donor_of(viewpoint: Viewpoint, target: Target, fix: Fix) -> Target | None:
    if fix.type != "take":
        return None
    name, source, symbol = target.context.feed.name, fix.from_source, fix.from_symbol
    donor = target_of(viewpoint, target.instrument if symbol is None else symbol, source or name.source, name.feed)
    if (donor.instrument, donor.context.feed.name) == (target.instrument, name):
        raise NotFoundError(f"{target.symbol} cannot take bars from itself. Give from_source= or from_symbol=.")
    return donor
