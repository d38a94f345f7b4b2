"""Rates and other economic series: a date and a value, perhaps with the time at which each was published."""

from dataclasses import replace

import numpy as np
from pit.loaders import headers
from pit.loaders.records import DAY_HEADERS, RecordReader
from pit.loaders.rows import Document, ReadOptions, Rows

_READER = RecordReader(
    ("series", "series_id", *headers.SYMBOL),
    dates={"date": ("observation_date", *DAY_HEADERS)},
    numbers={"value": ("rate",)},
    required=("date", "value"),
)


def read_rates(document: Document, options: ReadOptions) -> Rows:
    """A row with no value withdraws the one before it."""
    rows = _READER(document, options)
    withdrawn = rows.columns.get("withdrawn", False) | np.isnan(rows.columns["value"])
    return replace(rows, columns=rows.columns | {"withdrawn": withdrawn})
