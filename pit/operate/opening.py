"""A store's ledger alone, without the index that reads need."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from pit import migrations
from pit.ledger import sqlite
from pit.ledger.bucket import Bucket
from pit.ledger.commits import Ledger
from pit.ledger.database import Database, parse_address
from pit.reference import kinds  # noqa: F401 (it completes the schema)

Address = str | os.PathLike[str]


@contextmanager
def connected(address: Address, read_only: bool, create: bool = False) -> Iterator[Database]:
    """Whatever its format, and whether or not it holds a store."""
    with closing(Database(parse_address(address), read_only)) as database:
        if database.path is not None:
            sqlite.require_file(database.path, create)
        yield database


@contextmanager
def opened(
    address: Address, read_only: bool, maker: Callable[[Database], Ledger] | None = None, bucket: Bucket | None = None
) -> Iterator[Ledger]:
    """With a `maker`, a store that is not there is created, and begun by the ledger that this gives."""
    with connected(address, read_only, maker is not None) as database:
        ledger = (maker or Ledger)(database)
        migrations.prepare(ledger, maker is not None, lambda writer: None, bucket)
        yield ledger
