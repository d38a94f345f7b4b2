"""The table inside a JSON document, in any of the shapes that pandas and web services give it."""

import re
from typing import Any

from pit.loaders.expected import Expected
from pit.loaders.headers import DATE_INDEX, SYMBOL_INDEX
from pit.loaders.layout import dig
from pit.loaders.names import symbol_in_name

from pit.errors import InputError, some

MOST_DEPTH = 32
_ABOUT_THE_REPLY = ("meta", "metadata", "pagination", "schema")


def records_in(reply: Any, expected: Expected, depth: int = 0) -> list[Any]:
    if isinstance(reply, list):
        return [{SYMBOL_INDEX: each} if isinstance(each, str) else each for each in reply]
    names = reply.get("columns") or reply.get("column_names") or reply.get("fields")
    if isinstance(names, list) and isinstance(reply.get("data"), list):
        records = _named([dig(name, "name") or name for name in names], reply["data"], expected.title)
        index = reply.get("index")
        return _keyed(dict(zip(index, records, strict=True))) if _are_labels(index, len(records)) else records
    nested = {key: value for key, value in reply.items() if is_nested(value) and key not in _ABOUT_THE_REPLY}
    if any(isinstance(value, list) for value in nested.values()):
        found = _among_lists(reply, nested, expected)
    else:
        found = _among_objects(reply, nested, expected, depth)
    if found is None:
        raise InputError(
            f"{expected.title} is JSON with no one table in it: its keys are {some(reply)}. Give a list of records."
        )
    return found


def is_nested(value: Any) -> bool:
    return isinstance(value, list | dict)


def refuse_uneven(rows: list[Any], width: int, title: str) -> None:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != width:
            raise InputError(f"{title}, record {number}: {str(row)[:80]} does not have {width} values. Fix it.")


def _among_lists(reply: dict[str, Any], nested: dict[str, Any], expected: Expected) -> list[Any] | None:
    lists = [value for value in nested.values() if isinstance(value, list)]
    tables = [rows for rows in lists if rows and isinstance(rows[0], dict)]
    keys_are_symbols = all(map(str.isupper, reply)) and not expected.score(list(reply))
    if len(tables) == len(reply) and keys_are_symbols and (len(reply) > 1 or symbol_in_name(next(iter(reply)))):
        return [{SYMBOL_INDEX: key} | row for key, rows in reply.items() for row in rows if isinstance(row, dict)]
    if tables:
        return tables[0] if len(tables) == 1 else None
    are_columns = len(lists) == len(nested) and len(set(map(len, lists))) == 1 and expected.score(list(nested))
    if are_columns:
        return [dict(zip(nested, row, strict=True)) for row in zip(*lists, strict=True)]
    return [] if list(nested.values()) == [[]] else None


def _among_objects(reply: dict[str, Any], nested: dict[str, Any], expected: Expected, depth: int) -> list[Any] | None:
    keys_are_headers = expected.score(list(reply)) > 0
    first: dict[str, Any] = next(iter(nested.values()), {})
    if len(nested) == len(reply) and not any(map(is_nested, first.values())):  # an object of flat objects
        if not keys_are_headers:
            return _keyed(reply)
        labels = dict.fromkeys(label for column in reply.values() for label in column)
        return _keyed({label: {name: column.get(label) for name, column in reply.items()} for label in labels})
    if not nested and keys_are_headers:
        return [reply]
    is_envelope = len(nested) == 1 and depth < MOST_DEPTH
    return records_in(first, expected, depth + 1) if is_envelope else None


def _named(names: list[Any], rows: list[Any], title: str) -> list[dict[str, Any]]:
    refuse_uneven(rows, len(names), title)
    headers = list(map(str, names))
    return [dict(zip(headers, row, strict=True)) for row in rows]


def _are_labels(index: Any, count: int) -> bool:
    return isinstance(index, list) and not any(map(is_nested, index)) and len(set(index)) == len(index) == count


def _keyed(records: dict[Any, dict[str, Any]]) -> list[Any]:
    """Records under a label each: a date, a symbol, or only a row number."""
    first = str(next(iter(records), ""))
    if re.fullmatch(r"\d{1,7}", first):
        return list(records.values())
    header = DATE_INDEX if re.match(r"-?\d{8}|\d+[-/.]\d+[-/.]\d", first) else SYMBOL_INDEX
    return [{header: label} | record for label, record in records.items()]
