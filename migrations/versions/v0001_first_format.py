"""The first format."""

from typing import Any

from alembic.operations import Operations
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text

from pit.ledger import postgres, sqlite

revision = "0001"
down_revision = None

_TYPES: dict[str, Any] = {"int": BigInteger, "text": Text, "bytes": LargeBinary, "bool": Boolean, "real": Double}
# Each column is name:type, with ? if it may be null. Every table starts with its id.
_TABLES = {
    "commit": "recorded_at:int author:text note:text previous_hash:bytes hash:bytes key:text?",
    "blob": "commit:int hash:bytes size:int content:bytes",
    "name": "commit:int kind:text text:text known_day:int? row_day:int?",
    "delivery": (
        "commit:int kind:text source:text feed:text layout:text outcome:text loaded_at:int name:text? "
        "reason:text? "
        "effective:int? known_at:int? basis:text? basis_date:int? layout_basis:text? zone:text? calendar:text? "
        "currency:text? backfill:bool? lag:int? symbols_on:text? complete:bool request_hash:bytes format:text size:int "
        "content_hash:bytes parts:bytes fields:text rows:int spans:bytes "
        "assertions:bytes all_rows_known:bool first_row_known:int? last_row_known:int?"
    ),
    "block": (
        "commit:int delivery:int source:text interval:text rows:int size:int hash:bytes first_symbol:int "
        "last_symbol:int first_time:int last_time:int first_known:int last_known:int"
    ),
    "calendar": "commit:int name:text version:text zone:text first_day:int last_day:int sessions:bytes",
    "declaration": (
        "commit:int about:text subject:text name:text value:text? known_at:int revision:int content_hash:bytes "
        "hash:bytes previous_hash:bytes? delivery:int?"
    ),
    "listing": (
        "commit:int source:text holder:text symbol:text withdrawn:bool valid_from:int? valid_to:int? isin:text? "
        "name:text? exchange:text? currency:text? calendar:text? asset_class:text? sector:text? known_at:int "
        "revision:int content_hash:bytes hash:bytes previous_hash:bytes? delivery:int?"
    ),
    "action": (
        "commit:int source:text symbol:text ex_date:int type:text withdrawn:bool value:real? child:text? "
        "currency:text? label:text? known_at:int revision:int content_hash:bytes hash:bytes previous_hash:bytes? "
        "delivery:int?"
    ),
    "member": (
        "commit:int source:text universe:text symbol:text role:text valid_from:int? valid_to:int? change:int? "
        "known_at:int revision:int content_hash:bytes hash:bytes previous_hash:bytes? delivery:int?"
    ),
}


def upgrade(op: Operations) -> None:
    for table, columns in _TABLES.items():
        key = Column("id", BigInteger().with_variant(Integer(), "sqlite"), primary_key=True, autoincrement=False)
        op.create_table(table, key, *map(_column, columns.split()))
    op.create_index("commit_key", "commit", ["key"], unique=True)
    op.create_index("commit_recorded_at", "commit", ["recorded_at"])
    op.create_index("blob_hash", "blob", ["hash"], unique=True)
    op.create_index("block_feed", "block", ["source", "interval", "last_time"])
    op.create_index("block_delivery", "block", ["delivery"])
    connection = op.get_bind()
    dialect = sqlite if connection.dialect.name == "sqlite" else postgres
    unique = {"commit": ("id", "key"), "blob": ("id", "hash")}
    for table in _TABLES:
        for statement in dialect.guards(table, unique.get(table, ("id",))):
            connection.exec_driver_sql(statement)
    if dialect is postgres:
        connection.exec_driver_sql("ALTER TABLE blob ALTER content SET STORAGE EXTERNAL")  # already compressed


def _column(written: str) -> Column[Any]:
    name, kind = written.split(":")
    return Column(name, _TYPES[kind.rstrip("?")], nullable=kind.endswith("?"))
