"""docs/python.md and docs/schema.md, made from the code. Run this file to bring them up to date."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path

import pit
from pit.ledger import schema
from pit.reference.kinds import KINDS, LOGS

DOCS = Path(__file__).resolve().parent.parent / "docs"
MARK = "<!-- The rest is generated: python tests/references.py -->\n"
# What a user holds, and its class.
CLASSES = """
store pit.store.Store
store.load pit.load.loader.Loader
receipt pit.load.receipt.Receipt
store.define pit.curation.Definitions
store.identity pit.identity.IdentityDesk
store.fetch pit.fetch.Fetcher
store.quality pit.quality.desk.Quality
store.clean pit.quality.cleaner.Cleaner
store.audit pit.audit.Audit
store.index pit.bars.upkeep.IndexUpkeep
store.live pit.live.Live
store.health pit.health.Health
store.jobs pit.jobs.Jobs
view pit.view.View
query pit.results.Query
view.bars() pit.bars.query.BarsQuery
view.universe() pit.reference.universe_query.UniverseQuery
view.actions() pit.reference.action_query.ActionsQuery
view.instruments() pit.reference.instrument_query.InstrumentsQuery
view.calendar() pit.reference.calendar_query.CalendarQuery
view.roots() pit.reference.records_query.RecordsQuery
view.rates() pit.reference.rate_query.RatesQuery
view.terms() pit.reference.terms_query.TermsQuery
view.contracts() pit.reference.contract_query.ContractsQuery
view.observations() pit.reference.observation_query.ObservationsQuery
view.continuous() pit.futures.query.ContinuousQuery
view.forecasts() pit.forecasts.query.ForecastsQuery
replay pit.replay.Replay
replay.bars() pit.replay.bars.ReplayedBars
replay.universe() pit.replay.universe.ReplayedUniverse
replay.rates() pit.replay.rates.ReplayedRates
view.splice() pit.splice.query.SpliceQuery
view.sql() pit.sql.query.SqlQuery
query.lineage() pit.audit.lineage.Lineage
"""
# These serve other parts of pit, and are no promise to users.
INTERNAL = """answers at_cutoffs action_words cells declared described listings newest of_book quiet_table quietly
revisions BarsQuery.size table used versions was_the_same"""
TYPES = {"BIGINT": "integer", "TEXT": "text", "BLOB": "bytes", "BOOLEAN": "boolean", "DOUBLE": "double"}


def python_lines() -> Iterator[str]:
    names = [name for name in pit.__all__ if not name.startswith("_")]
    functions = [(name, value) for name in names if inspect.isfunction(value := getattr(pit, name))]
    yield from _table("pit", functions)
    errors = [(name, value) for name in names if name.endswith(("Error", "Warning")) and (value := getattr(pit, name))]
    yield from ("", "## Errors", "", "| Name | Meaning |", "|---|---|")
    yield from (f"| `pit.{name}` | {_summary(value)} |" for name, value in errors)
    for title, path in map(str.split, CLASSES.strip().splitlines()):
        module, _, name = path.rpartition(".")
        kind = getattr(import_module(module), name)
        own = {} if title != "query" else {key: value for base in kind.__mro__[1:] for key, value in vars(base).items()}
        yield from _table(title, (own | vars(kind)).items(), kind)


def _table(title, members, kind=None) -> Iterator[str]:
    yield from ("", f"## `{title}`")
    if kind is not None and kind.__doc__ and not kind.__doc__.startswith(kind.__name__ + "("):
        yield from ("", _summary(kind))
    if is_dataclass(kind) and (shown := [each.name for each in fields(kind) if not each.name.startswith("_")]):
        yield from ("", f"Fields: {', '.join(f'`{name}`' for name in shown)}.")
    if rows := list(_rows(members, kind)):
        yield from ("", "| Name | Meaning |", "|---|---|", *rows)


def _rows(members, kind) -> Iterator[str]:
    for name, value in members:
        if not name.startswith("_") and not {name, f"{kind and kind.__name__}.{name}"} & set(INTERNAL.split()):
            if isinstance(value, property | cached_property):
                yield f"| `.{name}` | {_summary(value)} |"
            elif inspect.isfunction(value) and (value.__doc__ or name != "to_arrow"):
                yield f"| `.{name}{_signature(value)}` | {_summary(value)} |"


def _signature(function) -> str:
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for name, each in signature.parameters.items() if name != "self"]
    text = str(signature.replace(parameters=bare, return_annotation=signature.empty))
    return re.sub(r"<function (\S+) at \w+>", r"\1", text)


def _summary(value) -> str:
    return " ".join((value.__doc__ or "").split()).replace("|", "\\|")


def schema_lines() -> Iterator[str]:
    keys = {kind.table_name: kind.key for kind in (*KINDS.values(), *LOGS)}
    shared = {"id", "commit", "known_at", "revision", "content_hash", "hash", "previous_hash", "delivery"}
    for title, of_revisions in (("The ledger's own tables", False), ("Tables of revisions", True)):
        yield from ("", f"## {title}", "", "| Table | Columns |", "|---|---|")
        for name, table in sorted(schema.metadata.tables.items()):
            if (name in keys) == of_revisions:
                own = (each for each in table.columns if not (of_revisions and each.name in shared))
                yield f"| `{name}` | {', '.join(_column(each, keys.get(name, ())) for each in own)} |"


def _column(column, key) -> str:
    form = column.info.get("form")
    name = f"**`{column.name}`**" if column.name in key else f"`{column.name}`"
    return f"{name} {form if form in ('day', 'moment') else TYPES[str(column.type)]}{'?' * column.nullable}"


PAGES = {"python.md": python_lines, "schema.md": schema_lines}


def current_page(name: str) -> str:
    return (DOCS / name).read_text().partition(MARK)[0] + MARK + "".join(f"{line}\n" for line in PAGES[name]())


if __name__ == "__main__":
    for page in PAGES:
        (DOCS / page).write_text(current_page(page))
