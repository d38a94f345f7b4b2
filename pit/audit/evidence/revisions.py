"""The stored rows that lines of deliveries gave. A bundle's lists of them are made, and checked, by this same code."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pit import results
from pit.arrays import Array, Columns, distinct, find, join, take, where
from pit.bars.blocks import WITHDRAWN, bar_keys, column_of, holding, rows_in
from pit.bars.build import groups
from pit.ledger.blobs import Blob, split_hashes
from pit.ledger.kinds import Kind
from pit.ledger.packing import unpack
from pit.reference import declarations
from pit.reference.feeds import field_order

BARS = "bars"


@dataclass(frozen=True)
class Excerpt:
    """Some of a ledger, wherever it is kept."""

    rows: Callable[[str, list[int]], Mapping[int, Any]]  # of a table, by id
    blocks: Callable[[int], list[Any]]  # every row of `block`, up to a commit
    blob: Callable[[bytes], Blob]


def bars(excerpt: Excerpt, claims: Columns) -> pa.Table:
    """`claims` has each one's `delivery` and `line`, and the `symbol` and `time` under which it is stored."""
    deliveries = excerpt.rows("delivery", distinct(claims["delivery"]).tolist())
    blocks, parts = excerpt.blocks(max(row.commit for row in deliveries.values())), []
    fields = field_order({name for row in deliveries.values() for name in row.fields.split(",")})
    for feed in sorted({(row.source, row.feed) for row in deliveries.values()}):
        numbers = [number for number, row in deliveries.items() if (row.source, row.feed) == feed]
        own = where(claims, np.isin(claims["delivery"], numbers))
        own = take(own, np.argsort(own["symbol"], kind="stable"))
        # A repeat's values are in the last block before it that has the bar, so none of those may be left out.
        earlier = [each for each in blocks if (each.source, each.interval) == feed and each.delivery <= max(numbers)]
        earlier = holding(earlier, own["symbol"], own["time"])
        size = max(each.last_symbol for each in earlier) + 1
        for symbols in groups(distinct(own["symbol"]), earlier, size):
            some, held = where(own, np.isin(own["symbol"], symbols)), holding(earlier, symbols)
            rows = rows_in(held, (excerpt.blob(each.hash) for each in held), symbols, fields, some["time"])
            parts.append(where(rows, _claimed(rows, some, "symbol", "time")))
    rows = join(parts)
    each_symbol = distinct(rows["symbol"])
    names = [row.text for _, row in sorted(excerpt.rows("name", each_symbol.tolist()).items())]
    columns = {
        "symbol": results.texts(names).take(find(each_symbol, rows["symbol"])),
        "time": results.moments(rows["time"]),
        "withdrawn": results.flags(rows["state"] == WITHDRAWN),
        "own_known_at": results.moments(rows["known"]),
        **{name: results.counts(rows[name]) for name in ("delivery", "line")},
        "symbol_id": results.counts(rows["symbol"]),
    }
    own_names = {name: f"field {name}" if name in columns else name for name in fields}
    return pa.table(columns | {own_names[name]: results.typed("float", rows[column_of(name)]) for name in fields})


def facts(excerpt: Excerpt, kind: Kind, claims: Columns) -> pa.Table:
    """`claims` has each one's `delivery` and `line`."""
    parts = []
    for number, row in excerpt.rows("delivery", distinct(claims["delivery"]).tolist()).items():
        asserted = unpack(b"".join(excerpt.blob(name).opened() for name in split_hashes(row.assertions)))
        lines = asserted["line"]
        parts.append({"line": lines, "revision": asserted["revision"], "delivery": np.full(len(lines), number)})
    rows = join(parts)
    rows = where(rows, _claimed(rows, claims))
    rows = take(rows, np.lexsort((rows["line"], rows["delivery"])))
    table = logged(excerpt, kind, rows["revision"])
    for name in ("delivery", "line"):
        table = table.append_column(name, results.counts(rows[name]))
    return table


def logged(excerpt: Excerpt, kind: Kind, ids: Array) -> pa.Table:
    """Rows of a kind's table, each with its place in its key's chain."""
    by_id = excerpt.rows(kind.table_name, distinct(ids).tolist())
    rows = [by_id[number] for number in ids.tolist()]
    columns = {name: _column(form, [getattr(row, name) for row in rows]) for name, (form, _) in kind.forms.items()}
    if kind is declarations.KIND:
        columns["value"] = results.texts([declarations.shown(row.name, row.value) for row in rows])
    columns |= {"known_at": results.moments(row.known_at for row in rows)}
    columns |= {name: results.counts([getattr(row, name) for row in rows]) for name in ("revision", "id", "commit")}
    return pa.table(columns | {"hash": results.texts([row.hash.hex() for row in rows])})


def _column(form: str, values: list[Any]) -> pa.Array:
    return results.counts(values) if form == "int" else results.typed(form, values)


def _claimed(rows: Columns, claims: Columns, *more: str) -> Array:
    def both(name: str) -> Array:
        return np.concatenate([rows[name], claims[name]])

    keys = bar_keys(both("delivery"), both("line"))
    if more and len(distinct(keys[: len(rows["line"])])) < len(rows["line"]):  # a line may hold many symbols' bars
        for name in more:
            keys = bar_keys(np.unique(keys, return_inverse=True)[1], both(name))
    own, wanted = np.split(keys, [len(rows["line"])])
    return find(np.sort(wanted), own) >= 0
