"""yfinance saves a download with three rows of headers, and a column for each field and ticker."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pit.loaders.frames import stacked
from pit.loaders.grid import Grid
from pit.loaders.headers import DATE, squashed
from pit.loaders.names import symbol_in_name


class DownloadHeader(NamedTuple):
    names: list[str]
    tickers: list[str]  # of all columns but the first
    height: int  # in rows


def download_header(top: list[list[str]]) -> DownloadHeader | None:
    """Its rows are Price and Ticker, in either order, and then Date."""
    if len(top) < 3 or len(top[0]) != len(top[1]) or not all(top[:3]):
        return None
    if squashed(top[0][0]) in DATE and not top[1][0] and "Close" in top[0] and _are_tickers(top[1][1:]):
        return DownloadHeader(top[0], top[1][1:], 2)  # after reset_index()
    levels = {squashed(row[0]): row[1:] for row in top[:2]}
    if levels.keys() == {""} and not any(top[2][1:]):  # older versions do not name the levels
        fields, tickers = sorted((row[1:] for row in top[:2]), key=lambda names: "Close" not in names)
        levels = {"price": fields, "ticker": tickers}
    if levels.keys() != {"price", "ticker"}:
        return None
    height = 2 if re.search(r"\d", top[2][0]) else 3  # an index with no name has no row
    return DownloadHeader(["Date", *levels["price"]], levels["ticker"], height)


def _are_tickers(cells: list[str]) -> bool:
    """A row of units would not have the same text under prices and volume."""
    return len(set(Counter(cells).values())) == 1 and len(set(cells)) < len(cells) and all(map(symbol_in_name, cells))


def stack_download(grid: Grid, tickers: list[str]) -> Grid:
    grid = grid.without_footer()
    labels = {at: label for at, label in enumerate(zip(grid.headers[1:], tickers, strict=True), 1) if any(label)}
    table = stacked({"Date": grid.columns[0]}, list(labels.values()), [grid.columns[at] for at in labels])
    copies = len({ticker for _, ticker in labels.values()})
    # Any row of the wrong width stays so, although the number of columns changes.
    widths = None if grid.widths is None else np.tile(grid.widths - len(grid.headers) + table.num_columns, copies)
    return replace(
        grid,
        headers=table.column_names,
        columns=table.columns,
        lines=np.tile(grid.lines, copies),
        widths=widths,
        yfinance_download=True,
    )
