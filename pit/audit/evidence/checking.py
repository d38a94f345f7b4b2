"""Checking a bundle, with no database."""

import json
import math
import struct
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from os import PathLike
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from blake3 import blake3

from pit.audit.chain import hashes_by_commit
from pit.audit.evidence import bundle, revisions
from pit.audit.lineage import PARTS
from pit.audit.problems import Digest
from pit.errors import InputError, PitError
from pit.files import as_path
from pit.ledger import blobs, schema
from pit.ledger.hashing import hash_commit
from pit.ledger.mirror import row_type
from pit.reference import operations
from pit.reference.kinds import KINDS
from pit.reference.viewpoint import Ref

_LARGEST_LIST = 4 << 30  # of a file that is read whole
_LARGEST_BLOB = 2 * blobs.PART_SIZE
_KINDS = KINDS | {operations.KIND.name: operations.KIND}
_COMMIT_KEYS = {*schema.commit.columns.keys(), "tables"}
# A bundle is anyone's file, so any of its values may be of any type.
_MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError, RecursionError, PitError)
_DAMAGED = (
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    NotImplementedError,
    pa.ArrowException,
)


@dataclass(frozen=True)
class CheckedEvidence:
    problems: list[str]
    title: str | None = None
    ref: str | None = None
    digest: str | None = None  # that its chain ends in. It proves nothing unless you know that from elsewhere
    hash: str | None = None  # of its manifest

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok


class _Unproven(Exception):
    pass


def verify_evidence(path: str | PathLike[str], digest: str | None = None) -> CheckedEvidence:
    """Check a bundle's files, its chain and its revisions. `digest` is one that you hold from elsewhere."""
    saved = None if digest is None else Digest.parse(digest)
    about: dict[str, str] = {}
    problems: list[str] = []
    try:
        file = as_path(path, "file").open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}. Check the path.") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            text = _read(archive, bundle.MANIFEST)
            manifest = json.loads(text)
            if manifest["format"] != bundle.FORMAT:
                raise _Unproven(f"It has the format {manifest['format']!r:.40}, and this pit reads {bundle.FORMAT}.")
            about = {name: str(manifest[name]) for name in ("title", "ref", "digest")}
            about["hash"] = blake3(text).hexdigest()
            problems += _file_problems(archive, manifest["files"])
            if not problems:
                _Proof(archive, manifest).check(saved)
    except _Unproven as error:
        problems.append(str(error))
    except (*_MALFORMED, *_DAMAGED) as error:
        problems.append(f"It is damaged, or is not a bundle of evidence: {type(error).__name__}: {str(error)[:200]}")
    return CheckedEvidence(problems, **about)


def _read(archive: zipfile.ZipFile, name: str, most: int = _LARGEST_LIST) -> bytes:
    if archive.getinfo(name).file_size > most:
        raise _Unproven(f"{name} is over {most:,} bytes, which is more than it can rightly be.")
    return archive.read(name)


def _file_problems(archive: zipfile.ZipFile, hashes: dict[str, str]) -> Iterator[str]:
    names = [name for name in archive.namelist() if name != bundle.MANIFEST and not _is_folder(archive, name)]
    if len(set(archive.namelist())) < len(archive.namelist()):
        yield "It has two files of one name."
    yield from (f"{name} is missing." for name in hashes.keys() - names)
    for name in names:
        with archive.open(name) as file:
            found = _hash_of(file)
        if found != hashes.get(name):
            yield f"{name} {'was changed' if name in hashes else 'was added'}."


def _hash_of(file: Any, most: float = math.inf) -> str:
    """It stops once it is past `most` bytes, since a few compressed ones can stand for any number."""
    hasher = blake3()
    while most >= 0 and (piece := file.read(blobs.PART_SIZE)):
        hasher.update(piece)
        most -= len(piece)
    return hasher.hexdigest()


def _is_folder(archive: zipfile.ZipFile, name: str) -> bool:
    """Other programs list these when they zip the same files again."""
    return name.endswith("/") and not archive.getinfo(name).file_size


class _Proof:
    """From the digest down: the chain, then rows by their commits' hashes, then bytes by their rows'."""

    def __init__(self, archive: zipfile.ZipFile, manifest: dict[str, Any]) -> None:
        self._archive, self._manifest, self._hashes = archive, manifest, manifest["files"]
        self._accounted = {bundle.REPORT, bundle.RESULT, *map(bundle.lineage_file, PARTS)}
        self._commits = list(self._lines(bundle.CHAIN))
        self._table = cache(self._proven_rows)
        self._ref = Ref.parse(manifest["ref"])

    def check(self, saved: Digest | None) -> None:
        self._check_chain(saved)
        for row in self._rows("delivery", self._manifest["deliveries"]).values():
            self._check_delivery(row)
        excerpt = revisions.Excerpt(self._rows, self._blocks, self._blob)
        for kind in (revisions.BARS, *_KINDS):
            if (name := bundle.revisions_file(kind)) in self._hashes:
                listed = pq.read_table(pa.BufferReader(_read(self._archive, name)))
                if not listed.equals(_from_the_ledger(excerpt, kind, listed)):
                    raise _Unproven(f"{name} is not what the ledger holds.")
                self._accounted.add(name)
        if strays := self._hashes.keys() - self._accounted:
            raise _Unproven(f"{min(strays)!r:.200} has no place in it.")
        if lacking := {bundle.REPORT, bundle.RESULT} - self._hashes.keys():
            raise _Unproven(f"{min(lacking)} is missing.")

    def _check_delivery(self, row: Any) -> None:
        name = bundle.delivery_file(row)
        found = self._hashes.get(name)
        if found is not None and bundle.stays_compressed(row):
            with self._archive.open(name) as file:
                found = _hash_of(pa.input_stream(file, "zstd"), row.size)
        if found != row.content_hash.hex():
            raise _Unproven(f"{name} is not what the ledger recorded.")
        self._accounted.add(name)

    def _check_chain(self, saved: Digest | None) -> None:
        previous = self._commits[0]["previous_hash"]
        for number, commit in enumerate(self._commits):
            follows = (commit["id"], commit["previous_hash"]) == (number, previous)
            if not follows or commit.keys() != _COMMIT_KEYS or hash_commit(commit, commit["tables"]) != commit["hash"]:
                raise _Unproven(f"Commit {number} does not match its hash, or does not follow the one before.")
            previous = commit["hash"]
        last = Digest(len(self._commits) - 1, self._commits[-1]["hash"])
        if str(last) != self._manifest["digest"]:
            raise _Unproven(f"Its chain ends in {last}, which is not the digest that it names.")
        if not self._commits[self._ref.commit]["hash"].hex().startswith(self._ref.hash):
            raise _Unproven("Its ref is not of a commit in its chain.")
        if saved is not None and not self._ref.commit <= saved.number <= last.number:
            raise _Unproven(
                f"Only a digest of commit {self._ref.commit} to {last.number} can vouch for it, and yours is of commit "
                f"{saved.number}. Ask for a bundle that was made with your digest."
            )
        if saved is not None and self._commits[saved.number]["hash"] != saved.hash:
            raise _Unproven(f"It differs from the digest: its commit {saved.number} has another hash.")

    def _lines(self, name: str) -> Iterator[dict[str, Any]]:
        self._accounted.add(name)
        return bundle.from_lines(_read(self._archive, name).splitlines() if name in self._hashes else ())

    def _proven_rows(self, name: str) -> dict[int, Any]:
        make = row_type(schema.metadata.tables[name])
        rows = [make(**row) for row in self._lines(bundle.table_file(name))]
        for number, found in hashes_by_commit(rows):
            if not 0 <= number <= self._ref.commit or found != self._commits[number]["tables"].get(name):
                raise _Unproven(f"Its rows of {name} are not those that commit {number} added.")
        return {row.id: row for row in rows}

    def _rows(self, name: str, ids: list[int]) -> dict[int, Any]:
        rows = self._table(name)
        if lacking := set(ids) - rows.keys():
            raise _Unproven(f"It lacks {name} {min(lacking)}.")
        return {number: rows[number] for number in sorted(ids)}

    def _blocks(self, last: int) -> list[Any]:
        blocks = [row for row in self._table("block").values() if row.commit <= last]
        wanted = {each["id"] for each in self._commits[: last + 1] if "block" in each["tables"]}
        if [row.id for row in blocks] != list(range(1, len(blocks) + 1)) or wanted != {row.commit for row in blocks}:
            raise _Unproven("It lacks some rows of block.")
        return blocks

    def _blob(self, name: bytes) -> blobs.Blob:
        """It is held against its name when it is opened."""
        file = bundle.blob_file(name)
        if file not in self._hashes:
            raise _Unproven(f"{file} is missing.")
        self._accounted.add(file)
        frame = _read(self._archive, file, _LARGEST_BLOB)
        size = len(pa.input_stream(pa.py_buffer(frame), "zstd").read(_LARGEST_BLOB))
        return blobs.Blob(name, size, frame, file)


def _from_the_ledger(excerpt: revisions.Excerpt, kind: str, listed: pa.Table) -> pa.Table:
    if "line" not in listed.column_names:
        return revisions.logged(excerpt, _KINDS[kind], listed["id"].to_numpy())
    claims = {name: listed[name].to_numpy() for name in ("delivery", "line")}
    if kind != revisions.BARS:
        return revisions.facts(excerpt, _KINDS[kind], claims)
    stored = {"symbol": listed["symbol_id"].to_numpy(), "time": listed["time"].cast(pa.int64()).to_numpy()}
    return revisions.bars(excerpt, claims | stored)
