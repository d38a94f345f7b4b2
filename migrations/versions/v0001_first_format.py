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
    "blob": "commit:int hash:bytes size:int content:bytes?",
    "name": "commit:int kind:text text:text known_day:int? row_day:int?",
    "delivery": (
        "commit:int kind:text source:text feed:text layout:text outcome:text loaded_at:int name:text? reason:text? "
        "effective:int? known_at:int? basis:text? basis_date:int? layout_basis:text? zone:text? calendar:text? "
        "currency:text? backfill:bool? lag:int? symbols_on:text? layout_currency:text? layout_calendar:text? "
        "clock_zone:text? reading:text? part_of:int? complete:bool request_hash:bytes format:text size:int "
        "content_hash:bytes parts:bytes fields:text rows:int spans:bytes assertions:bytes all_rows_known:bool "
        "first_row_known:int? last_row_known:int?"
    ),
    "block": (
        "commit:int delivery:int source:text interval:text rows:int size:int hash:bytes first_symbol:int "
        "last_symbol:int first_time:int last_time:int first_known:int last_known:int"
    ),
    "calendar": "commit:int name:text canonical:text version:text zone:text first_day:int last_day:int sessions:bytes",
}
# Each kind of reference data: what it is found by, and its own columns.
_KINDS = {
    "action": (
        "symbol ex_date",
        (
            "source:text symbol:text ex_date:int type:text withdrawn:bool value:real? child:text? currency:text? "
            "label:text?"
        ),
    ),
    "contract": (
        "root month",
        (
            "source:text root:text month:int symbol:text? first_trade:int? expiry:int? expiry_status:text? "
            "last_trade:int? last_trade_status:text? first_notice:int? first_notice_status:text? contract_size:real? "
            "tick_size:real? currency:text? withdrawn:bool"
        ),
    ),
    "decision": (
        "finding",
        "finding:text instrument:int source:text interval:text decision:text state:text author:text reason:text",
    ),
    "declaration": ("subject", "about:text subject:text name:text value:text?"),
    "forecast": (
        "symbol time",
        (
            "source:text symbol:text time:int interval:text target:text? horizon:text? value:real available_at:int "
            "inputs_hash:text inputs:text"
        ),
    ),
    "gate_run": (
        "number",
        "number:int name:text? ref:text require_clean:bool passed:int dropped:int stale:int series:text author:text",
    ),
    "hold": (
        "instrument",
        "instrument:int relatives:text source:text interval:text origin:text status:text? author:text reason:text",
    ),
    "link": (
        "symbol date",
        "source:text symbol:text type:text date:int? other:text? instrument:int? other_instrument:int? reason:text?",
    ),
    "listing": (
        "symbol",
        (
            "source:text holder:text symbol:text valid_from:int? valid_to:int? withdrawn:bool isin:text? name:text? "
            "exchange:text? currency:text? calendar:text? asset_class:text? sector:text? tick_size:real? "
            "contract_size:real? price_multiplier:real? listed:int? delisted:int?"
        ),
    ),
    "match": (
        "symbol",
        (
            "source:text symbol:text candidate:int status:text isin:text? exchange:text? calendar:text? currency:text? "
            "name:text? evidence:text"
        ),
    ),
    "member": ("symbol", "source:text universe:text symbol:text role:text valid_from:int? valid_to:int? change:int?"),
    "observation": ("symbol date", "source:text symbol:text date:int field:text value:real? withdrawn:bool"),
    "operation": (
        "number",
        (
            "number:int source:text interval:text instrument:int symbol:int type:text first:int last:int reach:int "
            "bars:int fields:text? factor:real? volume_factor:real? shift:int? donor:text? donor_source:text? "
            "donor_instrument:int? donor_deliveries:text? held:text statistics:text finding:text? author:text "
            "reason:text undone:bool"
        ),
    ),
    "rate": ("series date", "source:text series:text date:int value:real? withdrawn:bool"),
    "roll": ("root date", "source:text root:text date:int contract:text withdrawn:bool"),
    "root": (
        "root",
        (
            "source:text root:text exchange:text? name:text? currency:text? calendar:text? contract_size:real? "
            "tick_size:real? months:text? withdrawn:bool"
        ),
    ),
    "session": (
        "calendar date",
        (
            "source:text calendar:text date:int end:int? status:text open:text? close:text? break_start:text? "
            "break_end:text? reason:text? withdrawn:bool"
        ),
    ),
    "terms": (
        "symbol",
        (
            "source:text symbol:text valid_from:int? instrument:int? name:text? currency:text? lot_size:real? "
            "contract_size:real? min_size:real? min_size_unit:text? min_step:real? min_step_unit:text? min_stop:real? "
            "min_stop_unit:text? min_guaranteed_stop:real? min_guaranteed_stop_unit:text? max_stop:real? "
            "max_stop_unit:text? margin:real? margin_unit:text? margin_bands:text? withdrawn:bool"
        ),
    ),
    "validation": (
        "run",
        "run:int source:text interval:text pin:int datasets:int complete:bool results:text author:text",
    ),
}
_CHAIN = "known_at:int revision:int content_hash:bytes hash:bytes previous_hash:bytes? delivery:int?"


def upgrade(op: Operations) -> None:
    tables = _TABLES | {table: f"commit:int {own} {_CHAIN}" for table, (_, own) in _KINDS.items()}
    for table, columns in tables.items():
        key = Column("id", BigInteger().with_variant(Integer(), "sqlite"), primary_key=True, autoincrement=False)
        op.create_table(table, key, *map(_column, columns.split()))
    for table, (found_by, _) in _KINDS.items():
        op.create_index(f"{table}_subject", table, found_by.split())
    op.create_table("pit_bucket", _column("address:text"))
    op.create_index("commit_key", "commit", ["key"], unique=True)
    op.create_index("commit_recorded_at", "commit", ["recorded_at"])
    op.create_index("blob_hash", "blob", ["hash"], unique=True)
    op.create_index("block_feed", "block", ["source", "interval", "last_time"])
    op.create_index("block_delivery", "block", ["delivery"])
    connection = op.get_bind()
    dialect = sqlite if connection.dialect.name == "sqlite" else postgres
    unique = {"commit": ("id", "key"), "blob": ("id", "hash")}
    for table in tables:
        for statement in dialect.guards(table, unique.get(table, ("id",))):
            connection.exec_driver_sql(statement)
    if dialect is postgres:
        connection.exec_driver_sql("ALTER TABLE blob ALTER content SET STORAGE EXTERNAL")  # already compressed


def _column(written: str) -> Column[Any]:
    name, kind = written.split(":")
    return Column(name, _TYPES[kind.rstrip("?")], nullable=kind.endswith("?"))
