"""From stored rows to revisions: whose each row is, when it is the answer, and what it was as traded."""

from collections.abc import Sequence

import numpy as np

from pit.arrays import Array, Columns, equal, firsts, join, take, where
from pit.bars import seams
from pit.bars.blocks import WITHDRAWN, bar_keys, find_blocks, read_blocks, sorted_by
from pit.bars.context import Context
from pit.bars.decode import decode
from pit.reference.covering import covered
from pit.reference.doubts import doubt_kinds
from pit.reference.resolve import NEVER_ASSUMED, in_order, visible_from, withdrawals
from pit.times import NO_TIME

AS_TRADED = {"scale": 1.0, "split_scale": 1.0, "doubt": 0, "level": 0}


def stored_rows(context: Context, instrument: int, fields: Sequence[str] | None = None) -> Columns:
    """All of one instrument's, tied."""
    knowledge = context.knowledge
    symbols = knowledge.identity.symbols_of(np.array([instrument]))
    blocks = find_blocks(knowledge.snapshot, context.feed.name, symbols)
    rows = tied(read_blocks(knowledge.snapshot, blocks, symbols, context.fields if fields is None else fields), context)
    return where(rows, rows["instrument"] == instrument)


def tied(rows: Columns, context: Context) -> Columns:
    """Stored rows with their `instrument`, `known` and true starting `time`, sorted by instrument and time."""
    deliveries, identity = context.knowledge.deliveries, context.knowledge.identity
    rows = rows | {"own_known": rows["known"], "known": deliveries.known(rows["delivery"], rows["known"])}
    rows |= {"instrument": rows["symbol"], "present": rows["state"] != WITHDRAWN}
    if not identity.has_claims and context.declared is None:
        return rows
    rows["instrument"] = identity.tie(rows["symbol"], *deliveries.days_for_symbols(rows, rows["time"]))
    if context.declared is not None:
        rows["stamp"] = rows["time"]  # as stored
        rows["time"] = context.starts(rows["instrument"], rows["time"], rows["delivery"])
    return sorted_by(bar_keys(rows["instrument"], rows["time"]), rows)[1]


def counting(rows: Columns, context: Context) -> Columns:
    """The tied rows that are neither void nor unfinished, and what complete deliveries withdraw among them."""
    rows = where(rows, context.knowledge.deliveries.terms["live"][rows["delivery"]])
    if context.feed.complete and len(rows["time"]):
        rows = _with_withdrawals(rows, context)
    rows = rows | {"closed": context.closes(rows["instrument"], rows["time"])}
    return where(rows, rows["known"] >= rows["closed"])


def ordered(rows: Columns, context: Context) -> Columns:
    """The tied rows that count, by instrument, time and the order in which they became known."""
    rows = counting(rows, context)
    if not firsts(rows["instrument"], rows["time"]).all():
        rows = take(rows, in_order(bar_keys(rows["instrument"], rows["time"]), rows["known"], rows["delivery"]))
    return rows


def assertions(rows: Columns, context: Context) -> Columns:
    """The same, decoded."""
    rows = ordered(rows, context)
    return rows | decode(rows, context)


def duplicated(rows: Columns, context: Context) -> Columns:
    """Of tied rows, those that count and follow another of the same delivery, label and known time."""
    again = ~firsts(rows["instrument"], rows["time"])
    if again.any():
        again &= ~firsts(rows["delivery"], rows["known"])
    rows = take(rows, np.flatnonzero(again))
    finished = rows["known"] >= context.closes(rows["instrument"], rows["time"])
    return where(rows, finished & context.knowledge.deliveries.terms["live"][rows["delivery"]])


def since(rows: Columns, first: Array, context: Context) -> Array:
    knowledge = context.knowledge
    lag = knowledge.deliveries.terms["lag"][rows["delivery"]] if knowledge.backfill else np.array(NEVER_ASSUMED)
    return visible_from(first, rows["known"], rows["closed"], lag, context.feed["first_known"][rows["instrument"]])


def revisions(series: Columns, context: Context) -> Columns:
    """One series' assertions without the repeats, and with their price `level` if there is more than one."""
    first = firsts(series["time"])
    if first.all():
        return series
    if (level := seams.levels(series, context.traded_prices(series))) is not None:
        series = {name: np.full(len(level), value) for name, value in AS_TRADED.items()} | series | {"level": level}
    return where(series, changed(series, first, context))


def changed(rows: Columns, first: Array, context: Context) -> Array:
    """Which assertions are no repeat of the one before. `first` marks each bar's earliest."""
    result, later = first.copy(), np.flatnonzero(~first)
    result[later] = differ(take(rows, later), take(rows, later - 1), context)
    return result


def differ(rows: Columns, others: Columns, context: Context) -> Array:
    """Whether each row says anything that its counterpart does not."""
    different = np.zeros(len(rows["present"]), bool)
    for name in context.columns:
        different |= ~equal(rows[name], others[name])
    for name, plain in AS_TRADED.items():
        one, other = rows.get(name, plain), others.get(name, plain)
        different |= doubt_kinds(one) != doubt_kinds(other) if name == "doubt" else one != other
    result: Array = (rows["present"] != others["present"]) | (different & rows["present"])
    return result


def _with_withdrawals(rows: Columns, context: Context) -> Columns:
    knowledge, count = context.knowledge, len(rows["time"])
    complete = context.feed.complete.where(np.isin(context.feed.complete.ids, rows["delivery"]))
    spans = [covered(delivery, knowledge.identity, context.declared) for delivery in complete]
    owners = np.concatenate([rows["instrument"], *(np.tile(span[0], 2) for span in spans)])
    keys = bar_keys(owners, np.concatenate([rows["time"], *(ends for span in spans for ends in span[1:])]))
    parts = np.split(keys, np.cumsum([count, *(len(ends) for span in spans for ends in span[1:])]))
    bounds = zip([delivery.id for delivery in complete], parts[1::2], parts[2::2], strict=False)
    examples, by = withdrawals(parts[0], parts[0], rows["delivery"], bounds)
    gone = take(rows, examples) | {"delivery": by, "known": knowledge.deliveries.known(by, None)}
    blank: dict[str, float] = {"present": False, "state": WITHDRAWN, "line": 0, "own_known": NO_TIME}
    blank |= dict.fromkeys(context.columns, np.nan)
    gone |= {name: np.full(len(by), value) for name, value in blank.items()}
    return sorted_by(np.concatenate([parts[0], parts[0][examples]]), join([rows, gone]))[1]
