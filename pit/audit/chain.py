"""The hash of what each commit added to each table. The ledger does not store these, so they are worked out again."""

from collections.abc import Iterable, Iterator
from itertools import groupby, takewhile
from operator import attrgetter
from typing import Any

from pit.errors import StoreError
from pit.ledger import schema
from pit.ledger.database import Database
from pit.ledger.hashing import hash_commit, hash_rows
from pit.ledger.scanning import table_rows


def hashes_by_commit(rows: Iterable[Any]) -> Iterator[tuple[Any, bytes]]:
    """For each run of a table's rows that have the same commit."""
    return ((number, hash_rows(run)) for number, run in groupby(rows, attrgetter("commit")))


def links(database: Database, last: int) -> Iterator[dict[str, Any]]:
    """Each commit's row up to one, with its `tables`."""
    added: dict[int, dict[str, bytes]] = {}
    for table in schema.content():
        rows = takewhile(lambda row: row.commit <= last, table_rows(database, table, None))
        for number, found in hashes_by_commit(rows):
            added.setdefault(number, {})[str(table.name)] = found
    for row in takewhile(lambda row: row.id <= last, table_rows(database, schema.commit, None)):
        tables = added.get(row.id, {})
        if hash_commit(row._asdict(), tables) != row.hash:
            raise StoreError(f"Commit {row.id} does not match its hash, so it proves nothing. Run `pit verify`.")
        yield row._asdict() | {"tables": tables}
