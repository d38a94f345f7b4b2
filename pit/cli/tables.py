"""Tables for people. No value is cut off: columns that do not fit a terminal continue in another table below.

Rich's own tables shorten or fold cells to fit, and take seconds over a long series, so only its measure is used.
"""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from rich.cells import cell_len

from pit import columns
from pit.cli import destination
from pit.cli.text import printable
from pit.errors import counted

_DIGITS = 8
_GAP = "  "
_DAY_END = "T23:59:59.999999Z"  # what a bare date means, so it is shown as one
_SERIES_KEY = {"symbol", "time"}

Column = list[str]  # a heading, a rule and the cells, all of one width


def show(text: Iterable[str], file: Path | None) -> None:
    with destination.opened(file) as sink:
        sink.write("".join(f"{line}\n" for line in text).encode())


def lines(table: pa.Table, file: Path | None) -> Iterator[str]:
    """The table, and under it its size and its view's ref."""
    yield from body(table, file)
    ref = (table.schema.metadata or {}).get(b"ref")
    yield counted(len(table), "row") + (f" as of {ref.decode()}" if ref else "")
    if any(_is_rounded(column) for column in table.columns):
        yield f"Rounded to {_DIGITS} digits; --format csv gives them all."


def body(table: pa.Table, file: Path | None) -> Iterator[str]:
    laid_out = [_column(name, values) for name, values in zip(table.column_names, table.columns, strict=True)]
    keys = 2 if set(table.column_names[:2]) == _SERIES_KEY else 1
    width = shutil.get_terminal_size().columns if destination.is_terminal(file) else None
    for number, part in enumerate(_parts(laid_out[:keys], laid_out[keys:], width)):
        if number:
            yield ""
        yield from (_GAP.join(row).rstrip() for row in zip(*part, strict=True))


def shown(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        whole = abs(value) >= 10**_DIGITS  # only a fraction is ever rounded away
        return f"{value:.0f}" if whole else np.format_float_positional(value, _DIGITS, fractional=False, trim="-")
    return printable(str(value))


def cells(values: pa.Array) -> list[str]:
    texts = [shown(value) for value in columns.iso(values).to_pylist()]
    return [text.removesuffix(_DAY_END) for text in texts] if pa.types.is_timestamp(values.type) else texts


def _parts(keys: list[Column], others: list[Column], width: int | None) -> Iterator[list[Column]]:
    part = list(keys)
    for column in others:
        if width and len(part) > len(keys) and cell_len(_GAP.join(each[0] for each in [*part, column])) > width:
            yield part
            part = list(keys)
        part.append(column)
    yield part


def _column(name: str, values: pa.Array) -> Column:
    heading, texts = printable(name), cells(values)
    numeric = pa.types.is_floating(values.type) or pa.types.is_integer(values.type)
    if numeric:
        texts = _aligned_on_the_point(texts)
    width = max(map(cell_len, [heading, *texts]))
    padded = ((text, " " * (width - cell_len(text))) for text in [heading, "-" * width, *texts])
    return [space + text if numeric else text + space for text, space in padded]


def _aligned_on_the_point(numbers: list[str]) -> list[str]:
    tails = [len(number) - number.index(".") if "." in number else 0 for number in numbers]
    longest = max(tails, default=0)
    return [number + " " * (longest - tail) for number, tail in zip(numbers, tails, strict=True)]


def _is_rounded(values: pa.Array) -> bool:
    return pa.types.is_floating(values.type) and any(
        float(shown(value)) != value for value in values.drop_null().to_pylist()
    )
