"""Rows of the ledger as named tuples, and the lock of the tables that are held in memory."""

import os
import threading
from collections import namedtuple
from functools import cache
from typing import Any

from sqlalchemy import Executable, Table

from pit.ledger.database import Database

LOCK = threading.Lock()  # held only for moments, and across a fork, so that no child inherits half a change
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)


@cache
def row_type(table: Table) -> Any:
    return namedtuple(table.name, table.columns.keys())


def fetch_rows(database: Database, table: Table, query: Executable) -> list[Any]:
    """The query has all the table's columns."""
    return list(map(row_type(table)._make, database.fetch(query)))
