"""Futures: roots, contracts, their daily figures, and given rolls."""

import numpy as np
from pit.loaders import headers
from pit.loaders.records import DAY_HEADERS, RecordReader
from pit.loaders.rows import Document, ReadOptions, Rows

_CONTRACT = (*headers.SYMBOL, "contract")
_SPECIFICATION = {"contract_size": ("multiplier", "point_value"), "tick_size": ("tick",)}
_DATES = {"expiry": ("expiration", "expiry_date"), "last_trade": ("last_trade_date",), "first_notice": ()}

read_roots = RecordReader(
    "roots",
    ("root", *headers.SYMBOL),
    numbers=_SPECIFICATION,
    texts={"name": (), "exchange": (), "currency": (), "calendar": (), "months": ("cycle",)},
)
read_observations = RecordReader(
    "observations",
    _CONTRACT,
    dates={"date": ("trade_date", *DAY_HEADERS)},
    numbers={
        "settlement": headers.SETTLEMENT,
        "volume": ("total_volume", "vol", "px_volume"),
        "open_interest": ("oi", "open_int"),
    },
    required=("date",),
)
read_rolls = RecordReader(
    "rolls",
    ("root",),
    dates={"date": ("roll_date", *DAY_HEADERS)},
    texts={"contract": ("to",)},
    required=("date", "contract"),
)
CONTRACTS = RecordReader(
    "contracts",
    (),
    dates={"first_trade": ("listed",), **_DATES},
    numbers=_SPECIFICATION,
    texts={"symbol": _CONTRACT, "root": (), "month": ("contract_month", "delivery_month"), "currency": ()}
    | {f"{name}_status": () for name in _DATES},
)


def read_contracts(document: Document, options: ReadOptions) -> Rows:
    """A row has a symbol, or a root and a month, or all three. So its symbol is plain text, as `contract`."""
    sheet = CONTRACTS.sheet(document, options)
    codes = np.zeros(len(sheet), np.int32)
    columns = CONTRACTS.columns(sheet, codes)
    if "symbol" in sheet:
        columns["contract"] = columns["symbol"]
    elif "root" not in sheet:
        raise sheet.lacks("symbol")
    return sheet.rows([""], columns | {"symbol": codes})
