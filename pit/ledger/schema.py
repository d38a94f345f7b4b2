"""The tables, as the migrations build them. Times are microseconds since 1970, UTC.

Every table but `commit` has a gapless `id` from 1, and the number of the commit that added the row.
"""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

metadata = MetaData()
# In SQLite only INTEGER makes a key the rowid, and it has 64 bits.
_Id = BigInteger().with_variant(Integer(), "sqlite")


def _required(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind) for name, kind in types.items()]


def _key() -> Column[Any]:
    return Column("id", _Id, primary_key=True, autoincrement=False)


def _table(name: str, *columns: Any) -> Table:
    return Table(name, metadata, _key(), *_required(commit=BigInteger), *columns)


def _revisions(name: str, *columns: Any) -> Table:
    return _table(
        name,
        *columns,
        *_required(known_at=BigInteger, revision=BigInteger, content_hash=LargeBinary, hash=LargeBinary),
        *_optional(previous_hash=LargeBinary, delivery=BigInteger),
    )


commit = Table(
    "commit",
    metadata,
    _key(),
    *_required(recorded_at=BigInteger, author=Text, note=Text, previous_hash=LargeBinary, hash=LargeBinary),
    *_optional(key=Text),
    Index("commit_key", "key", unique=True),
    Index("commit_recorded_at", "recorded_at"),
)

blob = _table(
    "blob",
    *_required(hash=LargeBinary, size=BigInteger, content=LargeBinary),
    Index("blob_hash", "hash", unique=True),
)

# The days are those of a symbol's first arrival: of the delivery, and of its last row.
name = _table("name", *_required(kind=Text, text=Text), *_optional(known_day=BigInteger, row_day=BigInteger))

delivery = _table(
    "delivery",
    *_required(kind=Text, source=Text, feed=Text, layout=Text, outcome=Text, loaded_at=BigInteger),
    *_optional(name=Text, reason=Text, effective=BigInteger),
    # What the caller declared, and what the layout implies.
    *_optional(known_at=BigInteger, basis=Text, basis_date=BigInteger, layout_basis=Text, zone=Text, calendar=Text),
    *_optional(currency=Text, backfill=Boolean, lag=BigInteger, symbols_on=Text),
    *_required(complete=Boolean, request_hash=LargeBinary),
    # The vendor's bytes.
    *_required(format=Text, size=BigInteger, content_hash=LargeBinary, parts=LargeBinary),
    # What it covers and asserts.
    *_required(fields=Text, rows=BigInteger),
    *_required(spans=LargeBinary, assertions=LargeBinary, all_rows_known=Boolean),
    *_optional(first_row_known=BigInteger, last_row_known=BigInteger),
)

block = _table(
    "block",
    *_required(delivery=BigInteger, source=Text, interval=Text, rows=BigInteger, size=BigInteger, hash=LargeBinary),
    *_required(first_symbol=BigInteger, last_symbol=BigInteger, first_time=BigInteger, last_time=BigInteger),
    *_required(first_known=BigInteger, last_known=BigInteger),
    Index("block_feed", "source", "interval", "last_time"),
    Index("block_delivery", "delivery"),
)

calendar = _table(
    "calendar",
    *_required(name=Text, version=Text, zone=Text, first_day=BigInteger, last_day=BigInteger, sessions=LargeBinary),
)

declaration = _revisions("declaration", *_required(about=Text, subject=Text, name=Text), *_optional(value=Text))

listing = _revisions(
    "listing",
    *_required(source=Text, holder=Text, symbol=Text, withdrawn=Boolean),
    *_optional(valid_from=BigInteger, valid_to=BigInteger),
    *_optional(isin=Text, name=Text, exchange=Text, currency=Text, calendar=Text, asset_class=Text, sector=Text),
)

action = _revisions(
    "action",
    *_required(source=Text, symbol=Text, ex_date=BigInteger, type=Text, withdrawn=Boolean),
    *_optional(value=Double, child=Text, currency=Text, label=Text),
)

member = _revisions(
    "member",
    *_required(source=Text, universe=Text, symbol=Text, role=Text),
    *_optional(valid_from=BigInteger, valid_to=BigInteger, change=BigInteger),
)

# In the order in which a commit's hash takes them.
CONTENT = sorted((table for table in metadata.tables.values() if table is not commit), key=lambda table: table.name)
