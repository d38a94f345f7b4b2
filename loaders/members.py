"""Membership: one list, dated lists, ranges, or additions and removals."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pit.loaders import headers
from pit.loaders.cells import Cells, Ints, to_numpy
from pit.loaders.expected import PLAIN
from pit.loaders.rows import Document, ReadOptions, Rows
from pit.loaders.sheet import Sheet

from pit.arrays import Columns
from pit.errors import InputError, some, warn

VOCABULARY = headers.Vocabulary(
    "members",
    {
        "symbol": (*headers.SYMBOL, "holding_ticker", *headers.CODES, "constituent", "member"),
        "symbols": ("tickers", "constituents", "members"),
        "effective": ("effective_date", "as_of", "as_of_date", *headers.DATE),
        "start": (*headers.START, "joined", "entry_date", "in_date"),
        "end": (*headers.END, "date_removed", "left", "exit_date", "out_date", "removal_date"),
        "date_added": (),
        "is_member": ("in_index", "in_universe", "is_constituent"),
        "add": ("added", "additions", "added_ticker"),
        "remove": ("removed", "removals", "deletions", "removed_ticker"),
        "action": ("change",),
        "known_at": headers.KNOWN_AT,
        **headers.DETAILS,
    },
)
_OF_LISTS = {"symbol", "effective", "is_member", "known_at", *headers.DETAILS}
_TICKER = re.compile(r"(?!NAME$|STOCK$|LIST$|ISIN$|CUSIP$)([A-Z]{1,5}|\d{4,6})([-.][A-Z]{1,2})?")
_ENDING = re.compile(r"(^|_)(end|until|till|exit|remov|delet|drop|last_da)")
_CHANGES = {
    **dict.fromkeys(("add", "added", "addition", "in", "join", "joined", "+", "+1", "1"), 1),
    **dict.fromkeys(("remove", "removed", "removal", "delete", "deleted", "deletion", "out", "drop", "-", "-1"), -1),
}


def read_members(document: Document, options: ReadOptions) -> Rows:
    sheet = Sheet(document, VOCABULARY, options)
    if document.frame is None and (first := _tickers_taken_for_headers(sheet)):
        return _bare_list(sheet, first)
    _take_dates_from_index(sheet)
    if document.frame is None:  # in a frame, an empty row is likelier the ticker NA, and earns a warning
        sheet.drop(sheet.blank())
    # Stray cells cannot displace a symbol that comes first, if nothing else is needed.
    if sheet.roles.get("symbol") != 0 or sheet.roles.keys() - {"symbol", "date_added", *headers.DETAILS}:
        sheet.refuse_ragged(allow_short=True)
    sheet.refuse_cut_off()
    if "is_member" in sheet and sheet.roles.keys() <= _OF_LISTS:  # beside a range, it would mean "still in"
        sheet.drop(~sheet["is_member"].flags())
    if "end" not in sheet and "effective" not in sheet and sheet.layout is PLAIN:
        _refuse_unread_ends(sheet)
    if "add" in sheet or "remove" in sheet:
        return _additions_and_removals(sheet)
    if "symbols" in sheet and "symbol" not in sheet:
        rows, cells = _unpacked(sheet["symbols"])
        sheet.take(rows)
        details = {}
    else:
        cells, details = _filled_symbols(sheet), _details(sheet)
    symbols, codes = cells.listed_symbols()
    columns = {"symbol": codes, **details}
    if "start" in sheet or "end" in sheet:
        # Beside a date of removal, the date added starts a range. Alone, it says nothing of the list's date.
        if "start" not in sheet and "date_added" in sheet:
            sheet.roles["start"] = sheet.roles["date_added"]
        return sheet.rows(symbols, columns | sheet.span(), "ranges")
    if "action" in sheet and ("effective" in sheet or _names_changes(sheet)):
        change = sheet["action"].choices(_CHANGES, ("add", "remove"))
        return sheet.rows(symbols, columns | {"effective": sheet.days("effective"), "change": change}, "changes")
    if "effective" in sheet:
        return sheet.rows(symbols, columns | {"effective": sheet.days("effective")}, "dated")
    if (day := sheet.grid.facts.effective) is not None:
        return sheet.rows(symbols, columns | {"effective": np.full(len(sheet), day)}, "dated")
    return sheet.rows(symbols, columns, "list")


def _tickers_taken_for_headers(sheet: Sheet) -> list[str]:
    """Of a file with a ticker on each line. If one is spelled like a header, as SYM is, those above pass for titles."""
    grid = sheet.grid
    top = [",".join(cells) for cells in (*grid.titles, grid.headers)]
    has_header = bool(sheet.roles) and not grid.titles
    return [] if has_header or grid.unit == "record" or not all(map(_TICKER.fullmatch, top)) else top


def _bare_list(sheet: Sheet, first: list[str]) -> Rows:
    sheet.tidy()
    warn(f"{sheet.title} has no header, so {first[0]!r} was taken as a member. If it is the header, write 'symbol'.")
    texts = pa.chunked_array([pa.array(first), sheet.at(0).trimmed()])
    lines = np.append(np.arange(1, len(first) + 1), sheet.lines)
    symbols, codes = Cells("symbol", texts, lines, sheet.place).listed_symbols()
    return Rows(symbols, {"symbol": codes, "line": lines}, "list")


def _refuse_unread_ends(sheet: Sheet) -> None:
    """Under headers that are not recognised, ranges would pass for one list, in which nobody ever left.

    They show as a full column of dates, and another that is called an end or is empty for those who are still in.
    """
    starts, ends = [], []
    for position in sheet.unloaded():
        cells = sheet.at(position)
        if not cells.holds_dates():
            continue
        if not cells.missing().any() and not _ENDING.search(headers.snake_case(cells.header)):
            starts.append(cells.header)
        elif position not in sheet.roles.values():
            ends.append(cells.header)
    if starts and ends:
        raise InputError(
            f"{sheet.title} may hold ranges that end on {ends[0]!r}. If so, give columns={{'start': {starts[0]!r}, "
            f"'end': {ends[0]!r}}}, where an end is the first day out. If it is one list, remove that column."
        )


def _details(sheet: Sheet) -> Columns:
    """None in a row that has too many cells, since they may be under the wrong headers."""
    overlong = sheet.surplus() > 0
    return {role: np.where(overlong, np.array(None), texts) for role, texts in sheet.texts(headers.DETAILS).items()}


def _take_dates_from_index(sheet: Sheet) -> None:
    """An index with no name may hold row numbers, too."""
    if "effective" not in sheet and headers.DATE_INDEX in sheet.grid.headers and len(sheet):
        position = sheet.grid.headers.index(headers.DATE_INDEX)
        if re.match(r"\d+[-/.]\d+[-/.]\d", str(sheet.at(position).values[0])):
            sheet.roles["effective"] = position


def _names_changes(sheet: Sheet) -> bool:
    """A list copied from a quote page has a Change column too, of prices."""
    words, _ = sheet.at(sheet.roles["action"]).distinct()
    return any(word.isalpha() and word.lower() in _CHANGES for word in words.to_pylist())


def _filled_symbols(sheet: Sheet) -> Cells:
    cells = sheet["symbol"]
    empty = cells.empty()
    if empty.any() and not empty.all():
        skipped = f"{sheet.grid.unit} {some(sheet.lines[empty])}"
        warn(f"{sheet.title}: rows without a symbol were skipped ({skipped}). If they are members, fill them in.")
    # Files joined end to end repeat their header.
    sheet.drop(empty | to_numpy(pc.equal(cells.trimmed(), cells.header)))
    return sheet["symbol"]


def _additions_and_removals(sheet: Sheet) -> Rows:
    if "symbol" in sheet:
        raise InputError(
            f"{sheet.title} has a symbol column beside its added or removed column, so those may be dates. "
            "If so, name them with columns={'start': 'added', 'end': 'removed'}; if not, remove the symbol column."
        )
    parts = {sign: _unpacked(sheet[role]) for role, sign in (("add", 1), ("remove", -1)) if role in sheet}
    rows = np.concatenate([rows for rows, _ in parts.values()])
    order = np.argsort(rows, kind="stable")
    change = np.concatenate([np.full(len(rows), sign) for sign, (rows, _) in parts.items()])[order]
    texts = pa.chunked_array([chunk for _, cells in parts.values() for chunk in cells.values.chunks], pa.string())
    sheet.take(rows[order])
    symbols, codes = Cells("symbol", texts.take(order), sheet.lines, sheet.place).listed_symbols()
    return sheet.rows(symbols, {"symbol": codes, "effective": sheet.days("effective"), "change": change}, "changes")


def _unpacked(cells: Cells) -> tuple[Ints, Cells]:
    """The symbols in cells that each hold a list of them, and the row of each."""
    lists = pc.split_pattern_regex(cells.trimmed(), "[,;]")
    texts = pc.utf8_trim(lists.flatten(), " []'\"")
    filled = to_numpy(pc.not_equal(texts, ""))
    rows = to_numpy(pc.list_parent_indices(lists))[filled]
    return rows, Cells(cells.header, pa.chunked_array([texts.filter(pa.array(filled))]), cells.lines[rows], cells.place)
