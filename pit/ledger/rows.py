"""What all tables that are held in memory share."""

import os
import threading
from collections import namedtuple
from functools import cache
from typing import Any

from sqlalchemy import Table

LOCK = threading.Lock()  # held only for moments, and across a fork, so that no child inherits half a change
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)


@cache
def row_type(table: Table) -> Any:
    return namedtuple(table.name, table.columns.keys())
