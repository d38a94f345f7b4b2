"""Reading a whole table a page at a time, so that neither memory nor a lock is held for long."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Table, null, select

from pit.ledger import schema
from pit.ledger.database import Database
from pit.ledger.rows import fetch_rows

_PAGE = 1000


def table_rows(database: Database, table: Table, after: int | None) -> Iterator[Any]:
    """Those of the commits after one, or all. A blob's has no content."""
    columns = [null() if each is schema.blob.c.content else each for each in table.columns]
    query = select(*columns).order_by(table.c.id).limit(_PAGE)
    if after is not None:
        query = query.where((table.c.id if table is schema.commit else table.c.commit) > after)
    page = fetch_rows(database, table, query)
    while page:
        yield from page
        page = fetch_rows(database, table, query.where(table.c.id > page[-1].id))
