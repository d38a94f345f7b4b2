"""Writing a bundle."""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from blake3 import blake3
from sqlalchemy import select

from pit.arrays import distinct, where
from pit.audit import chain
from pit.audit.evidence import bundle, report, revisions
from pit.audit.evidence.subjects import Subject, subject_of
from pit.audit.problems import Digest
from pit.errors import InputError
from pit.files import replacing
from pit.ledger import blobs, schema
from pit.ledger.commits import Commit, Ledger
from pit.ledger.database import Database
from pit.ledger.mirror import row_type
from pit.parallel import batched, threaded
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
        self.database = database
        self.commits: dict[str, set[int]] = {}  # by table, those whose rows are needed
        self.blobs: set[bytes] = set()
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
        self.blobs.add(name)
        return next(blobs.get(self.database, [name]))


class _Files:
    """Those of a bundle that is being written, with the hash of each."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.hashes: dict[str, str] = {}

    def put(self, name: str, pieces: Iterable[bytes], deflate: bool = True) -> None:
        self._archive.compression, hasher = zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED, blake3()
        with self._archive.open(name, "w", force_zip64=True) as file:
            for piece in pieces:
                hasher.update(piece)
                file.write(piece)
        self.hashes[name] = hasher.hexdigest()

    def put_table(self, name: str, rows: pa.Table | pd.DataFrame) -> None:
        sink = io.BytesIO()
        pq.write_table(pa.table(rows), sink, compression="zstd")
        self.put(name, [sink.getvalue()], deflate=False)

    def put_blobs(self, name: str, parts: Iterable[blobs.Blob], compressed: bool) -> None:
        """Zstandard's frames, end to end, make one file. Each is opened either way, so no damage is passed on."""
        opened = threaded(lambda blob: (blob.content, blob.opened()), parts)
        self.put(name, (frame if compressed else content for frame, content in opened), deflate=not compressed)


def export(ledger: Ledger, what: Any, path: Path, digest: str | None) -> Evidence:
    subject = subject_of(what)
    pins.viewpoint(ledger, subject.viewpoint.ref, None, None)  # a query of another store fails here
    last, source = _last_commit(ledger, subject.viewpoint.commit, digest), _Source(ledger.database)
    lists = dict(_revisions(source.excerpt, subject))
    deliveries = list(source.excerpt.rows("delivery", sorted(subject.deliveries)).values())
    commits = list(chain.links(ledger.database, last.number))
    about = {"format": bundle.FORMAT, "title": subject.title, "ref": subject.viewpoint.ref, "digest": str(last)}
    with replacing(path) as file, zipfile.ZipFile(file, "w", compresslevel=1) as archive:
        files = _Files(archive)
        files.put(bundle.REPORT, [report.html(about, subject, lists, deliveries, commits).encode()])
        files.put_table(bundle.RESULT, subject.result)
        for name, frame in subject.tables.items():
            files.put_table(bundle.lineage_file(name), frame)
        for name, table in lists.items():
            files.put_table(bundle.revisions_file(name), table)
        for row in deliveries:
            parts = blobs.get(ledger.database, blobs.split_hashes(row.parts), 4)
            files.put_blobs(bundle.delivery_file(row), parts, bundle.stays_compressed(row))
        for blob in blobs.get(ledger.database, sorted(source.blobs), 16):
            files.put_blobs(bundle.blob_file(blob.hash), [blob], compressed=True)
        files.put(bundle.CHAIN, bundle.as_lines(commits))
        for name, numbers in sorted(source.commits.items()):
            rows = (row._asdict() for row in source.fetch(name, "commit", numbers))
            files.put(bundle.table_file(name), bundle.as_lines(rows))
        listed = {"deliveries": [row.id for row in deliveries], "files": files.hashes}
        manifest = json.dumps(about | listed, indent=1).encode()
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
        if kind == revisions.BARS:
            yield kind, revisions.bars(excerpt, own)
        else:
            yield kind, revisions.facts(excerpt, KINDS[kind], own)
    log = knowledge.snapshot.rows(operations.KIND.table)
    made = [row.id for row in log if row.number in subject.operations]
    for logged, ids in ((declarations.KIND, subject.declarations), (operations.KIND, made)):
        if ids:
            yield logged.name, revisions.logged(excerpt, logged, np.array(ids))
