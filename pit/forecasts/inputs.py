"""The bars that forecasts were made from: how to read them again, their hash, and how they have changed since."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from pit import times
from pit.bars.compare import ROUNDING
from pit.bars.events import Mode
from pit.bars.index import Index
from pit.bars.query import BarsQuery
from pit.errors import InputError, LevelError, NotFoundError
from pit.futures.rules import Rules
from pit.futures.splice import Continuous
from pit.ledger import blobs
from pit.ledger.commits import Ledger
from pit.ledger.hashing import hash_bytes, hash_values
from pit.ledger.packing import pack
from pit.reference import pins
from pit.reference.action_query import ActionsQuery
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.results import as_labels
from pit.splice import rules as splices
from pit.splice.series import NO_INSTRUMENT, Spliced
from pit.times import DAY

_NEARLY_AS_TRADED: tuple[Mode, ...] = ("none", "splits")


@dataclass(frozen=True)
class Inputs:
    ref: str
    ids: list[int]
    labels: list[str]
    continuous: dict[str, str]  # by position: the rules of each continuous or spliced series
    source: str | None
    interval: str | None
    resampled: str | None
    mode: Mode
    first: str | None
    last: str
    raw: bool

    def packed(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def stored(cls, ledger: Ledger, name: str) -> "Inputs":
        (content,) = blobs.get_parts(ledger.database, [bytes.fromhex(name)])
        return cls(**json.loads(content))

    def query(self, viewpoint: Viewpoint, index: Index) -> BarsQuery:
        made = {int(at): self._made(int(at), rules) for at, rules in self.continuous.items()}
        chosen = Chosen(viewpoint.knowledge.identity.canonical[self.ids], as_labels(self.labels), made=made)
        query = BarsQuery(
            viewpoint, index, chosen, self.source, self.interval, self.first, self.last, None, self.mode, self.resampled
        )
        return query.raw() if self.raw else query

    def _made(self, at: int, rules: str) -> Continuous | Spliced:
        if self.ids[at] == NO_INSTRUMENT:
            return Spliced(self.labels[at], splices.Rules.model_validate_json(rules))
        return Continuous(self.ids[at], Rules.model_validate_json(rules))

    def as_read(self, ledger: Ledger) -> Viewpoint:
        return pins.viewpoint(ledger, self.ref, None, None)


@dataclass(frozen=True)
class Seen:
    """What a query of bars gave."""

    inputs: Inputs
    hash: str
    interval: str
    last: int  # the label of the last bar
    closed: int  # when the last of them ended


def seen(query: BarsQuery) -> Seen:
    reading = query._read()
    fields, chosen = reading.selection.fields, reading.chosen
    rows = reading.long(fields, query._mode)
    if not len(rows.time):
        raise InputError(f"{query!r} has no bars, so no forecast can have been made from it. Check inputs=.")
    closed = times.DAWN
    for group in reading.selection.groups:
        own = rows.time[np.isin(rows.owner, group.members)]
        closed = int(group.calendar.closes(own, reading.length).max(initial=closed))
    # By name, and without fields that are blank, so that the order asked in and the feed's other series do not count.
    ranks = np.argsort(np.argsort(chosen.labels.to_numpy(object)))
    rows = rows.take(np.argsort(ranks[rows.owner], kind="stable"))
    columns = {"series": ranks[rows.owner], "time": rows.time}
    columns |= {f".{name}": each for name, each in zip(fields, rows.values, strict=True) if not np.isnan(each).all()}
    # A bar that comes late into what was asked for is a change too.
    first = int(rows.time.min()) if query._coarser else min(start for start, _ in reading.bounds)
    last = int(rows.time.max())
    stored = reading.selection.groups[0].stock.feed.name
    one_source = len({group.stock.feed.name for group in reading.selection.groups}) == 1
    inputs = Inputs(
        ref=query._viewpoint.ref,
        ids=chosen.instruments.tolist(),
        labels=chosen.labels.tolist(),
        continuous={str(at): each.rules.model_dump_json() for at, each in chosen.made.items()},
        source=stored.source if one_source else None,
        interval=stored.feed,
        resampled=query._coarser,
        mode=query._mode,
        first=times.show_label(first, reading.length) if first > times.DAWN else None,
        last=times.show_label(last, reading.length),
        raw=query._raw,
    )
    digest = hash_values(*sorted(inputs.labels), hash_bytes(pack(columns))).hex()
    return Seen(inputs, digest, query._coarser or stored.feed, last, times.exact_end(closed))


def differences(old: pd.DataFrame, new: pd.DataFrame, tolerance: float) -> pd.DataFrame:
    """Of two long frames of bars: a row of symbol, time, field, old and new for each value that differs."""
    cells = [
        each.set_index(["symbol", "time"]).select_dtypes("float").rename_axis(columns="field").stack(future_stack=True)
        for each in (old, new)
    ]
    both = pd.concat(cells, axis=1, keys=["old", "new"])
    differing: pd.DataFrame = both[~np.isclose(both["old"], both["new"], tolerance, 0, equal_nan=True)]
    return differing.sort_index().reset_index()


def restated(inputs: Inputs, ledger: Ledger, index: Index, now: Viewpoint) -> pd.DataFrame:
    """The input bars that are no longer as they traded then, and the actions among them that have changed.

    A later split or roll changes adjusted prices, but nothing that the forecast was made from.
    """
    then = inputs.as_read(ledger)
    queries = [inputs.query(viewpoint, index) for viewpoint in (then, now)]
    found = [differences(*_as_traded(queries, inputs.mode), ROUNDING)]
    if inputs.mode in ("all", "splits"):
        old, new = (_actions(replace(inputs, last=times.show(then.cutoff)), query) for query in queries)
        found.append(differences(old, new, ROUNDING))
    return pd.concat([each for each in found if len(each)] or found[:1], ignore_index=True)


def _as_traded(queries: list[BarsQuery], mode: Mode) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Or as near to that as both can be read: without their actions, restated bars cannot be."""
    if mode != "delivered":
        for each in _NEARLY_AS_TRADED:
            with suppress(LevelError, NotFoundError):
                return queries[0].adjusted(each).quietly(), queries[1].adjusted(each).quietly()
    old = queries[0].adjusted("delivered").quietly()
    try:
        return old, queries[1].adjusted("delivered").quietly()
    except NotFoundError:  # all that its source delivered is void
        return old, old[:0]


def _actions(inputs: Inputs, query: BarsQuery) -> pd.DataFrame:
    """Those that adjusted the bars, with a column for each type."""
    viewpoint, chosen = query._viewpoint, query._chosen
    book = viewpoint.knowledge.book(inputs.source)
    first, last = times.days_between(inputs.first, inputs.last)
    actions = ActionsQuery(viewpoint, chosen, None, first + DAY, last).of_book(book)
    actions = actions[(actions["type"] == "split") | ((inputs.mode == "all") & (actions["type"] != "delisting"))]
    values: pd.DataFrame = actions.groupby(["symbol", "ex_date", "type"])["value"].sum().unstack()
    return values.rename_axis(["symbol", "time"]).reset_index()
