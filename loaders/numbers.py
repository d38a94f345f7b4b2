"""Numbers as people and spreadsheets write them. One input has one decimal mark."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pit.loaders.cells import Cells, Floats, Mask, any_matches, in_use, is_missing, matches, to_numpy

from pit.errors import InputError

_GAP = r"[\s\x{a0}\x{202f}]"
_SIGN = r"(US|HK|NZ|[ACRS])?[$€£¥￥₹₩₽₺₪]|zł|Kč"
_ORNAMENTS = rf"{_GAP}*({_SIGN}){_GAP}*|^(CHF|kr\.?){_GAP}+|{_GAP}+(CHF|kr\.?)$"
# Each pattern, and what it is in a plain number. Accountants put a negative one in brackets, or its sign last.
_PLAINLY = {
    _ORNAMENTS: "",
    "\N{MINUS SIGN}": "-",
    r"^\((.+)\)$|^(\d|\d.*\d)-$": r"-\1\2",
    rf"{_GAP}([kKMB])$": r"\1",
}
_SPACERS = r" '’\x{a0}\x{202f}"  # noqa: RUF001
_OTHER_MARK = {".": ",", ",": "."}
_POWERS = {"k": "e3", "K": "e3", "M": "e6", "B": "e9"}


def is_numeric(cells: Cells) -> bool:
    """Whether a column of unknown meaning is meant to hold numbers: most of what it has are."""
    if cells.holds_numbers():
        return bool(cells.values.null_count < len(cells.values) or not len(cells.values))
    if not cells.holds_text():
        return False
    written = _Written(cells)
    present = np.count_nonzero(~written.missing[written.codes])
    return bool(min(np.count_nonzero(written.misfits(mark)) for mark in ".,") < present / 2)


def read_numbers(columns: Mapping[str, Cells], decimal: str | None, semicolons: bool) -> dict[str, Floats]:
    """`semicolons` says that the file is of the sort in which 1.234 may be over a thousand."""
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal={decimal!r} is not a decimal mark. Use '.' or ','.")
    written = {name: _Written(cells) for name, cells in columns.items() if not cells.holds_numbers()}
    mark = decimal or (_decimal_mark(list(written.values()), semicolons) if written else ".")
    numbers = {}
    for name, cells in columns.items():
        numbers[name] = written[name].read(mark) if name in written else _floats(cells.values)
        cells.refuse(np.isinf(numbers[name]), "is not a finite number. Correct it, or leave it empty.")
    return numbers


def _floats(values: pa.ChunkedArray) -> Floats:
    return to_numpy(values).astype(np.float64, copy=False)


def _decimal_mark(columns: list["_Written"], semicolons: bool) -> str:
    if not semicolons and not any(column.containing(",").any() for column in columns):
        return "."
    point, comma = (sum(np.count_nonzero(column.misfits(mark)) for column in columns) for mark in ".,")
    if point == comma == 0:
        for column in columns:
            column.cells.refuse(
                column.containing("[.,]"),
                "is ambiguous: its mark may separate decimals or thousands. Give decimal='.' or decimal=','.",
            )
    return "," if comma < point else "."


def _number_pattern(mark: str) -> str:
    # One number has one kind of separator, so the comma of 21 098,827 is its decimal mark.
    grouped = "|".join(rf"[1-9]\d{{0,2}}(?:[{each}]\d{{3}})+" for each in (_SPACERS, _OTHER_MARK[mark]))
    grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""  # as in India
    digits = rf"(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)"
    return rf"^[-+]?{digits}(?:[eE][-+]?\d+|[kKMB])?$"


class _Written:
    """A column of numbers as text."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self.texts, self.codes = cells.distinct()
        self._is_bare = not any_matches(self.texts, r"[^\d.,-]|\d-")
        self._misfits: dict[str, Mask] = {}
        if not self._is_bare:
            for pattern, replacement in _PLAINLY.items():
                self.texts = pc.replace_substring_regex(self.texts, pattern, replacement)
        self.missing = is_missing(self.texts)

    def containing(self, pattern: str) -> Mask:
        return self._matching(pattern, absent=False)

    def misfits(self, mark: str) -> Mask:
        if mark not in self._misfits:
            self._misfits[mark] = ~self._matching(_number_pattern(mark), absent=True)
        return self._misfits[mark]

    def read(self, mark: str) -> Floats:
        self.cells.refuse(
            self.misfits(mark), f"is not a number such as 1234{mark}5. Correct it, leave it empty, or give decimal=."
        )
        plain = pc.replace_substring(pc.replace_substring(self.texts, _OTHER_MARK[mark], ""), mark, ".")
        if not self._is_bare:
            plain = pc.replace_substring_regex(plain, f"[{_SPACERS}]", "")
            for letter, power in _POWERS.items():
                plain = pc.replace_substring(plain, letter, power)
        # A text that no row uses any more may be anything.
        wanted = in_use(plain, self.codes)
        return _floats(pc.if_else(wanted & ~self.missing, plain, None).cast(pa.float64()))[self.codes]

    def _matching(self, pattern: str, absent: bool) -> Mask:
        return np.where(self.missing, absent, matches(self.texts, pattern))[self.codes]
