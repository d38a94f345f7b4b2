"""Writing a bundle."""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from blake3 import blake3
from sqlalchemy import select

from pit.arrays import distinct, where
from pit.audit.evidence import bundle, chain, report, revisions
from pit.audit.evidence.subjects import Subject, subject_of
from pit.audit.problems import Digest
from pit.errors import InputError
from pit.files import replacing
from pit.ledger import blobs, schema
from pit.ledger.commits import Commit, Ledger
from pit.ledger.database import Database
from pit.ledger.mirror import row_type
from pit.parallel import batched
from pit.reference import declarations, operations, pins
from pit.reference.kinds import KINDS

_NUMBERS_PER_QUERY = 5000


@dataclass(frozen=True)
class Evidence:
    path: Path
    ref: str
    digest: str  # that its chain ends in
    deliveries: int
    hash: str  # BLAKE3 of its manifest, which lists every other file's


class _Source:
    """Reads from the ledger, and notes what a bundle must hold for the same to be read from that."""

    def __init__(self, database: Database) -> None:
        self.database, self.commits, self.blobs = database, dict[str, set[int]](), dict[bytes, None]()
        self.excerpt = revisions.Excerpt(self._rows, self._blocks, self._blob)

    def fetch(self, name: str, column: str, numbers: Iterable[int]) -> Iterator[Any]:
        table = schema.metadata.tables[name]
        for some in batched(sorted(numbers), _NUMBERS_PER_QUERY):
            query = select(table).where(table.c[column].in_(some)).order_by(table.c.id)
            yield from map(row_type(table)._make, self.database.fetch(query))

    def _noted(self, name: str, rows: list[Any]) -> list[Any]:
        self.commits.setdefault(name, set()).update(row.commit for row in rows)
        return rows

    def _rows(self, name: str, ids: list[int]) -> dict[int, Any]:
        return {row.id: row for row in self._noted(name, list(self.fetch(name, "id", ids)))}

    def _blocks(self, last: int) -> list[Any]:
        query = select(schema.block).where(schema.block.c.commit <= last).order_by(schema.block.c.id)
        return self._noted("block", self.database.fetch(query))

    def _blob(self, name: bytes) -> blobs.Blob:
        self.blobs[name] = None
        return next(blobs.get(self.database, [name]))


def export(ledger: Ledger, what: Any, path: Path, digest: str | None) -> Evidence:
    subject = subject_of(what)
    pins.viewpoint(ledger, subject.viewpoint.ref, None, None)  # a query of another store fails here
    last, source = _last_commit(ledger, subject.viewpoint.commit, digest), _Source(ledger.database)
    lists = dict(_revisions(source.excerpt, subject))
    deliveries = list(source.excerpt.rows("delivery", sorted(subject.deliveries)).values())
    commits = list(chain.links(ledger.database, last.number))
    about = {"format": bundle.FORMAT, "title": subject.title, "ref": subject.viewpoint.ref, "digest": str(last)}
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        hashes: dict[str, str] = {}
        put = partial(_put, archive, hashes)
        put(bundle.REPORT, [report.html(about, subject, lists, deliveries, commits).encode()])
        put(bundle.RESULT, [_parquet(subject.result)])
        for name, frame in subject.tables.items():
            put(bundle.lineage_file(name), [_parquet(frame)])
        for name, table in lists.items():
            put(bundle.revisions_file(name), [_parquet(table)])
        for row in deliveries:
            parts = blobs.get(ledger.database, blobs.split_hashes(row.parts), 4)
            put(bundle.delivery_file(row), (part.opened() for part in parts))
        for blob in blobs.get(ledger.database, source.blobs, 16):
            put(bundle.blob_file(blob.hash), [blob.opened()])
        put(bundle.CHAIN, bundle.as_lines(commits))
        for name, numbers in sorted(source.commits.items()):
            put(
                bundle.table_file(name), bundle.as_lines(row._asdict() for row in source.fetch(name, "commit", numbers))
            )
        manifest = json.dumps(
            about | {"deliveries": [row.id for row in deliveries], "files": hashes}, indent=1
        ).encode()
        archive.writestr(bundle.MANIFEST, manifest)
    return Evidence(path, subject.viewpoint.ref, str(last), len(deliveries), blake3(manifest).hexdigest())


def _last_commit(ledger: Ledger, pin: Commit, digest: str | None) -> Digest:
    if digest is None:
        return Digest(pin.number, pin.hash)
    saved = Digest.parse(digest)
    if saved.number > ledger.head().number or ledger.numbered(saved.number).hash != saved.hash:
        raise InputError(f"This store does not have the digest {saved}. Check it with `pit verify --digest`.")
    if saved.number < pin.number:
        raise InputError(
            f"The digest is of commit {saved.number}, so it cannot vouch for a view of commit {pin.number}. Give a "
            "later digest, or a view of an earlier commit."
        )
    return saved


def _revisions(excerpt: revisions.Excerpt, subject: Subject) -> Iterator[tuple[str, pa.Table]]:
    knowledge, claims = subject.viewpoint.knowledge, subject.claims
    by_kind: dict[str, list[int]] = {}
    for number in distinct(claims["delivery"]).tolist():
        by_kind.setdefault(knowledge.deliveries[number].row.kind, []).append(number)
    for kind, numbers in sorted(by_kind.items()):
        own = where(claims, np.isin(claims["delivery"], numbers))
        yield (
            kind,
            revisions.bars(excerpt, own) if kind == revisions.BARS else revisions.facts(excerpt, KINDS[kind], own),
        )
    log = knowledge.snapshot.rows(operations.KIND.table)
    made = [row.id for row in log if row.number in subject.operations]
    for logged, ids in ((declarations.KIND, subject.declarations), (operations.KIND, made)):
        if ids:
            yield logged.name, revisions.logged(excerpt, logged, np.array(ids))


def _put(archive: zipfile.ZipFile, hashes: dict[str, str], name: str, pieces: Iterable[bytes]) -> None:
    hasher = blake3()
    with io.BufferedWriter(archive.open(name, "w", force_zip64=True), 1 << 16) as file:
        for piece in pieces:
            hasher.update(piece)
            file.write(piece)
    hashes[name] = hasher.hexdigest()


def _parquet(rows: pa.Table | pd.DataFrame) -> bytes:
    sink = io.BytesIO()
    pq.write_table(pa.table(rows), sink, compression="zstd")
    return sink.getvalue()
