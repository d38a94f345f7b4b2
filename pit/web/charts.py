"""An instrument's bars, and the marks on them, as chart.js takes them."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from pit.web.pages import Context, Row, columns_of

_PRICES = ("close", "settle", "mid_close", "bid_close", "last", "price")


class Mark(NamedTuple):
    label: str
    kind: str
    text: str


def chart_of(bars: pd.DataFrame, context: Context) -> Context:
    """`context` is the page's, whose corrections, actions and findings are marked."""
    fields = [
        name for name in bars.columns if bars[name].dtype == float and name != "time" and bars[name].notna().any()
    ]
    price = next((name for name in (*_PRICES, *fields) if name in fields), None)
    named = {"close": price, "volume": "volume"}
    if price is not None and price.endswith("close"):
        named |= {name: price.removesuffix("close") + name for name in ("open", "high", "low")}
    drawn = {name: bars[field].where(np.isfinite(bars[field])) for name, field in named.items() if field in fields}
    chart: Context = columns_of(pd.DataFrame({"time": bars["time"], "assumed": bars["assumed"], **drawn}))
    return chart | {"field": price, "marks": _placed(_marks(context), chart["time"])}


def _marks(context: Context) -> Iterator[Mark]:
    for each in context["vintages"].rows if context["vintages"] else ():
        for label in columns_of(each["corrected"].to_frame(index=False))["time"]:
            yield Mark(label, "correction", f"Corrected on {each['known_at'][:10]}")
    for each in context.get("all_actions", ()):
        yield Mark(each["ex_date"], "action", each["type"].capitalize())
    for each in context.get("all_findings", ()):
        if each["first"]:
            yield Mark(each["first"], "finding", f"{each['check']}: {each['status']}")


def _placed(marks: Iterable[Mark], labels: list[str]) -> list[Row]:
    """Those within the chart, each with its bar's place."""
    if not labels:
        return []
    width = len(labels[0])  # on daily bars, a time is cut to its date
    return [
        {"at": bisect_left(labels, label[:width]), "kind": kind, "text": text}
        for label, kind, text in marks
        if labels[0] <= label[:width] <= labels[-1]
    ]
