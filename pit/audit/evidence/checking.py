"""Checking a bundle, with no database."""

import json
import struct
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from blake3 import blake3

from pit.audit.evidence import bundle, revisions
from pit.audit.lineage import PARTS
from pit.audit.problems import Digest
from pit.errors import InputError, PitError
from pit.ledger import blobs, schema
from pit.ledger.hashing import hash_commit, hash_rows
from pit.ledger.mirror import row_type
from pit.reference import operations
from pit.reference.kinds import KINDS
from pit.reference.viewpoint import Ref

_LARGEST_LIST = 4 << 30  # of a file that is read whole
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
    saved, about, problems = None if digest is None else Digest.parse(digest), {}, list[str]()
    try:
        file = Path(path).expanduser().open("rb")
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
        hasher = blake3()
        with archive.open(name) as file:
            for piece in iter(partial(file.read, blobs.PART_SIZE), b""):
                hasher.update(piece)
        if hasher.hexdigest() != hashes.get(name):
            yield f"{name} {'was changed' if name in hashes else 'was added'}."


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
        expected = {
            bundle.delivery_file(row): row for row in self._rows("delivery", self._manifest["deliveries"]).values()
        }
        for name, row in expected.items():
            if self._hashes.get(name) != row.content_hash.hex():
                raise _Unproven(f"{name} is not what the ledger recorded.")
        self._accounted |= expected.keys()
        excerpt = revisions.Excerpt(self._rows, self._blocks, self._blob)
        for kind in (revisions.BARS, *_KINDS):
            if (name := bundle.revisions_file(kind)) in self._hashes:
                listed = pq.read_table(pa.BufferReader(_read(self._archive, name)))
                if not listed.equals(_from_the_ledger(excerpt, kind, listed)):
                    raise _Unproven(f"{name} is not what the ledger holds.")
                self._accounted.add(name)
        for name in sorted(self._hashes.keys() - self._accounted):
            raise _Unproven(f"{name!r:.200} has no place in it.")

    def _check_chain(self, saved: Digest | None) -> None:
        for number, commit in enumerate(self._commits):
            follows = commit["id"] == number and (
                not number or commit["previous_hash"] == self._commits[number - 1]["hash"]
            )
            if not follows or commit.keys() != _COMMIT_KEYS or hash_commit(commit, commit["tables"]) != commit["hash"]:
                raise _Unproven(f"Commit {number} does not match its hash, or does not follow the one before.")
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
        for number, group in groupby(rows, attrgetter("commit")):
            if not 0 <= number <= self._ref.commit or hash_rows(group) != self._commits[number]["tables"].get(name):
                raise _Unproven(f"Its rows of {name} are not those that commit {number} added.")
        return {row.id: row for row in rows}

    def _rows(self, name: str, ids: list[int]) -> dict[int, Any]:
        rows = self._table(name)
        for number in (number for number in ids if number not in rows):
            raise _Unproven(f"It lacks {name} {number}.")
        return {number: rows[number] for number in sorted(ids)}

    def _blocks(self, last: int) -> list[Any]:
        blocks = [row for row in self._table("block").values() if row.commit <= last]
        wanted = {each["id"] for each in self._commits[: last + 1] if "block" in each["tables"]}
        if [row.id for row in blocks] != list(range(1, len(blocks) + 1)) or wanted != {row.commit for row in blocks}:
            raise _Unproven("It lacks some rows of block.")
        return blocks

    def _blob(self, name: bytes) -> blobs.Blob:
        if self._hashes.get(bundle.blob_file(name)) != name.hex():
            raise _Unproven(f"{bundle.blob_file(name)} is missing, or is not what the ledger recorded.")
        self._accounted.add(bundle.blob_file(name))
        return blobs.Blob.of(_read(self._archive, bundle.blob_file(name), 2 * blobs.PART_SIZE))


def _from_the_ledger(excerpt: revisions.Excerpt, kind: str, listed: pa.Table) -> pa.Table:
    if "line" not in listed.column_names:
        return revisions.logged(excerpt, _KINDS[kind], listed["id"].to_numpy())
    claims = {name: listed[name].to_numpy() for name in ("delivery", "line")}
    if kind != revisions.BARS:
        return revisions.facts(excerpt, _KINDS[kind], claims)
    stored = {"symbol": listed["symbol_id"].to_numpy(), "time": listed["time"].cast(pa.int64()).to_numpy()}
    return revisions.bars(excerpt, claims | stored)
