"""One column of an input, which can say where each of its values came from."""

import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pit.errors import InputError, some, warn

Ints: TypeAlias = NDArray[np.int64]
Codes: TypeAlias = NDArray[np.int32]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]

# How an absent number or date is written. Never applied to text: NA and NAN are tickers.
MISSING = (
    *("", "null", "NULL", "Null", "None", "nan", "NaN", "NAN", "NaT", "<NA>", r"\N", ".", "..", "-", "--"),
    *("NA", "N/A", "n/a", "N.A.", "n.a.", "#N/A", "#N/A N/A", "ND"),
)
_DASHES = r"^:?[-\x{2013}\x{2014}]+:?$"  # also a rule under a header
_MISSING = pa.array(MISSING)
_DATE = r"^(\d+[-/. ]\w+[-/. ]\d|(19|20)\d\d[01]\d[0-3]\d$|[A-Za-z]{3,9} \d\d?,? \d{4})"
_PADDING = ' \t\r\n"\u00a0\u200b\u202f\ufeff'
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1"), 1) | dict.fromkeys(("false", "f", "no", "n", "0", ""), 0)


def to_numpy(values: Any) -> NDArray[Any]:
    if isinstance(values, pa.ChunkedArray):
        return np.asarray(values.to_numpy())
    return np.asarray(values.to_numpy(zero_copy_only=False))


def as_written(cell: Any) -> str:
    try:
        value = cell.as_py()
    except OverflowError:  # Python has no year past 9999
        value = cell.value
    return "" if value is None else str(value).strip()


def in_use(texts: pa.Array, codes: Codes) -> Mask:
    """Which of a column's distinct texts any row still has."""
    used = np.zeros(len(texts), bool)
    used[codes] = True
    return used


def is_missing(texts: Any) -> Mask:
    return np.asarray(to_numpy(pc.is_in(texts, _MISSING)) | matches(texts, _DASHES))


def matches(texts: Any, pattern: str) -> Mask:
    """False where there is no text."""
    return to_numpy(pc.match_substring_regex(texts, pattern).fill_null(False))


def any_matches(texts: Any, pattern: str) -> bool:
    return bool(matches(texts, pattern).any())


@dataclass(frozen=True)
class Cells:
    header: str
    values: pa.ChunkedArray
    lines: Ints
    place: str  # what precedes the number in a message: "AAPL.csv, line"
    beside: Sequence[pa.ChunkedArray] = ()  # all of the input's columns, which may settle what this one cannot

    def describe(self, row: int) -> str:
        return f"{self.place} {self.lines[row]}: {self.header} {as_written(self.values[int(row)])[:80]!r}"

    def refuse(self, wrong: Mask, problem: str) -> None:
        """Raise for the first wrong row, if there is one."""
        if wrong.any():
            others = np.count_nonzero(wrong) - 1
            more = f" ({others:,} more like it.)" if others else ""
            raise InputError(f"{self.describe(int(wrong.argmax()))} {problem}{more}")

    def take(self, rows: Ints) -> "Cells":
        return replace(self, values=self.values.take(rows), lines=self.lines[rows])

    def holding(self, values: Any) -> "Cells":
        return replace(self, values=pa.chunked_array([values]))

    def distinct(self) -> tuple[pa.Array, Codes]:
        """Trimmed texts, with "" for none, and each row's position in them: work is then done once per text."""
        try:
            values = self.values
            if not pa.types.is_dictionary(values.type):
                values = _as_text(values).dictionary_encode()
            encoded = values.combine_chunks()
            texts = pc.utf8_trim(encoded.dictionary.cast(pa.string()), _PADDING)
        except pa.ArrowException:
            problem = f"is of type {self.values.type}, which is neither text, a number nor a date. Convert it."
            raise InputError(f"{self.describe(0)} {problem}") from None
        codes = encoded.indices.cast(pa.int32())
        if codes.null_count:
            codes, texts = codes.fill_null(len(texts)), pa.concat_arrays([texts, pa.array([""])])
        return texts.fill_null("") if texts.null_count else texts, to_numpy(codes)

    def holds_text(self) -> bool:
        kind = self.values.type
        return not (pa.types.is_temporal(kind) or pa.types.is_nested(kind) or pa.types.is_binary(kind))

    def holds_numbers(self) -> bool:
        """By its type. `numbers.is_numeric` also looks at text."""
        return bool(pa.types.is_floating(self.values.type) or pa.types.is_integer(self.values.type))

    def holds_dates(self) -> bool:
        """By its type, or by the look of every cell that is filled."""
        if pa.types.is_temporal(self.values.type) or not self.holds_text():
            return bool(pa.types.is_temporal(self.values.type))
        texts, codes = self.distinct()
        filled = in_use(texts, codes) & ~is_missing(texts)
        return bool(filled.any() and matches(texts, _DATE)[filled].all())

    def matching(self, pattern: str) -> Mask:
        texts, codes = self.distinct()
        return matches(texts, pattern)[codes]

    def trimmed(self) -> pa.Array:
        texts, codes = self.distinct()
        return texts.take(codes)

    def empty(self) -> Mask:
        if self.holds_numbers() or not self.holds_text():
            return to_numpy(self.values.is_null(nan_is_null=True))
        return self.matching("^$")

    def missing(self) -> Mask:
        """Empty, or marked as having no number or date."""
        texts, codes = self.distinct()
        return is_missing(texts)[codes]

    def wordless(self) -> Mask:
        """Empty, or only punctuation, such as a rule drawn under a table."""
        if self.holds_numbers() or not self.holds_text():
            return self.empty()
        return ~self.matching(r"[\pL\pN]")

    def texts(self) -> NDArray[np.object_]:
        texts, codes = self.distinct()
        return np.array([_as_typed(text) or None for text in texts.to_pylist()], object)[codes]

    def symbols(self) -> tuple[list[str], Codes]:
        """The symbols that occur, once each, and each row's position in them. An empty one is refused."""
        texts, codes = self.distinct()
        used = in_use(texts, codes)
        positions: dict[str, int] = {}
        merged = np.zeros(len(texts), np.int32)
        # A spreadsheet's user writes ="0700" or '0700 to keep the zero.
        written = (_as_typed(text).removeprefix('="').removeprefix("'") for text in to_numpy(texts)[used])
        merged[used] = [positions.setdefault(text, len(positions)) for text in written]
        if len(positions) < len(texts):
            codes = merged[codes]
        if "" in positions:
            self.refuse(
                codes == positions[""],
                "is empty, and every row needs a symbol. Fill it in or remove the row "
                "(pandas reads the ticker NA as empty, unless keep_default_na=False).",
            )
        return list(positions), codes

    def listed_symbols(self) -> tuple[list[str], Codes]:
        """`symbols`, for a list in which nothing else would give away a name or a footnote."""
        symbols, codes = self.symbols()
        names = [code for code, symbol in enumerate(symbols) if reads_as_words(symbol)]
        if names:
            more = f" ({len(names) - 1:,} more like it.)" if len(names) > 1 else ""
            warn(
                f"{self.describe(int(np.isin(codes, names).argmax()))} looks like a name, not a symbol. "
                f"It was loaded as written; correct it if it is wrong.{more}"
            )
        return symbols, codes

    def choices(self, meanings: Mapping[str, int], allowed: tuple[str, ...]) -> Ints:
        """Each row's meaning, whatever its case and its spaces or hyphens."""
        texts, codes = self.distinct()
        words = pc.replace_substring_regex(pc.utf8_lower(texts), r"[ _-]+([a-z])", r"\1").to_pylist()
        self.refuse(
            np.array([word not in meanings for word in words], bool)[codes],
            f"is not understood. Write one of {some(allowed)}.",
        )
        return np.array([meanings.get(word, 0) for word in words], np.int64)[codes]

    def flags(self) -> Mask:
        return self.choices(_FLAGS, ("true", "false")).astype(bool)


def reads_as_words(symbol: str) -> bool:
    # "BRK B" and "AAPL US Equity" are symbols to some vendors, so a space alone proves nothing.
    return " " in symbol and not symbol.removesuffix(" Equity").isupper()


def _as_typed(text: str) -> str:
    """macOS writes an accent apart from its letter, and a web page has no-break spaces."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def _as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values)  # pandas fills an empty column with NaN
        with suppress(pa.ArrowInvalid):  # and makes floats of whole numbers, which Arrow would write as 1.6e+12
            values = values.cast(pa.int64())
    return values if pa.types.is_large_string(values.type) else values.cast(pa.string())
