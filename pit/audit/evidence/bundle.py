"""The layout of a bundle, and ledger rows as lines of JSON. docs/evidence.md describes both."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

from pydantic_core import from_json, to_json

from pit.parallel import batched

FORMAT = "pit-evidence/1"
MANIFEST, REPORT, CHAIN = "manifest.json", "report.html", "ledger/commit.jsonl"
RESULT = "result.parquet"
LARGE_DELIVERY = 64 << 20


def lineage_file(part: str) -> str:
    return f"lineage/{part}.parquet"


def table_file(table: str) -> str:
    return f"ledger/{table}.jsonl"


def blob_file(name: bytes) -> str:
    return f"blobs/{name.hex()}.zst"


def revisions_file(kind: str) -> str:
    return f"revisions/{kind}.parquet"


def delivery_file(row: Any) -> str:
    """Safe to unpack anywhere, whatever the vendor called it."""
    name = "frame.parquet" if row.format == "frame" else PurePosixPath(row.name or "").name or "bytes"
    safe = re.sub(r"[^A-Za-z0-9._-]", "_", name)[-100:]
    return f"deliveries/{row.id}-{safe}{'.zst' if stays_compressed(row) else ''}"


def stays_compressed(delivery: Any) -> bool:
    """A large one is copied as the ledger holds it, since deflating it would take most of the time."""
    return bool(delivery.size > LARGE_DELIVERY)


def as_lines(rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """Many at a time."""
    for some in batched(rows, 1000):
        yield b"".join([to_json(_with_hex(row)) + b"\n" for row in some])


def from_lines(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    return (_with_bytes(from_json(line)) for line in lines)


def _with_hex(row: dict[str, Any]) -> dict[str, Any]:
    return {
        name: {"hex": value.hex()} if type(value) is bytes else _with_hex(value) if type(value) is dict else value
        for name, value in row.items()
    }


def _with_bytes(row: dict[str, Any]) -> dict[str, Any]:
    for name, value in row.items():
        if type(value) is dict:
            row[name] = bytes.fromhex(value["hex"]) if len(value) == 1 and "hex" in value else _with_bytes(value)
    return row
