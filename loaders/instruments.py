"""Instruments: symbols, when they were held, and what is known of their holders."""

import pyarrow.compute as pc
from pit.loaders import headers
from pit.loaders.cells import to_numpy
from pit.loaders.rows import Document, ReadOptions, Rows
from pit.loaders.sheet import Sheet

_TEXTS = {
    "id": (),
    "isin": (),
    "name": ("security_name", "company_name", "security", "company"),
    "exchange": ("listing_exchange",),
    "currency": ("ccy",),
    "calendar": (),
    "asset_class": (),
    "sector": ("gics_sector",),
}
VOCABULARY = headers.Vocabulary(
    "instruments",
    {
        "symbol": headers.SYMBOL,
        "start": headers.START,
        "end": headers.END,
        "known_at": headers.KNOWN_AT,
        "withdrawn": (),
        **_TEXTS,
    },
)
_NASDAQ_FOOTER = "File Creation Time"


def read_instruments(document: Document, options: ReadOptions) -> Rows:
    sheet = Sheet(document, VOCABULARY, options)
    sheet.drop(sheet.blank())
    if len(sheet):
        sheet.drop(to_numpy(pc.starts_with(sheet.at(0).trimmed(), _NASDAQ_FOOTER, ignore_case=True)))
    sheet.refuse_ragged(allow_short=True)
    sheet.refuse_cut_off()
    symbols, codes = sheet["symbol"].listed_symbols()
    span = {role: days for role, days in sheet.span().items() if role in sheet}
    return sheet.rows(symbols, {"symbol": codes, **span, **sheet.texts(_TEXTS)})
