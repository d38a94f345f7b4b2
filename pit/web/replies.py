"""A result as an HTTP reply, with its view's ref and its warnings."""

import json
from collections.abc import Callable, Iterator
from itertools import chain

from fastapi import Response
from fastapi.responses import StreamingResponse

from pit import columns, writers
from pit.reads import Answer

MEDIA_TYPES = {"json": "application/json", "csv": "text/csv", "arrow": "application/vnd.apache.arrow.stream"}
_SENT_WHOLE = 1 << 20  # bytes; each further chunk costs a change of thread
_MOST_IN_HEADER, _LONGEST_IN_HEADER = 4, 900  # proxies refuse headers of more than a few kilobytes


def reply(answer: Answer, form: str, name: str, warnings: list[str], head_ref: Callable[[], str]) -> Response:
    """`head_ref` gives the ref of a result that has none of its own."""
    rows = columns.stream(answer.rows)
    ref = (rows.schema.metadata or {}).get(b"ref", b"").decode() or head_ref()
    about = {"ref": ref, "warnings": warnings, **answer.about}
    headers = {"Pit-Ref": ref} | ({"Pit-Warnings": _header(warnings)} if warnings else {})
    if form == "json":
        opening = json.dumps(about).removesuffix("}") + ', "rows": '
        chunks: Iterator[bytes] = chain([opening.encode()], writers.json_chunks(rows), [b"}\n"])
    else:
        headers["Content-Disposition"] = f'attachment; filename="{name}.{"csv" if form == "csv" else "arrows"}"'
        metadata = {key: value if isinstance(value, str) else json.dumps(value) for key, value in about.items()}
        chunks = writers.csv_chunks(rows) if form == "csv" else writers.arrow_chunks(rows, metadata)
    start = bytearray()
    for chunk in chunks:
        start += chunk
        if len(start) > _SENT_WHOLE:
            return StreamingResponse(chain([bytes(start)], chunks), headers=headers, media_type=MEDIA_TYPES[form])
    return Response(bytes(start), headers=headers, media_type=MEDIA_TYPES[form])


def _header(warnings: list[str]) -> str:
    """A JSON list, in ASCII."""
    shown = []
    for text in warnings[:_MOST_IN_HEADER]:
        while len(json.dumps(text)) > _LONGEST_IN_HEADER:
            text = text[: len(text) * 3 // 4] + "..."
        shown.append(text)
    if more := len(warnings) - len(shown):
        shown.append(f"And {more} more: format=json and format=arrow have them all.")
    return json.dumps(shown)
