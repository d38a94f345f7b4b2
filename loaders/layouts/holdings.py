"""Funds' holdings and exchanges' directories, as lists of members or of instruments."""

import re
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pit.loaders import moments
from pit.loaders.cells import Cells, Mask
from pit.loaders.grid import Grid
from pit.loaders.layout import Layout
from pit.loaders.rows import ReadOptions

from pit import times
from pit.errors import some, warn

_LISTS = ("members", "instruments")
_AS_OF = re.compile(r"(?:as of(?: date)?|fonds\w+ (?:per|am)|^date:)[\s:]*(.*\d)", re.IGNORECASE)
_NOT_SECURITIES = (
    r"cash|money market|geldmarkt|barmittel|future|forward|^fx$|swap|option|deriv|collateral|currenc|devisen"
)
# SPDR gives no asset class, so only a name or a ticker gives these away.
_NOT_A_COMPANY = (
    r"money market|liquid reserves|\bfut\b.*\d\d$|e-?mini\b|^contra |^net other assets|^cash( collateral.*)?$"
    r"|^(u\.?s\.?|canadian|australian|hong kong|singapore|new zealand) dollar$"
    r"|^(euro|euro currency|pound sterling|japanese yen|swiss franc)$"
)
_NO_TICKER = r"^[-\s]*$|^cash_"
_CREATED = re.compile(r"File Creation Time: ?(\d{10}:\d\d)", re.IGNORECASE)
_GERMAN = {"sector": "Sektor", "asset_class": "Anlageklasse", "exchange": "Börse", "currency": "Marktwährung"}


def _ishares(ticker: str, weight: str, columns: dict[str, str]) -> Layout:
    asset_class, sector = columns.get("asset_class", "Asset Class"), columns.get("sector", "Sector")

    def is_a_fund(grid: Grid) -> bool:
        return weight in grid or "Market Value" in grid or _as_of(grid) is not None

    def securities(grid: Grid, options: ReadOptions) -> Grid:
        # A fund of funds goes on with a second table, of what its funds hold.
        grid = grid.keep(np.cumsum(grid[ticker].texts() == grid[ticker].header) == 0)
        other = _matches(grid[asset_class], _NOT_SECURITIES) | _is_note(grid, grid[asset_class].empty())
        if sector in grid:
            other |= _matches(grid[sector], "cash|derivat")
        return _dated_securities(grid.keep(~other), ticker, options)

    # Currency is the fund's, in which the values are given.
    return Layout(
        "ishares",
        _LISTS,
        (ticker, asset_class),
        is_a_fund,
        columns={"symbol": ticker, "currency": "Market Currency"} | columns,
        ignored=("Currency", "Währung", "Effective Date"),
        adapt=securities,
    )


def _spdr(ticker: str) -> Layout:
    def securities(grid: Grid, options: ReadOptions) -> Grid:
        other = _matches(grid["Name"], _NOT_A_COMPANY) | _is_note(grid, grid["Weight"].empty())
        return _dated_securities(grid.keep(~other), ticker, options)

    columns = {"symbol": ticker, "currency": "Local Currency"}
    return Layout("spdr", _LISTS, ("Name", ticker, "Weight", "Shares Held"), columns=columns, adapt=securities)


def _is_note(grid: Grid, empty: Mask) -> Mask:
    """A last row that was cut off lacks cells too, and must stay to be refused."""
    cut_off = np.zeros(len(grid), bool)
    cut_off[-1:] = grid.unterminated and len(grid) > 0 and " " not in str(grid.at(0).texts()[-1])
    return empty & ~cut_off


def _dated_securities(grid: Grid, ticker: str, options: ReadOptions) -> Grid:
    nameless = _matches(grid[ticker], _NO_TICKER)
    if (unlisted := nameless & ~_matches(grid[ticker], "^cash_")).any():
        places = f"{grid.unit} {some(grid.lines[unlisted])}"
        warn(f"{grid.title}: holdings without a ticker were skipped ({places}). If they are members, fill them in.")
    grid = grid.keep(~nameless)
    trimmed = {
        header: grid[header].trimmed() for header in ("Sector", "Sektor", "Exchange", "Börse", "ISIN") if header in grid
    }
    grid = grid.having(
        {header: pc.if_else(pc.match_substring_regex(texts, "^-+$"), "", texts) for header, texts in trimmed.items()}
    )
    if (written := _as_of(grid)) is None:
        return grid
    line, text = written
    cells = Cells("the date", pa.chunked_array([[text]]), np.array([line]), f"{grid.title}, {grid.unit}")
    return grid.saying(effective=int(moments.days(cells, options)[0]))


def _as_of(grid: Grid) -> tuple[int, str] | None:
    found = ((line, _AS_OF.search(" ".join(filter(None, cells)))) for line, cells in enumerate(grid.titles, 1))
    return next(((line, match[1]) for line, match in found if match), None)


def _matches(cells: Cells, pattern: str) -> Mask:
    return cells.matching(f"(?i){pattern}")


def _directory(grid: Grid, options: ReadOptions) -> Grid:
    if "Exchange" not in grid and "Listing Exchange" not in grid and "Market Category" in grid:
        grid = grid.having({"exchange": "NASDAQ"})
    for found in filter(None, map(_CREATED.match, grid.footer)):
        try:
            created = datetime.strptime(found[1], "%m%d%Y%H:%M").replace(tzinfo=times.zone_named("America/New_York"))
        except ValueError:
            continue
        return grid.saying(known_at=min(times.from_datetime(created), times.now()))
    return grid


LAYOUTS = (
    _ishares("Ticker", "Weight (%)", {}),
    _ishares("Issuer Ticker", "Weight (%)", {}),
    _ishares("Emittententicker", "Gewichtung (%)", _GERMAN),
    _ishares("Ticker", "Gewichtung (%)", _GERMAN),
    _spdr("Ticker"),
    _spdr("Identifier"),
    Layout("nasdaq-directory", _LISTS, ("Security Name", "Test Issue"), adapt=_directory),
)
