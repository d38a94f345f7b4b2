"""Instruments: symbols, when they were held, and what is known of their holders."""

from pit.loaders import headers, moments
from pit.loaders.rows import Document, ReadOptions, Rows
from pit.loaders.sheet import Sheet

_TEXTS = {"id": (), "calendar": (), **headers.DETAILS}
_NUMBERS = {"tick_size": ("tick",), "contract_size": (), "price_multiplier": ()}
_DATES = {
    "listed": ("listing_date", "list_date", "ipo_date", "first_trade_date"),
    "delisted": ("delisting_date", "delist_date"),
}
VOCABULARY = headers.Vocabulary(
    "instruments",
    {
        "symbol": (*headers.SYMBOL, *headers.CODES),
        "start": headers.START,
        "end": headers.END,
        "known_at": headers.KNOWN_AT,
        "withdrawn": (),
        **_TEXTS,
        **_NUMBERS,
        **_DATES,
    },
)


def read_instruments(document: Document, options: ReadOptions) -> Rows:
    sheet = Sheet(document, VOCABULARY, options)
    sheet.tidy()
    symbols, codes = sheet["symbol"].listed_symbols()
    span = {role: days for role, days in sheet.span().items() if role in sheet}
    dates = {role: moments.days(sheet[role], sheet.options, required=False) for role in _DATES if role in sheet}
    numbers = sheet.numbers({role: sheet[role] for role in _NUMBERS if role in sheet})
    return sheet.rows(symbols, {"symbol": codes, **span, **dates, **numbers, **sheet.texts(_TEXTS)})
