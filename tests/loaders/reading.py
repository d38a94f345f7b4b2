"""Calling a reader, and looking at its rows."""

import io
import json
import zipfile

import numpy as np
import pytest

import pit
from pit import loaders

_TIMES = {"time", "date", "ex_date", "known", "start", "end", "effective", "listed", "delisted"}
_TIMES |= {"last_trade", "first_notice"}


def read(kind: str, data, name: str | None = "AAPL.csv", **options) -> loaders.Rows:
    """`data` is a file's text or bytes, a reply to be written as JSON, a path or a frame."""
    if isinstance(data, dict | list):
        data = json.dumps(data)
    if isinstance(data, str | bytes):
        document = loaders.Document(name, data.encode() if isinstance(data, str) else data)
    else:
        (document,) = loaders.documents(data)
    return getattr(loaders, f"read_{kind}")(document, loaders.ReadOptions(**options))


def refused(kind: str, data, name: str | None = "AAPL.csv", **options) -> str:
    with pytest.raises(pit.InputError) as raised:
        read(kind, data, name, **options)
    return str(raised.value)


def table(rows: loaders.Rows, *names: str) -> list[tuple]:
    """Plain values: times as ISO text to the minute, without a midnight, and None for none."""
    return list(zip(*(column(rows, name) for name in names), strict=True))


def column(rows: loaders.Rows, name: str) -> list:
    values = rows.columns[name]
    if name == "symbol":
        return [rows.symbols[code] for code in values]
    if name in _TIMES:
        texts = np.datetime_as_string(values.view("M8[us]"), "m").tolist()
        return [None if text == "NaT" else text.removesuffix("T00:00") for text in texts]
    return [None if value != value else value for value in values.tolist()]


def zipped(members: dict[str, str | bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def workbook(**sheets: list[list]) -> bytes:
    import openpyxl

    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()
