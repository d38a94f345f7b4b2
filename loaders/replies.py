"""JSON and JSON Lines. A row's position is its record's number, or its line in JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from pit.loaders.expected import Expected, misfit_reported
from pit.loaders.grid import Grid
from pit.loaders.headers import SYMBOL_INDEX
from pit.loaders.layout import dig
from pit.loaders.shapes import MOST_DEPTH, is_nested, records_in, refuse_uneven

from pit.errors import InputError

MOST_CELLS = 200_000_000
JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*([\[\]{"]))')
_ERRORS = (
    *("chart.error.description", "finance.error.description", "error_message", "errorCode", "Error Message"),
    *("quandl_error.message", "error.message", "error"),
)
_REMARKS = ("msg", "Note", "Information", "detail", "message")  # errors, if there is nothing else
_ARROW_TYPES = {
    frozenset([str]): pa.string(),
    frozenset([int]): pa.int64(),
    frozenset([float]): pa.float64(),
    frozenset([int, float]): pa.float64(),
}
_Column = tuple[str, list[Any]]


def read_json(content: bytes, expected: Expected) -> Grid:
    title = expected.title
    reply, lines = _parsed(content.decode(), title)
    if lines is not None:
        return replace(_grid(reply, title), lines=np.array(lines, np.int64), unit="line")
    reply = dig(reply, "response.bodyJson") or reply  # a recorded request
    _refuse_error(reply, title)
    if (layout := expected.answering(reply)) is not None:
        with misfit_reported(title, layout):
            records = dig(reply, layout.keys[0]) if layout.records is None else layout.records(reply)
            return replace(_grid(records, title), reply=reply, layout=layout.name)
    if isinstance(reply, list) and reply and all(isinstance(row, list) and row for row in reply):
        return _from_arrays(reply, expected)
    grid = _grid(records_in(reply, expected), title)
    symbol = dig(reply, "symbol") or dig(reply, "ticker") or dig(reply, "meta.symbol")
    if isinstance(symbol, str) and len(grid) and "symbol" not in expected.vocabulary.roles_among(grid.headers):
        return grid.having({SYMBOL_INDEX: symbol})
    return grid


def _parsed(text: str, title: str) -> tuple[Any, list[int] | None]:
    """The document; or those of JSON Lines, and the line of each."""
    values, lines = [], []
    line, start, end = 1, 0, 0
    decoder, filled = json.JSONDecoder(), re.compile(r"\S")
    try:
        while found := filled.search(text, end):
            line += text.count("\n", start, found.start())
            start = found.start()
            value, end = decoder.raw_decode(text, start)
            values.append(value)
            lines.append(line)
    except RecursionError:
        raise _too_deep(title) from None
    except ValueError as error:
        raise InputError(f"{title} is not valid JSON ({error}). It may have been cut short: fetch it again.") from None
    return (values[0], None) if len(values) == 1 else (values, lines)


def _refuse_error(reply: Any, title: str) -> None:
    is_short = isinstance(reply, dict) and len(reply) <= 2 and not any(map(is_nested, reply.values()))
    for path in (*_ERRORS, *(_REMARKS if is_short else ())):
        if isinstance(message := dig(reply, path), str) and message:
            raise InputError(f"{title} is the vendor's error, not data: {message[:300]!r}. Fetch it again.")


def _from_arrays(rows: list[list[Any]], expected: Expected) -> Grid:
    """The first is the header, unless a layout knows it for a row."""
    first = [str(cell) for cell in rows[0]]
    layout = expected.headless(first)
    names, body = (first, rows[1:]) if layout is None else (list(layout.names[: len(first)]), rows)
    refuse_uneven(body, len(names), expected.title)
    grid = _table(((name, [row[at] for row in body]) for at, name in enumerate(names)), len(body), expected.title)
    return replace(grid, lines=grid.lines + len(rows) - len(body), layout=None if layout is None else layout.name)


def _grid(records: Sequence[Any], title: str) -> Grid:
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"{title}, record {number}: {str(record)[:80]!r} is not an object. Give each row as one.")
    return _table(_by_key(records, title), len(records), title)


def _by_key(records: Sequence[dict[str, Any]], title: str) -> Iterator[_Column]:
    keys = dict.fromkeys(chain.from_iterable(records))
    _refuse_large(len(keys) * len(records), title)
    return ((key, [record.get(key) for record in records]) for key in keys)


def _table(columns: Iterable[_Column], count: int, title: str) -> Grid:
    headers, arrays = [], []
    for header, array in _flattened(columns, "", 0, title):
        headers.append(header)
        arrays.append(array)
        _refuse_large(len(headers) * count, title)
    return Grid(headers, arrays, np.arange(1, count + 1), "record")


def _flattened(columns: Iterable[_Column], prefix: str, depth: int, title: str) -> Iterator[tuple[str, Any]]:
    """A column of objects becomes one for each of their keys, as `outer.inner`."""
    if depth > MOST_DEPTH:
        raise _too_deep(title)
    for name, values in columns:
        kinds = set(map(type, values)) - {type(None)}
        if dict not in kinds:
            yield prefix + name, _array(values, kinds)
            continue
        if kinds != {dict}:
            yield prefix + name, _array([None if type(each) is dict else each for each in values], kinds - {dict})
        objects = [each if type(each) is dict else {} for each in values]
        yield from _flattened(_by_key(objects, title), f"{prefix}{name}.", depth + 1, title)


def _array(values: list[Any], kinds: set[type]) -> pa.ChunkedArray:
    """Text, unless all are numbers that Arrow can hold exactly."""
    if (kind := _ARROW_TYPES.get(frozenset(kinds))) is not None:
        with suppress(OverflowError, ValueError):
            return pa.chunked_array([values], kind)
    texts = [value if value is None or isinstance(value, str) else json.dumps(value) for value in values]
    return pa.chunked_array([[text and text.encode(errors="replace") for text in texts]], pa.string())


def _refuse_large(cells: int, title: str) -> None:
    if cells > MOST_CELLS:
        raise InputError(f"{title} makes a table of over {MOST_CELLS:,} cells, which is the limit. Split it.")


def _too_deep(title: str) -> InputError:
    return InputError(f"{title} is nested over {MOST_DEPTH} deep, which is the limit. Give a list of flat records.")
