"""Ticks: a time, a symbol, and a bid and an ask or a trade's price and size."""

from dataclasses import replace

import numpy as np
from pit.loaders import headers, moments
from pit.loaders.bars import time_cells, time_role_of
from pit.loaders.rows import Document, ReadOptions, Rows
from pit.loaders.sheet import Sheet

from pit import times

_VALUES = {
    "bid": ("bid_price", "bid_px", "best_bid", "best_bid_price", "px_bid", "rate_bid"),
    "ask": ("ask_price", "ask_px", "best_ask", "best_ask_price", "px_ask", "rate_ask", "offer", "ofr"),
    "price": ("last", "last_price", "trade_price", "ltp"),
    "size": ("qty", "quantity", "last_size", "trade_size", "volume", "amount"),
}
_CLOSES = {"bid": "bid_close", "ask": "ask_close"}
VOCABULARY = headers.Vocabulary(
    "ticks",
    {
        "symbol": (*headers.SYMBOL, "pair", "epic", "instrument", "currency_pair"),
        "time": ("datetime", "timestamp", "transact_time", "transaction_time", "utm", headers.DATE_INDEX),
        "date": ("day",),
        **_VALUES,
        **dict.fromkeys(_CLOSES.values(), ()),
    },
    numeric=(*_VALUES, *_CLOSES.values()),
)


def read_ticks(document: Document, options: ReadOptions) -> Rows:
    """Bars of quotes give their closing quotes, and then the rows have an `interval`."""
    sheet = Sheet(document, VOCABULARY, options)
    sheet.tidy()
    role = time_role_of(sheet)
    closes = {name: close for name, close in _CLOSES.items() if close in sheet}
    roles = closes or {name: name for name in _VALUES if name in sheet and (name != "size" or "price" in sheet)}
    values = sheet.numbers({name: sheet[each] for name, each in (roles or {"bid": "bid"}).items()})
    symbols, codes = sheet.subjects()
    time, _ = moments.bar_starts(time_cells(sheet, role), sheet.options)
    sheet[role].refuse(time > times.now(), "is in the future. Check zone= and date_format=.")
    absent = {name: np.full(len(time), np.nan) for name in _VALUES}
    rows = sheet.rows(symbols, {"symbol": codes, "time": time, **absent, **values})
    return replace(rows, interval=(rows.interval or "unknown") if closes else None)
