"""Futures: settlement files, expiry tables and contract specifications."""

import numpy as np
from pit.loaders import headers, moments
from pit.loaders.grid import Facts, Grid
from pit.loaders.layout import Layout
from pit.loaders.rows import ReadOptions

from pit.times import NO_TIME

_PREVIOUS = "Prev. Day Open Interest"
_BRENT = ("LCO", "BRN", "BZ", "B", "CO")


def _open_interest_on_its_day(grid: Grid, options: ReadOptions) -> Grid:
    """Each figure moves to its contract's row before. The last day's is not in the file."""
    if _PREVIOUS not in grid:
        return grid

    def column(role: str, *others: str) -> str | None:
        return next((name for name in (options.columns.get(role, role), *others) if name in grid), None)

    if (date := column("date", options.columns.get("time", "trade_date"), *headers.DATE, "time")) is None:
        return grid  # which is refused for having no dates
    contract = column("symbol", "contract", *headers.SYMBOL)
    codes = np.zeros(len(grid), np.int32) if contract is None else grid[contract].symbols()[1]
    days = moments.days(grid[date], options)
    _, key = np.unique(np.column_stack([codes, days]), axis=0, return_inverse=True)
    stated, owner = np.full(len(grid) + 1, np.nan), np.full(len(grid) + 1, -1)
    # The settlements are read too, since they show the file's decimal mark.
    stated[key], owner[key] = grid.numbers(options, _PREVIOUS, "Settle")[0], codes
    return grid.having({"Open Interest": np.where(owner[key + 1] == codes, stated[key + 1], np.nan)}, (_PREVIOUS,))


def _with_month(grid: Grid, options: ReadOptions) -> Grid:
    """A contract is named after its month of delivery.

    Since March 2016's, Brent expires at the end of the second month before, but these tables go on giving the month
    after expiry. Until then it expired in the middle of a month.
    """
    delivery, last_trade = (
        moments.days(grid[name], options, required=False) for name in ("First.Delivery", "Last.Trade")
    )
    grid["First.Delivery"].refuse(delivery == NO_TIME, "is empty, so the contract's month is not known. Fill it in.")
    month, expires = delivery.view("M8[us]").astype("M8[M]"), last_trade.view("M8[us]")
    late = expires - expires.astype("M8[M]") >= np.timedelta64(20, "D")
    is_brent = np.isin(grid["tick.prefix"].texts(), _BRENT)
    return grid.having({"month": np.where(is_brent & late, expires.astype("M8[M]") + 2, month).astype(str)})


def _only_futures(grid: Grid, options: ReadOptions) -> Grid:
    is_comment = grid["market"].matching("^#")
    return grid.keep((grid["type"].texts() == "future") & (grid["symbol"].texts() != "[*]") & ~is_comment)


LAYOUTS = (
    Layout(
        "settlements",
        ("bars", "observations"),
        headers=("Settle",),
        facts=Facts(basis="raw"),
        adapt=_open_interest_on_its_day,
    ),
    Layout(
        "expiry-table",
        ("contracts",),
        headers=("tick.prefix", "Last.Trade", "First.Delivery"),
        columns={"root": "tick.prefix"},
        adapt=_with_month,
    ),
    Layout(
        "lean-symbol-properties",
        ("roots",),
        headers=("market", "symbol", "type", "contract_multiplier", "minimum_price_variation"),
        columns={
            "exchange": "market",
            "name": "description",
            "currency": "quote_currency",
            "contract_size": "contract_multiplier",
            "tick_size": "minimum_price_variation",
        },
        adapt=_only_futures,
    ),
)
