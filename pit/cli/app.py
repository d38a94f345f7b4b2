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
    health,
    identity,
    index,
    jobs,
    live,
    load,
    load_records,
    operate,
    quality,
    records,
    replay,
    serve,
    sql,
    tour,
)
from pit.cli.text import say
from pit.cli.wiring import StoreAddress, add_commands, add_group, choose_store, shown
from pit.reads import futures, inventory, prices, reference
from pit.reads.audit import history, lineage
from pit.reads.records import datasets, rates, terms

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
add_commands(app, shown(prices.bars), shown(prices.coverage), replay.replay)
add_commands(app, shown(reference.universe), shown(reference.actions))
add_commands(app, shown(reference.instrument), shown(reference.instruments))
add_commands(app, shown(rates), shown(terms), records.calendar, records.forecasts, shown(datasets))
add_commands(app, shown(futures.roots), shown(futures.contracts), shown(futures.observations))
add_commands(app, shown(futures.rolls), shown(futures.continuous), shown(futures.splice))
add_commands(app, audit.trace, shown(lineage), shown(history), audit.diff, audit.evidence)
add_commands(app, audit.verify, audit.digest, audit.ref)
add_commands(app, quality.validate, quality.gate, health.health)
add_commands(app, curation.declare, curation.void, curation.restore, curation.tag, curation.delivery)
add_commands(app, shown(inventory.catalog), shown(inventory.deliveries), shown(inventory.log), shown(inventory.changes))
add_commands(app, operate.copy, operate.upgrade, operate.roles)
add_commands(app, serve.serve, sql.sql, sql.export, bridges.zipline)
add_group(app, "load", "Load bars or reference data.", *load.COMMANDS, *load_records.COMMANDS, *bridges.LOADS)
add_group(app, "fetch", "Ask vendors for what is new.", *fetch.COMMANDS)
add_group(app, "live", "Build bars from ticks, and mend their gaps.", *live.COMMANDS)
add_group(app, "jobs", "Run the store's upkeep, and see how it stands.", *jobs.COMMANDS)
add_group(app, "define", "Define a calendar or a series.", define.calendar, define.continuous, define.splice)
add_group(app, "identity", "Rename, merge, separate and match instruments.", *identity.COMMANDS)
add_group(app, "quality", "Review findings, and see or set each dataset's state.", *quality.COMMANDS)
add_group(app, "clean", "Log, list and undo cleaning operations.", *clean.COMMANDS)
add_group(app, "index", "Inspect, build or clear the local index of bars.", index.info, index.build, index.clear)
