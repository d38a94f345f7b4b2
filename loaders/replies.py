"""JSON and JSON Lines. A row's position is its record's number, or its line in JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pit.loaders.expected import Expected, misfit_reported
from pit.loaders.grid import Grid
from pit.loaders.headers import DATE_INDEX, SYMBOL_INDEX
from pit.loaders.layout import dig

from pit.errors import InputError, some

MOST_DEPTH = 32
MOST_CELLS = 200_000_000
JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*([\[\]{"]))')
_ERRORS = (
    *("chart.error.description", "finance.error.description", "error_message", "errorCode", "Error Message"),
    *("quandl_error.message", "error.message", "error"),
)
_ABOUT_THE_REPLY = ("meta", "metadata", "pagination", "schema")
_REMARKS = ("msg", "Note", "Information", "detail", "message")  # errors, if there is nothing else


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
    grid, symbol = _grid(_records(reply, expected), title), dig(reply, "symbol") or dig(reply, "ticker")
    is_named_once = (
        isinstance(symbol, str) and len(grid) and "symbol" not in expected.vocabulary.roles_among(grid.headers)
    )
    return grid.having({SYMBOL_INDEX: symbol}) if is_named_once else grid


def _parsed(text: str, title: str) -> tuple[Any, list[int] | None]:
    """The document; or those of JSON Lines, and the line of each."""
    values, lines, line, end, start = [], [], 1, 0, 0
    decoder, filled = json.JSONDecoder(), re.compile(r"\S")
    try:
        while found := filled.search(text, end):
            line, start = line + text.count("\n", start, found.start()), found.start()
            value, end = decoder.raw_decode(text, start)
            values.append(value)
            lines.append(line)
    except RecursionError:
        raise _too_deep(title) from None
    except ValueError as error:
        raise InputError(f"{title} is not valid JSON ({error}). It may have been cut short: fetch it again.") from None
    return (values[0], None) if len(values) == 1 else (values, lines)


def _refuse_error(reply: Any, title: str) -> None:
    is_short = isinstance(reply, dict) and len(reply) <= 2 and not any(map(_is_nested, reply.values()))
    for path in (*_ERRORS, *(_REMARKS if is_short else ())):
        if isinstance(message := dig(reply, path), str) and message:
            raise InputError(f"{title} is the vendor's error, not data: {message[:300]!r}. Fetch it again.")


def _from_arrays(rows: list[list[Any]], expected: Expected) -> Grid:
    first = [str(cell) for cell in rows[0]]
    layout = expected.headless(first)
    names, skipped = (first, 1) if layout is None else (list(layout.names[: len(first)]), 0)
    grid = _grid(_named(names, rows[skipped:], expected.title), expected.title)
    return replace(grid, lines=grid.lines + skipped, layout=None if layout is None else layout.name)


def _named(names: Sequence[Any], rows: Sequence[Any], title: str) -> list[dict[str, Any]]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(names):
            raise InputError(f"{title}, record {number}: {str(row)[:80]} does not have {len(names)} values. Fix it.")
    return [dict(zip(map(str, names), row, strict=True)) for row in rows]


def _records(reply: Any, expected: Expected, depth: int = 0) -> list[Any]:
    """The rows, in any of the shapes that pandas and web services give a table."""
    if isinstance(reply, list):
        return [{SYMBOL_INDEX: each} if isinstance(each, str) else each for each in reply]
    names = reply.get("columns") or reply.get("column_names")
    if isinstance(names, list) and isinstance(reply.get("data"), list):
        records = _named([dig(name, "name") or name for name in names], reply["data"], expected.title)
        index = reply.get("index")
        return _keyed(dict(zip(index, records, strict=False))) if _is_labels(index, len(records)) else records
    nested = {key: value for key, value in reply.items() if _is_nested(value) and key not in _ABOUT_THE_REPLY}
    lists = [value for value in nested.values() if isinstance(value, list)]
    if tables := [rows for rows in lists if rows and isinstance(rows[0], dict)]:
        if len(tables) == 1:
            return tables[0]
        if len(tables) == len(reply) and not expected.score(list(reply)) and all(map(str.isupper, reply)):
            return [{SYMBOL_INDEX: key} | row for key, rows in reply.items() for row in rows if isinstance(row, dict)]
    elif lists and len(lists) == len(nested) and len(set(map(len, lists))) == 1 and expected.score(list(nested)):
        return _named(list(nested), list(map(list, zip(*lists, strict=True))), expected.title)
    elif not lists and len(nested) == len(reply) and not any(map(_is_nested, next(iter(nested.values()), {}).values())):
        if not expected.score(list(reply)):
            return _keyed(reply)
        labels = dict.fromkeys(label for column in reply.values() for label in column)
        return _keyed({label: {name: column.get(label) for name, column in reply.items()} for label in labels})
    elif len(nested) == 1 and lists == [[]]:
        return []
    elif not nested and expected.score(list(reply)):
        return [reply]
    elif len(nested) == 1 and not any(lists) and depth < MOST_DEPTH:
        return _records(next(iter(nested.values())), expected, depth + 1)
    raise InputError(
        f"{expected.title} is JSON with no one table in it: its keys are {some(reply)}. Give a list of records."
    )


def _is_labels(index: Any, count: int) -> bool:
    return isinstance(index, list) and not any(map(_is_nested, index)) and len(set(index)) == len(index) == count


def _keyed(records: dict[Any, dict[str, Any]]) -> list[Any]:
    """Records under a label each: a date, a symbol, or only a row number."""
    first = str(next(iter(records), ""))
    if re.fullmatch(r"\d{1,7}", first):
        return list(records.values())
    header = DATE_INDEX if re.match(r"-?\d{8}|\d+[-/.]\d+[-/.]\d", first) else SYMBOL_INDEX
    return [{header: label} | record for label, record in records.items()]


def _grid(records: Sequence[Any], title: str) -> Grid:
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"{title}, record {number}: {str(record)[:80]!r} is not an object. Give each row as one.")
    flat = [dict(_flattened(record, "", 0, title)) for record in records]
    headers = list(dict.fromkeys(key for record in flat for key in record))
    if len(headers) * len(flat) > MOST_CELLS:
        raise InputError(f"{title} makes a table of over {MOST_CELLS:,} cells, which is the limit. Split it.")
    columns = [_column([record.get(header) for record in flat]) for header in headers]
    return Grid(headers, columns, np.arange(1, len(flat) + 1), "record")


def _flattened(record: dict[str, Any], prefix: str, depth: int, title: str) -> Iterator[tuple[str, Any]]:
    if depth > MOST_DEPTH:
        raise _too_deep(title)
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.", depth + 1, title)
        else:
            yield prefix + key, value


def _column(values: list[Any]) -> pa.ChunkedArray:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int} and all(abs(value or 0) < 2**63 for value in values):
        return pa.chunked_array([values], pa.int64())
    if float in kinds and kinds <= {int, float} and all(abs(value or 0) < 2**53 for value in values):
        return pa.chunked_array([values], pa.float64())
    texts = [value if value is None or isinstance(value, str) else json.dumps(value) for value in values]
    return pa.chunked_array([[text and text.encode(errors="replace") for text in texts]], pa.string())


def _is_nested(value: Any) -> bool:
    return isinstance(value, list | dict)


def _too_deep(title: str) -> InputError:
    return InputError(f"{title} is nested over {MOST_DEPTH} deep, which is the limit. Give a list of flat records.")
