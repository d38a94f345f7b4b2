"""From a kind's assertions to versions: what was said of each key, and for which cut-offs it is the answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pit.arrays import Array, Columns, firsts, group_numbers, join, run_starts, take, where
from pit.ledger.kinds import Kind
from pit.reference.assertions import every_assertion
from pit.reference.covering import complete_bounds
from pit.reference.deliveries import Deliveries
from pit.reference.names import SYMBOL
from pit.reference.resolve import NEVER_ASSUMED, day_key, in_order, visible_from, visible_until, withdrawals
from pit.times import FOREVER, NO_TIME

if TYPE_CHECKING:
    from pit.reference.knowledge import Knowledge

NOTHING = 0  # the content of a withdrawal


def from_when_known(rows: Columns) -> Array:
    return rows["known"]


def assumed_from(rows: Columns, happened: Array, allowed: Array | bool = True) -> Array:
    """The rule of backfill, for the rows that it is allowed for."""
    lag = np.where(allowed, rows["lag"], NEVER_ASSUMED)
    return visible_from(rows["first"], rows["known"], happened, lag, rows["series_start"])


@dataclass(frozen=True, eq=False)
class Record(Kind):
    """A kind that resolves key by key. `since` says from which cut-off each row is served."""

    names: str = SYMBOL  # what its subjects are. Symbols are tied to instruments; other names stand for themselves
    since: Callable[[Columns], Array] = from_when_known
    one_source: bool = False  # whether a subject's sources are rivals, of which one must be chosen


def delivered(knowledge: "Knowledge", kind: Record, owners: Array | None = None) -> Columns:
    """The assertions of some subjects, or all, with their `owner` and `source`. Voided ones are among them."""
    deliveries, tied = knowledge.deliveries, kind.names == SYMBOL and knowledge.identity.has_claims
    symbols = knowledge.identity.symbols_of(owners) if tied and owners is not None else owners
    rows = as_delivered(every_assertion(knowledge.snapshot, deliveries, kind, symbols), deliveries)
    if not tied:
        return rows
    days = np.where(rows["day"] == NO_TIME, rows["time"], rows["day"])
    rows["owner"] = knowledge.identity.tie(rows["symbol"], *deliveries.days_for_symbols(rows, days))
    return rows if owners is None else where(rows, np.isin(rows["owner"], owners))


def as_delivered(rows: Columns, deliveries: Deliveries) -> Columns:
    content = np.where(rows["withdrawn"], NOTHING, rows["content"])
    return rows | {"owner": rows["symbol"], "source": deliveries.terms["source"][rows["delivery"]], "content": content}


def live(rows: Columns, knowledge: "Knowledge", kind: Kind, by_time: bool = True, tied: bool = True) -> Columns:
    """Those that count, and what complete deliveries withdraw. Each has a `slot`: one number for its key."""
    rows = where(rows, knowledge.deliveries.terms["live"][rows["delivery"]])
    times = [rows["time"]] if by_time else []
    rows = rows | {"slot": group_numbers(rows["owner"], rows["source"], *times, rows["variant"])}
    parts = [rows]
    for complete in knowledge.deliveries.complete(kind.name):
        own = where(rows, rows["source"] == knowledge.deliveries.terms["source"][complete.ids[0]])
        bounds = [complete_bounds(complete, knowledge.identity if tied else None)]
        examples, by = withdrawals(day_key(own["owner"], own["time"]), own["slot"], own["delivery"], bounds)
        blank = {"content": NOTHING, "withdrawn": 1, "line": 0, "own_known": NO_TIME}
        gone = take(own, examples) | {name: np.full(len(by), value) for name, value in blank.items()}
        parts.append(gone | {"delivery": by, "known": knowledge.deliveries.known(by, None)})
    return join(parts)


def versions(knowledge: "Knowledge", kind: Record, rows: Columns) -> Columns:
    """By owner, source, time and key, and then in the order known. Each is the answer from `since` up to `until`.

    A repeat is a version too. Its `origin` is the version that it repeats, and its `number` counts the key's changes.
    """
    rows = live(rows, knowledge, kind)
    rows = take(rows, in_order(rows["slot"], rows["known"], rows["delivery"]))
    if rows["withdrawn"].any():  # until its first value, a key has nothing to withdraw
        valued = run_starts(rows["withdrawn"] == 0)
        rows = where(rows, (rows["withdrawn"][valued] == 0) & (rows["slot"][valued] == rows["slot"]))
    terms, series = knowledge.deliveries.terms, firsts(rows["owner"], rows["source"])
    rows["first"] = first = firsts(rows["slot"])
    rows["series_start"] = _least_of_each(rows["known"], series)
    rows["lag"] = terms["lag"][rows["delivery"]] if knowledge.backfill else np.full(len(first), NEVER_ASSUMED)
    rows["lagged"] = terms["lagged"][rows["delivery"]]
    rows["since"] = kind.since(rows)
    rows["until"] = visible_until(rows["slot"], rows["since"])
    rows["changed"] = changed = first | firsts(rows["content"])
    rows["origin"], count = run_starts(changed), changed.cumsum()
    rows["number"] = count - count[run_starts(first)] + 1
    return rows


def _least_of_each(values: Array, first: Array) -> Array:
    least: Array = np.minimum.reduceat(values, first.nonzero()[0])[first.cumsum() - 1] if len(values) else values
    return least


def standing(rows: Columns, cutoff: int) -> Columns:
    """The answers at a cut-off, each as it was first said, and when it was last `confirmed`."""
    current = (rows["since"] <= cutoff) & (rows["until"] > min(cutoff, FOREVER - 1))
    at = np.flatnonzero(current & (rows["withdrawn"] == 0))
    return take(rows, rows["origin"][at]) | {"confirmed": rows["known"][at]}


def changes_by(rows: Columns, cutoff: int) -> Columns:
    """Each revision up to a cut-off, withdrawals too, and when it was last `confirmed`."""
    seen = rows["since"] <= cutoff
    confirmed = rows["known"].copy()
    np.maximum.at(confirmed, rows["origin"][seen], rows["known"][seen])
    return where(rows | {"confirmed": confirmed}, seen & rows["changed"])
