"""Which feed answers for each instrument of a query."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pit import times
from pit.arrays import Array, distinct, first_marked
from pit.bars.index import Index
from pit.bars.stock import Stock
from pit.errors import AmbiguousError, not_found, some, warn
from pit.reference import sources
from pit.reference.calendars import Calendar
from pit.reference.declarations import ALL
from pit.reference.feeds import USUAL_FIELDS, Feed, field_order
from pit.reference.knowledge import Knowledge
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.results import Labels
from pit.times import DAWN


class Group(NamedTuple):
    """Instruments that share a feed and a calendar. The first group also has those that no feed has."""

    stock: Stock
    calendar: Calendar
    members: Array  # positions in the query


class Selection(NamedTuple):
    groups: list[Group]
    held: Array  # which instruments have a feed
    length: int
    fields: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Request:
    """What a read asks for besides its instruments. A series that is made from others need make no more than that."""

    index: Index
    source: str | None
    interval: str | None
    mode: str = "all"
    earliest: int = DAWN
    count: int = ALL
    raw: bool = False
    quiet: bool = False  # whether to keep from warning of datasets that are held


def select(viewpoint: Viewpoint, chosen: Chosen, request: Request) -> Selection:
    if chosen.made:
        return _with_made_series(viewpoint, chosen, request)
    knowledge, interval = viewpoint.knowledge, request.interval
    instruments, horizon = chosen.instruments, viewpoint.horizon
    feeds = named_feeds(knowledge.feeds("bars"), request.source, interval)
    present = [(feed, has) for feed in feeds if (has := feed["first_known"][instruments] <= horizon).any()]
    if not present:
        return Selection([], np.zeros(len(instruments), bool), times.interval_length(interval or "1d"), USUAL_FIELDS)
    if len(present) > 1:
        present = _one_source_each(knowledge, _one_interval(present), chosen.labels)
    held = present[0][1] if len(present) == 1 else np.logical_or.reduce([has for _, has in present])
    groups: list[Group] = []
    for feed, has in present:
        stock = Stock.of(knowledge, feed, request.index, request.raw)
        if stock.holds and not request.quiet:
            _warn_of_holds(stock, instruments[has], chosen.labels[has])
        calendars = stock.calendars[instruments]
        for code in [stock.only_calendar] if stock.only_calendar is not None else distinct(calendars[has]).tolist():
            members = has & (calendars == code)
            groups.append(Group(stock, knowledge.calendar(code), (members if groups else members | ~held).nonzero()[0]))
    return Selection(groups, held, groups[0].stock.length, _fields(present, instruments, horizon))


def _warn_of_holds(stock: Stock, instruments: Array, labels: Labels) -> None:
    held = [(at, stock.holds[each]) for at, each in enumerate(instruments.tolist()) if each in stock.holds]
    if held:
        names = some(f"{labels[at]} is {hold.status} ({hold.reason})" for at, hold in held)
        warn(
            f"In the bars from {stock.feed.name.source}, {names}. Research should not use them: see "
            "`pit quality findings`, or leave them out with quality.gate()."
        )


def _with_made_series(viewpoint: Viewpoint, chosen: Chosen, request: Request) -> Selection:
    """Each is a group of its own."""
    plain = chosen.stored
    stored = select(viewpoint, Chosen(chosen.instruments[plain], chosen.labels[plain]), request)
    groups = [each._replace(members=plain[each.members]) for each in stored.groups]
    fields = set(stored.fields if groups else ())
    held = np.zeros(len(chosen.labels), bool)
    held[plain] = stored.held
    for at, series in chosen.made.items():
        if (group := series.group(viewpoint, request)) is not None:
            groups.append(group._replace(members=np.array([at])))
            held[at] = True
            fields.update(group.stock.fields)
    if len(intervals := sorted({each.stock.feed.name.feed for each in groups})) > 1:
        raise _several_lengths(intervals)
    length = groups[0].stock.length if groups else stored.length
    return Selection(groups, held, length, field_order(fields) or USUAL_FIELDS)


def _several_lengths(intervals: list[str]) -> AmbiguousError:
    return AmbiguousError(
        f"There are bars of several lengths ({some(intervals)}). Choose one with interval={intervals[0]!r}."
    )


def named_feeds(feeds: list[Feed], source: str | None, interval: str | None) -> list[Feed]:
    if source is not None:
        names = [feed.name.source for feed in feeds if feed.asked]
        if source not in names:
            raise not_found("source of bars called", str(source), names)
        feeds = [feed for feed in feeds if feed.name.source == source]
    if interval is not None:
        names = sorted({feed.name.feed for feed in feeds if feed.asked})
        if times.interval_name(interval) not in names:
            raise not_found(
                "feed of bars with the interval", interval, [], f"There are: {some(names) or 'none'}. See resample()."
            )
        feeds = [feed for feed in feeds if feed.name.feed == times.interval_name(interval)]
    return feeds


def _one_interval(present: list[tuple[Feed, Array]]) -> list[tuple[Feed, Array]]:
    intervals = sorted({feed.name.feed for feed, _ in present}, key=times.interval_length)
    if len(intervals) > 1 and "1d" not in intervals:
        raise _several_lengths(intervals)
    return [(feed, has) for feed, has in present if feed.name.feed == intervals[-1]]


def _one_source_each(
    knowledge: Knowledge, present: list[tuple[Feed, Array]], labels: Labels
) -> list[tuple[Feed, Array]]:
    has = {feed.name.source: mask for feed, mask in present}
    chosen = sources.choose(has, knowledge.declarations, len(labels))
    if (at := first_marked(chosen == sources.SEVERAL)) is not None:
        raise sources.several_sources(f"The bars of {labels[at]}", [name for name, mask in has.items() if mask[at]])
    used = [(feed, chosen == at) for at, (feed, _) in enumerate(present) if (chosen == at).any()]
    unranked = [feed.name.source for feed, _ in used if knowledge.declarations.priority(feed.name.source) == np.inf]
    if len(unranked) > 1:
        raise sources.several_sources("These instruments' bars", unranked)
    return used


def _fields(present: list[tuple[Feed, Array]], instruments: Array, horizon: int) -> tuple[str, ...]:
    if len(present) == 1 and len(present[0][0].field_sets) == 1:
        return present[0][0].fields
    sets = [
        names
        for feed, has in present
        for names, first_known in feed.field_sets.items()
        if (first_known[instruments[has]] <= horizon).any()
    ]
    return field_order(set(",".join(sets).split(",")) - {""})
