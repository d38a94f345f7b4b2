"""Reference data whose reading is no more than a list of typed columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pit.loaders import headers, moments
from pit.loaders.cells import Codes
from pit.loaders.rows import Document, ReadOptions, Rows
from pit.loaders.sheet import Sheet

Roles = Mapping[str, Sequence[str]]  # each with the other headers that it goes by


@dataclass(frozen=True)
class RecordReader:
    """A column that the input lacks is left out of the rows, unless it is required."""

    kind: str
    subject: Sequence[str] = headers.SYMBOL  # headers of the `symbol` column: whatever the rows are about
    dates: Roles = field(default_factory=dict)
    numbers: Roles = field(default_factory=dict)
    texts: Roles = field(default_factory=dict)
    required: Sequence[str] = ()

    @cached_property
    def vocabulary(self) -> headers.Vocabulary:
        shared = {"symbol": self.subject, "known_at": headers.KNOWN_AT, "withdrawn": ()}
        roles = {**shared, **self.dates, **self.numbers, **self.texts}
        return headers.Vocabulary(self.kind, roles, numeric=tuple(self.numbers))

    def __call__(self, document: Document, options: ReadOptions) -> Rows:
        sheet = self.sheet(document, options)
        symbols, codes = sheet.subjects()
        columns = self.columns(sheet, codes)
        if "date" in self.required:
            sheet.refuse_several_symbols(columns["date"])
        return sheet.rows(symbols, columns)

    def sheet(self, document: Document, options: ReadOptions) -> Sheet:
        sheet = Sheet(document, self.vocabulary, options)
        sheet.tidy()
        return sheet

    def columns(self, sheet: Sheet, codes: Codes) -> dict[str, NDArray[Any]]:
        def given(roles: Roles) -> list[str]:
            return [role for role in roles if role in sheet or role in self.required]

        return {
            "symbol": codes,
            **{role: moments.days(sheet[role], sheet.options, role in self.required) for role in given(self.dates)},
            **sheet.numbers({role: sheet[role] for role in given(self.numbers)}),
            **{role: np.asarray(sheet[role].texts()) for role in given(self.texts)},
        }


DAY_HEADERS = (*headers.DATE, "time", headers.DATE_INDEX)
_MEASURES = ("min_size", "min_step", "min_stop", "min_guaranteed_stop", "max_stop", "margin")

read_terms = RecordReader(
    "terms",
    (*headers.SYMBOL, "epic"),
    dates={"valid_from": ("effective", *headers.START)},
    numbers=dict.fromkeys((*_MEASURES, "lot_size", "contract_size"), ()),
    texts=dict.fromkeys(
        (*(f"{name}_unit" for name in _MEASURES), "margin_bands", "instrument", "name", "currency"), ()
    ),
)
read_forecasts = RecordReader(
    "forecasts", numbers={"value": ("forecast", "prediction")}, texts={"horizon": (), "target": ()}, required=("value",)
)
read_sessions = RecordReader(
    "sessions",
    ("calendar",),
    dates={"date": (*DAY_HEADERS, *headers.START), "end": headers.END},
    texts={"status": (), "open": (), "close": (), "break_start": (), "break_end": (), "reason": ("note",)},
    required=("date",),
)
