"""Corporate actions: a row for each, or Yahoo's column for each type."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pit.loaders import headers, moments
from pit.loaders.cells import Cells, Floats, Mask
from pit.loaders.rows import Document, ReadOptions, Rows
from pit.loaders.sheet import Sheet

from pit.errors import InputError

_TYPES = {
    "split": ("splits", "stock_split", "stock_splits", "forward_split", "reverse_split", "reverse_stock_split"),
    "dividend": ("dividends", "cash_dividend", "cash", "div", "regular_dividend", "special_dividend"),
    "capital_gain": ("capital_gains",),
    "spin_off": (),
    "delisting": ("delisted", "delist"),
}
_SPELLINGS = {
    headers.squashed(name): code for code, (kind, others) in enumerate(_TYPES.items()) for name in (kind, *others)
}
TYPE_COLUMNS = {"stock_splits": "split", "dividends": "dividend", "capital_gains": "capital_gain"}
_TEXTS = ("child", "currency", "label")
VOCABULARY = headers.Vocabulary(
    "actions",
    {
        "symbol": headers.SYMBOL,
        "ex_date": ("ex_dividend_date", "execution_date", *headers.DATE, "time", headers.DATE_INDEX),
        "type": ("action", "action_type", "kind", "event"),
        "value": ("amount", "cash_amount"),
        "ratio": (),
        "stock_splits": ("split", "splits", "stock_split", "split_ratio"),
        "dividends": ("dividend", "cash_dividend", "dividend_amount"),
        "known_at": headers.KNOWN_AT,
        **dict.fromkeys(("withdrawn", *_TEXTS, "capital_gains"), ()),
    },
)
_RATIO = r"(?i)^(?P<new>[\d.,]+)\s*(?::|/|-?for-?)\s*(?P<old>[\d.,]+)$"


def read_actions(document: Document, options: ReadOptions) -> Rows:
    sheet = Sheet(document, VOCABULARY, options)
    if document.name is not None and not sheet.grid.headers:
        raise InputError(
            f"{sheet.title} is empty, as a failed download is. If there are no actions, give symbol= and no data."
        )
    return actions_in(sheet)


def actions_in(sheet: Sheet) -> Rows:
    sheet.drop(sheet.blank())
    by_column = "type" not in sheet and any(role in sheet for role in TYPE_COLUMNS)
    sheet.refuse_ragged(allow_short=not by_column)
    sheet.refuse_cut_off()
    symbols, codes = sheet.subjects()
    # A symbol alone says that it was asked about and has no actions.
    stated = ~sheet.blank(but="symbol")
    sheet.drop(~stated)
    codes = codes[stated]
    if by_column:
        rows, columns = _from_type_columns(sheet)
        sheet.take(rows)
        codes = codes[rows]
    elif len(sheet) or ("ex_date" not in sheet and "symbol" not in sheet):
        columns = _from_rows(sheet)
    else:
        columns = {"type": np.empty(0, object), "value": np.empty(0)}
    ex_dates = moments.trading_dates(sheet["ex_date"], sheet.options) if len(sheet) else np.empty(0, np.int64)
    columns = {"symbol": codes, "ex_date": ex_dates, **columns, **sheet.texts(_TEXTS)}
    return replace(sheet.rows(symbols, columns), basis=sheet.grid.facts.action_basis, interval=None)


def _from_rows(sheet: Sheet) -> dict[str, NDArray[Any]]:
    types = np.array(list(_TYPES), object)[sheet["type"].choices(_SPELLINGS, tuple(_TYPES))]
    needs_value = (types != "delisting") & ~sheet.withdrawn()
    if "value" not in sheet and "ratio" not in sheet and not needs_value.any():
        return {"type": types, "value": np.full(len(sheet), np.nan)}
    cells = _value_cells(sheet, types == "split")
    values = _values(sheet, {"value": cells}, {"value": types == "split"})["value"]
    cells.refuse(needs_value & np.isnan(values), "is empty, and only a delisting may have no value. Fill it in.")
    _refuse_impossible_splits(cells, needs_value & (types == "split") & (values <= 0))
    cells.refuse(
        sheet["type"].matching("(?i)reverse") & (values > 1),
        "gives more shares, and a reverse split leaves fewer. Give new shares per old, such as 0.1 or 1:10.",
    )
    return {"type": types, "value": values}


def _value_cells(sheet: Sheet, is_split: Mask) -> Cells:
    """Splits may have a column of their own, beside that of cash."""
    if "ratio" not in sheet:
        return sheet["value"]
    if "value" not in sheet:
        return sheet["ratio"]
    value, ratio = sheet["value"], sheet["ratio"]
    return value.holding(pc.if_else(is_split & ~ratio.missing(), ratio.trimmed(), value.trimmed()))


def _from_type_columns(sheet: Sheet) -> tuple[NDArray[np.int64], dict[str, NDArray[Any]]]:
    """The sheet's row for each action, and the actions. Here zero means none, as does a split of one for one."""
    cells = {kind: sheet[role] for role, kind in TYPE_COLUMNS.items() if role in sheet}
    values = _values(sheet, cells, {kind: np.full(len(sheet), kind == "split") for kind in cells})
    if "split" in cells:
        _refuse_impossible_splits(cells["split"], values["split"] < 0)
        values["split"] = np.where(values["split"] == 1, 0, values["split"])
    table = np.column_stack(list(values.values()))
    rows, kinds = np.nonzero(np.nan_to_num(table))
    return rows, {"type": np.array(list(values), object)[kinds], "value": table[rows, kinds]}


def _values(sheet: Sheet, columns: dict[str, Cells], splits: dict[str, Mask]) -> dict[str, Floats]:
    """Numbers, of which those in the rows of splits may be ratios."""
    parts = dict(columns)
    for name, cells in columns.items():
        if splits[name].any() and not pa.types.is_floating(cells.values.type):
            texts = cells.trimmed()
            new, old = pc.if_else(splits[name], pc.extract_regex(texts, _RATIO), None).flatten()
            parts[name], parts[f"{name} per"] = cells.holding(pc.coalesce(new, texts)), cells.holding(old)
    numbers = sheet.numbers(parts)
    values = {}
    for name, cells in columns.items():
        old = numbers.get(f"{name} per", np.full(len(sheet), np.nan))
        _refuse_impossible_splits(cells, (old == 0) | ((numbers[name] == 0) & ~np.isnan(old)))
        values[name] = numbers[name] / np.nan_to_num(old, nan=1)
    return values


def _refuse_impossible_splits(cells: Cells, wrong: Mask) -> None:
    cells.refuse(wrong, "is not a split. Give new shares per old, above zero: 4 or 4:1, and 0.1 or 1:10 in reverse.")
