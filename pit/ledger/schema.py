"""The tables, as the migrations build them. Times are microseconds since 1970, UTC.

Every table but `commit` has a gapless `id` from 1, and the number of the commit that added the row.
"""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, MetaData, Table, Text

metadata = MetaData()
# In SQLite only INTEGER makes a key the rowid, and it has 64 bits.
_Id = BigInteger().with_variant(Integer(), "sqlite")


def _required(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind) for name, kind in types.items()]


def _key() -> Column[Any]:
    return Column("id", _Id, primary_key=True, autoincrement=False)


def _table(name: str, *columns: Any, mirrored: bool = True) -> Table:
    return Table(name, metadata, _key(), *_required(commit=BigInteger), *columns, info={"mirrored": mirrored})


def revision_table(name: str, columns: list[Column[Any]], found_by: tuple[str, ...], mirrored: bool) -> None:
    """Each kind of reference data adds its own."""
    _table(
        name,
        *columns,
        Column("known_at", BigInteger, nullable=False, info={"form": "moment"}),
        *_required(revision=BigInteger, content_hash=LargeBinary, hash=LargeBinary),
        *_optional(previous_hash=LargeBinary, delivery=BigInteger),
        Index(f"{name}_subject", *found_by),
        mirrored=mirrored,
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
    *_required(hash=LargeBinary, size=BigInteger),
    *_optional(content=LargeBinary),  # null if it is in the store's bucket
    Index("blob_hash", "hash", unique=True),
    mirrored=False,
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
    *_optional(layout_currency=Text, layout_calendar=Text),
    *_optional(clock_zone=Text),  # in which times that had no zone were read
    *_optional(reading=Text),  # how its bytes were read, as JSON; null if they were not
    *_optional(part_of=BigInteger),  # the delivery whose file it came in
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
    mirrored=False,
)

calendar = _table(
    "calendar",
    *_required(name=Text, canonical=Text, version=Text, zone=Text),
    *_required(first_day=BigInteger, last_day=BigInteger, sessions=LargeBinary),
)


# Where the blobs are, if not in their rows. It is no part of the ledger: a copy may keep them elsewhere.
bucket = Table("pit_bucket", MetaData(), Column("address", Text, nullable=False))


def content() -> list[Table]:
    """In the order in which a commit's hash takes them."""
    return [table for name, table in sorted(metadata.tables.items()) if table is not commit]
