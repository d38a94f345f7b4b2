"""The tree of commands."""

from typing import Annotated

import typer

import pit
from pit.cli import (
    audit,
    batch,
    bridges,
    clean,
    curation,
    define,
    fetch,
    futures,
    health,
    identity,
    index,
    inventory,
    jobs,
    lineage,
    live,
    load,
    load_records,
    operate,
    prices,
    quality,
    records,
    reference,
    serve,
    sql,
    tour,
)
from pit.cli.text import say
from pit.cli.wiring import StoreAddress, add_commands, add_group, choose_store

# Rich's help would take longer to import than all the rest, and would read brackets as markup.
app = typer.Typer(rich_markup_mode=None)


def _show_version(context: typer.Context, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        say(f"pit {pit.__version__}")
        raise typer.Exit


@app.callback(epilog="Start with `pit demo`. `pit COMMAND --help` has a worked example.")
def _root(
    context: typer.Context,
    store: StoreAddress = None,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Reference data and market data as they were known at any time."""
    choose_store(context, store)


add_commands(app, tour.demo, curation.init, batch.batch)
add_commands(app, prices.bars, prices.coverage, prices.replay)
add_commands(app, reference.universe, reference.actions, reference.instrument, reference.instruments)
add_commands(app, records.rates, records.terms, records.calendar, records.forecasts, records.datasets)
add_commands(app, futures.roots, futures.contracts, futures.observations, futures.rolls, futures.continuous)
add_commands(app, audit.trace, lineage.lineage, lineage.history, lineage.diff, lineage.evidence)
add_commands(app, audit.verify, audit.digest, audit.ref)
add_commands(app, quality.validate, quality.gate)
add_commands(app, curation.declare, curation.void, curation.restore, curation.tag)
add_commands(app, inventory.catalog, inventory.deliveries, inventory.delivery, inventory.log, inventory.changes)
add_commands(app, operate.copy, operate.upgrade, operate.roles)
add_group(app, "load", "Load bars or reference data.", *load.COMMANDS, *load_records.COMMANDS)
for module in (fetch, live, health, jobs, serve, sql, bridges):
    module.add_to(app)
add_group(app, "define", "Define a calendar or a series.", define.calendar, define.continuous, define.splice)
add_group(app, "identity", "Rename, merge, separate and match instruments.", *identity.COMMANDS)
add_group(app, "quality", "Review findings, and see or set each dataset's state.", *quality.COMMANDS)
add_group(app, "clean", "Log, list and undo cleaning operations.", *clean.COMMANDS)
add_group(app, "index", "Inspect, build or clear the local index of bars.", index.info, index.build, index.clear)
