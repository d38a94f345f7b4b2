"""The chain of commits, with the hash of the rows that each added to each table."""

from collections.abc import Iterator
from itertools import groupby, takewhile
from operator import attrgetter
from typing import Any

from pit.errors import StoreError
from pit.ledger import schema
from pit.ledger.database import Database
from pit.ledger.hashing import hash_commit, hash_rows
from pit.ledger.scanning import table_rows


def links(database: Database, last: int) -> Iterator[dict[str, Any]]:
    """Each is a commit's row, with its `tables`."""
    added: dict[int, dict[str, bytes]] = {}
    for table in schema.content():
        rows = takewhile(lambda row: row.commit <= last, table_rows(database, table, None))
        for number, group in groupby(rows, attrgetter("commit")):
            added.setdefault(number, {})[str(table.name)] = hash_rows(group)
    for row in takewhile(lambda row: row.id <= last, table_rows(database, schema.commit, None)):
        tables = added.get(row.id, {})
        if hash_commit(row._asdict(), tables) != row.hash:
            raise StoreError(f"Commit {row.id} does not match its hash, so it proves nothing. Run `pit verify`.")
        yield row._asdict() | {"tables": tables}
