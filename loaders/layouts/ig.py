"""IG's replies: markets, searches and prices."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pit.loaders import moments
from pit.loaders.cells import Ints
from pit.loaders.grid import Grid
from pit.loaders.layout import Layout, dig
from pit.loaders.rows import ReadOptions
from pit.loaders.stamps import read_stamps

from pit.errors import InputError
from pit.times import DAY, HOUR

_RULES = {
    "min_size": "minDealSize",
    "min_step": "minStepDistance",
    "min_stop": "minNormalStopOrLimitDistance",
    "min_guaranteed_stop": "minControlledRiskStopDistance",
    "max_stop": "maxStopOrLimitDistance",
}
_PARTS = ("open", "high", "low", "close")
_VOLUME = {"volume": "lastTradedVolume"}


def _markets(reply: Any) -> list[Any]:
    return list(reply.get("marketDetails", [reply]))


def _identity(instrument: dict[str, Any]) -> dict[str, Any]:
    currencies = instrument.get("currencies") or []
    default = [each for each in currencies if each.get("isDefault") or len(currencies) == 1]
    return {
        "symbol": instrument["epic"],
        "name": instrument.get("name"),
        "currency": default[0]["code"] if default else None,
        "contract_size": instrument.get("contractSize"),
    }


def _terms(reply: Any) -> list[dict[str, Any]]:
    records = []
    for market in _markets(reply):
        instrument = market["instrument"]
        bands = [
            {key: _number(band.get(key)) for key in ("min", "max", "margin")} | {"currency": band.get("currency")}
            for band in instrument.get("marginDepositBands") or ()
        ]
        record = _identity(instrument) | {
            "lot_size": instrument.get("lotSize"),
            "margin": instrument.get("marginFactor"),
            "margin_unit": instrument.get("marginFactorUnit"),
            "margin_bands": bands or None,
        }
        for name, rule in _RULES.items():
            record[name] = dig(market, f"dealingRules.{rule}.value")
            record[f"{name}_unit"] = dig(market, f"dealingRules.{rule}.unit")
        records.append(record)
    return records


def _number(value: Any) -> float | None:
    """One spelling, so that bands which have not changed are the same text."""
    if value is None:
        return None
    return int(number) if (number := float(value)).is_integer() else number


def _instruments(reply: Any) -> list[dict[str, Any]]:
    instruments = [market["instrument"] for market in _markets(reply)]
    return [_identity(instrument) | {"asset_class": instrument.get("type")} for instrument in instruments]


def _prices(grid: Grid, options: ReadOptions) -> Grid:
    sides = {"": "lastTraded", "bid_": "bid", "ask_": "ask"}
    headers = {prefix + part: f"{part}Price.{side}" for prefix, side in sides.items() for part in _PARTS}
    # Only exchange-traded markets have traded prices.
    filled = {
        name: grid[header] for name, header in headers.items() if header in grid and not grid[header].empty().all()
    }
    fields = {name: cells.values for name, cells in filled.items()}
    written = ("snapshotTime", "snapshotTimeUTC", *headers.values())
    if "snapshotTime" not in grid and "snapshotTimeUTC" not in grid:
        return grid
    local = _clock(grid, "snapshotTime" if "snapshotTime" in grid else "snapshotTimeUTC")
    gaps = np.diff(np.unique(local))
    if len(gaps) > 1 and gaps.min() >= 7 * DAY - HOUR:
        raise InputError(f"{grid.title} has bars a week or more apart, and a bar is at most a day. Ask IG for DAY.")
    if options.daily or (options.daily is None and (not len(gaps) or gaps.min() >= DAY - HOUR)):
        # The account's own clock dates a daily bar: midnight in London is 23:00 UTC the day before.
        moments.refuse_intraday(grid.at(0), np.zeros(len(grid), np.int32), local // DAY * DAY, local)
        time = pa.array(local // DAY * DAY, pa.timestamp("us"))
    elif "snapshotTimeUTC" in grid:
        time = pa.array(_clock(grid, "snapshotTimeUTC"), pa.timestamp("us", "UTC"))
    else:
        time = pa.array(local, pa.timestamp("us"))
    return grid.having({"time": time, **(fields or {"close": np.full(len(grid), np.nan)})}, written)


def _clock(grid: Grid, header: str) -> Ints:
    """The three versions of the API write 2020:09:01-05:00:00, 2020/09/01 05:00:00 and ISO."""
    cells = grid[header]
    cells.refuse(cells.empty(), "is empty, and this row needs a time. Fetch the reply again.")
    iso = pc.replace_substring_regex(cells.trimmed(), r"^(\d{4})[:/](\d\d)[:/](\d\d)[- ]", r"\1-\2-\3 ")
    return read_stamps(cells.holding(iso), ReadOptions()).clock


LAYOUTS = (
    *(
        Layout("ig-market", (kind,), keys=keys, records=records)
        for kind, records in (("terms", _terms), ("instruments", _instruments))
        for keys in (("instrument.epic",), ("marketDetails",))
    ),
    Layout(
        "ig-search",
        ("instruments",),
        keys=("markets", "markets.0.epic"),
        columns={"symbol": "epic", "name": "instrumentName", "asset_class": "instrumentType"},
    ),
    *(
        Layout("ig-prices", ("bars",), keys=("prices", other), columns=_VOLUME, adapt=_prices)
        for other in ("instrumentType", "prices.0.closePrice")
    ),
)
