"""What someone who owns the database can do."""

from itertools import groupby

from builders import sql
from sqlalchemy import select

from pit.ledger import schema
from pit.ledger.hashing import hash_commit, hash_rows
from pit.ledger.mirror import row_type

TABLES = sorted(schema.metadata.tables)


def drop_triggers(url):
    with sql(url) as connection:
        if connection.dialect.name == "sqlite":
            names = connection.exec_driver_sql("SELECT name FROM sqlite_master WHERE type = 'trigger'").scalars().all()
        else:
            names = [f'append_only ON "{table}"' for table in TABLES]
        for name in names:
            connection.exec_driver_sql(f"DROP TRIGGER {name}")


def run(url, *statements):
    with sql(url) as connection:
        for statement in statements:
            connection.exec_driver_sql(statement) if isinstance(statement, str) else connection.execute(statement)


def rewrite_chain(url):
    """Make every commit's hash agree with its rows again."""
    with sql(url) as connection:
        added, previous = {}, None
        for table in schema.content():
            rows = map(row_type(table)._make, connection.execute(select(table).order_by(table.c.id)).all())
            for number, group in groupby(rows, lambda row: row.commit):
                added.setdefault(number, {})[table.name] = hash_rows(group)
        for row in connection.execute(select(schema.commit).order_by(schema.commit.c.id)).mappings().all():
            row = dict(row) | {"previous_hash": previous or row["previous_hash"]}
            row["hash"] = previous = hash_commit(row, added.get(row["id"], {}))
            connection.execute(schema.commit.update().where(schema.commit.c.id == row["id"]).values(row))
