"""Files and frames become typed rows here. Loaders know nothing of the store."""

from pit.loaders.actions import read_actions
from pit.loaders.bars import read_bars
from pit.loaders.futures import read_contracts, read_observations, read_rolls, read_roots
from pit.loaders.grid import Facts, Grid
from pit.loaders.inputs import documents, member_documents
from pit.loaders.instruments import read_instruments
from pit.loaders.layout import Layout
from pit.loaders.members import read_members
from pit.loaders.names import date_in_name, is_data_file
from pit.loaders.rates import read_rates
from pit.loaders.records import read_forecasts, read_sessions, read_terms
from pit.loaders.rows import Document, ReadOptions, Rows
from pit.loaders.ticks import read_ticks
from pit.loaders.whole import read_whole, show_rows

__all__ = [
    "Document",
    "Facts",
    "Grid",
    "Layout",
    "ReadOptions",
    "Rows",
    "date_in_name",
    "documents",
    "is_data_file",
    "member_documents",
    "read_actions",
    "read_bars",
    "read_contracts",
    "read_forecasts",
    "read_instruments",
    "read_members",
    "read_observations",
    "read_rates",
    "read_rolls",
    "read_roots",
    "read_sessions",
    "read_terms",
    "read_ticks",
    "read_whole",
    "show_rows",
]
