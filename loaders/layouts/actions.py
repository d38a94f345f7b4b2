"""Vendors' files of dividends alone, or of splits alone."""

import pyarrow.compute as pc
from pit.loaders.grid import Facts, Grid
from pit.loaders.layout import Layout
from pit.loaders.rows import ReadOptions


def _split_layout(new: str, old: str) -> Layout:
    def ratios(grid: Grid, options: ReadOptions) -> Grid:
        written = pc.binary_join_element_wise(grid[new].trimmed(), grid[old].trimmed(), ":")
        return grid.having({"Stock Splits": written}, (new, old))

    return Layout("splits", ("actions",), (new, old), _has_no_types, adapt=ratios)


def _has_no_types(grid: Grid) -> bool:
    return not any(header in grid for header in ("type", "action", "action_type", "kind", "event"))


LAYOUTS = (
    Layout(
        "nasdaq",
        ("actions",),
        ("Ex/EFF Date", "Type", "Cash Amount"),
        columns={"ex_date": "Ex/EFF Date", "value": "Cash Amount"},
        facts=Facts(action_basis="raw", month_first=True),
    ),
    *(
        Layout("dividends", ("actions",), ("ex_dividend_date", cash), _has_no_types, columns={"dividends": cash})
        for cash in ("amount", "cash_amount")
    ),
    _split_layout("split_to", "split_from"),
    _split_layout("numerator", "denominator"),
)
