"""One round of the markets: which there are, and each one's tiers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pit.arrays import Array
from pit.bars.index import Index
from pit.bars.selection import Request
from pit.board import Board, Reading
from pit.board.jobs import job_states
from pit.errors import PitError
from pit.health import stream
from pit.health.blend import Blend, blends
from pit.health.datasets import Case, Datasets
from pit.health.measures import AMBER, GREEN, HISTORY, Tier
from pit.health.report import Report
from pit.health.thresholds import Thresholds
from pit.live.readings import TOPIC, StreamReading
from pit.quality.access import instruments_of
from pit.quality.scope import Survey
from pit.reference import labels
from pit.reference.viewpoint import Viewpoint
from pit.splice.query import SpliceQuery
from pit.splice.rules import Rules, defined


def report(viewpoint: Viewpoint, index: Index, board: Board, symbols: Any, settings: Mapping[str, Any]) -> Report:
    limits, now = Thresholds.of(settings), viewpoint.cutoff
    others: list[tuple[str, str]]
    try:
        posted = board.latest(TOPIC)
        others = [
            (status, f"Job {name}: {detail}") for name, status, detail in job_states(board, now) if status != GREEN
        ]
    except PitError as error:
        posted, others = {}, [(AMBER, f"Nothing is known of streams or jobs. {error}")]
    return Report(_Round(viewpoint, index, posted, limits).tiers(symbols), others, now, viewpoint.ref)


class _Round:
    def __init__(self, viewpoint: Viewpoint, index: Index, posted: Mapping[str, Reading], limits: Thresholds) -> None:
        self._viewpoint, self._limits, self._knowledge = viewpoint, limits, viewpoint.knowledge
        self._request = Request(index, None, None, quiet=True)
        self._survey = Survey(viewpoint, index, viewpoint.cutoff)
        self._feeds = {each.feed.name: Datasets(each, viewpoint.cutoff, limits) for each in self._survey.scopes}
        self._readings = [(stream.read(key, each), each.at) for key, each in posted.items()]

    def tiers(self, symbols: Any) -> list[Tier]:
        splices, names, instruments = self._asked(symbols)
        spliced = blends(self._viewpoint, self._request, splices, self._feeds, self._limits)
        found = [tier for each in spliced for tier in each.tiers]
        return [*found, *self._stored(instruments, spliced), *self._streams(names, instruments, spliced)]

    def _asked(self, symbols: Any) -> tuple[dict[str, Rules], set[str], Array | None]:
        """The splices, the symbols that only a stream has, and the instruments; None is all."""
        viewpoint, splices = self._viewpoint, self._knowledge.declarations.splices
        if symbols is None:
            return {name: defined(viewpoint, name) for name in splices}, set(), None
        if hasattr(symbols, "ids"):
            return {}, set(), instruments_of(self._survey, symbols)
        items = list(symbols) if isinstance(symbols, Iterable) and not isinstance(symbols, str) else [symbols]
        streamed = {each.symbol for each, _ in self._readings}
        rules, names, rest = {}, set(), []
        for item in items:
            if isinstance(item, SpliceQuery):
                rules[item.name] = item.rules
            elif isinstance(item, str) and item in splices:
                rules[item] = defined(viewpoint, item)
            elif isinstance(item, str) and item in streamed and not self._holder(item):
                names.add(item)
            else:
                rest.append(item)
        return rules, names, instruments_of(self._survey, rest)

    def _holder(self, symbol: str) -> int:
        return self._knowledge.lookup.holder(symbol, self._viewpoint.cutoff)

    def _stored(self, instruments: Array | None, spliced: list[Blend]) -> Iterator[Tier]:
        """A splice's sides are shown under its name, and by themselves only if they are asked for."""
        shown = {side for each in spliced for side in (each.history, each.tail)} if instruments is None else set()
        for scope, own in self._survey.select(instruments, None, None):
            own = own[[(scope.feed.name, each) not in shown for each in own.tolist()]]
            calendars = map(self._knowledge.calendar, scope.stock.calendars[own].tolist())
            measured = self._feeds[scope.feed.name].measure(list(map(Case, own.tolist(), calendars)))
            for symbol, each in zip(self._viewpoint.labels(own), measured, strict=True):
                if each.measures:
                    yield Tier(symbol, scope.source, scope.interval, HISTORY, each.open, each.measures)

    def _streams(self, names: set[str], instruments: Array | None, spliced: list[Blend]) -> Iterator[Tier]:
        users = defaultdict(list)
        for blend in spliced:
            if blend.tail is not None:
                users[blend.tail[0].source, blend.tail[1]].append(blend)
        wanted = set() if instruments is None else set(instruments.tolist())
        for tier, instrument in self._stream_tiers():
            own = users.get((tier.source, instrument), [])
            yield from (tier._replace(symbol=blend.symbol, source=blend.source) for blend in own)
            is_asked_for = instrument in wanted or tier.symbol in names
            if is_asked_for or (instruments is None and not own):
                yield tier

    def _stream_tiers(self) -> Iterator[tuple[Tier, int]]:
        knowledge = self._knowledge
        by_calendar = defaultdict(list)
        stated = knowledge.detail("calendar", knowledge.feeds("bars"))
        for reading, at in self._readings:
            instrument = self._holder(reading.symbol)
            if isinstance(reading, StreamReading):
                by_calendar[reading.calendar or labels.text(int(stated[instrument]))].append((reading, at, instrument))
            else:
                yield reading, instrument
        for name, own in by_calendar.items():
            earliest = min(min(at, each.last_tick or at) for each, at, _ in own)
            calendar = stream.calendar_named(self._viewpoint, name)
            streams = stream.Streams(calendar, earliest, self._viewpoint.cutoff, self._limits)
            yield from ((streams.tier(each, at), instrument) for each, at, instrument in own)
