"""The systems under test, imported on demand so that one can run without the others installed."""

from importlib import import_module

from benchmarks.systems.base import System

SYSTEMS = {
    "pit": ("pit_store", "Pit"),
    "duckdb-by-symbol": ("duckdb_table", "DuckDBBySymbol"),
    "duckdb-by-day": ("duckdb_table", "DuckDBByDay"),
    "arcticdb-per-symbol": ("arctic", "ArcticPerSymbol"),
    "arcticdb-wide": ("arctic", "ArcticWide"),
    "polars-by-symbol": ("polars_parquet", "PolarsBySymbol"),
    "polars-by-day": ("polars_parquet", "PolarsByDay"),
    "zipline": ("zipline_bcolz", "Zipline"),
}


def system_named(name: str) -> type[System]:
    module, attribute = SYSTEMS[name]
    return getattr(import_module(f"{__name__}.{module}"), attribute)
