"""The layout of a bundle, and ledger rows as lines of JSON. docs/evidence.md describes both."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

FORMAT = "pit-evidence/1"
MANIFEST, REPORT, CHAIN = "manifest.json", "report.html", "ledger/commit.jsonl"
RESULT = "result.parquet"


def lineage_file(part: str) -> str:
    return f"lineage/{part}.parquet"


def table_file(table: str) -> str:
    return f"ledger/{table}.jsonl"


def blob_file(name: bytes) -> str:
    return f"blobs/{name.hex()}"


def revisions_file(kind: str) -> str:
    return f"revisions/{kind}.parquet"


def delivery_file(row: Any) -> str:
    """Safe to unpack anywhere, whatever the vendor called it."""
    name = "frame.parquet" if row.format == "frame" else PurePosixPath(row.name or "").name or "bytes"
    return f"deliveries/{row.id}-{re.sub(r'[^A-Za-z0-9._-]', '_', name)[-100:]}"


def as_lines(rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    for row in rows:
        yield json.dumps(row, separators=(",", ":"), default=lambda value: {"hex": value.hex()}).encode() + b"\n"


def from_lines(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for line in lines:
        yield json.loads(line, object_hook=lambda each: bytes.fromhex(each["hex"]) if list(each) == ["hex"] else each)
