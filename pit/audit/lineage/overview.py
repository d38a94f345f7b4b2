"""A lineage's tables as one, with a sentence for each row."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from pit import results

if TYPE_CHECKING:
    from pit.audit.lineage import Lineage

_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("part", "symbol"), pa.string()),
        **dict.fromkeys(("first", "last"), results.MOMENT),
        **dict.fromkeys(("rows", "assumed", "delivery"), pa.int32()),
        "detail": pa.string(),
    }
)


def overview(lineage: "Lineage") -> pa.Table:
    parts = [
        _deliveries(lineage.deliveries),
        _members(lineage.members),
        _actions(lineage.actions),
        _checks(lineage.checks),
        _operations(lineage.operations),
        _declarations(lineage.declarations),
    ]
    return pa.concat_tables(parts).replace_schema_metadata({"ref": lineage.ref})


def _part(name: str, details: list[str], **columns: Any) -> pa.Table:
    columns |= {"part": [name] * len(details), "detail": details}
    blank = pa.nulls(len(details))
    arrays = [pa.array(columns[each], from_pandas=True) if each in columns else blank for each in _SCHEMA.names]
    return pa.table(arrays, _SCHEMA.names).cast(_SCHEMA)


def _deliveries(rows: pd.DataFrame) -> pa.Table:
    details = [
        f"{f'{each.name} {each.kind}'.lstrip()} from {each.source}, {each.file}, in commit {each.commit}"
        for each in rows.fillna({"name": "", "file": "unnamed input"}).itertuples()
    ]
    return _part("delivery", details, **rows[["first", "last", "rows", "assumed", "delivery"]])


def _members(rows: pd.DataFrame) -> pa.Table:
    details = [f"{each.form} of {each.universe}" for each in rows.itertuples()]
    assumed = rows["rows"] * rows["assumed"]
    return _part("members", details, assumed=assumed, **rows[["first", "last", "rows", "delivery"]])


def _actions(rows: pd.DataFrame) -> pa.Table:
    details = [
        f"{kind}, for: {use}" if pd.isna(value) else f"{kind} {value:.10g}, for: {use}"
        for kind, value, use in rows[["type", "value", "used_for"]].to_numpy().tolist()
    ]
    days = dict.fromkeys(("first", "last"), rows["ex_date"])
    return _part("action", details, rows=[1] * len(rows), **days, **rows[["symbol", "assumed", "delivery"]])


def _checks(rows: pd.DataFrame) -> pa.Table:
    """A row for each series. It names the checks that found something, and counts the rest."""
    key, named = ["symbol", "source", "status"], defaultdict(list)
    for *series, check in rows.loc[rows["status"].isin(["fail", "warn"]), [*key, "check"]].to_numpy().tolist():
        named[tuple(series)].append(check)
    words: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for symbol, source, status, count in rows.groupby(key, sort=False).size().reset_index().to_numpy().tolist():
        checks = named.get((symbol, source, status))
        words[symbol, source][status] = f"{status}: {', '.join(checks)}" if checks else f"{count} {status}"
    details = [
        f"{source}: {'not validated' if 'not validated' in own else '; '.join(own[each] for each in sorted(own))}"
        for (_, source), own in words.items()
    ]
    return _part("check", details, symbol=[symbol for symbol, _ in words])


def _operations(rows: pd.DataFrame) -> pa.Table:
    details = [f"{each.operation}: {each.change}, by {each.author}: {each.reason}" for each in rows.itertuples()]
    return _part("operation", details, rows=rows["bars"], **rows[["symbol", "first", "last"]])


def _declarations(rows: pd.DataFrame) -> pa.Table:
    said = list(rows.itertuples())
    details = [f"{each.about} {each.subject}: {each.name} = {each.value}, in commit {each.commit}" for each in said]
    numbers = [int(str(each.subject)) if each.about == "delivery" else None for each in said]
    return _part("declaration", details, delivery=numbers)
