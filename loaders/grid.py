"""An input's headers and columns, whatever its format."""

from dataclasses import dataclass

import pyarrow as pa
from pit.loaders.cells import Ints


@dataclass(frozen=True)
class Grid:
    headers: list[str]
    columns: list[pa.ChunkedArray]
    lines: Ints
    unit: str = "row"  # what `lines` counts
    widths: Ints | None = None  # each row's number of cells, if any differs from the header's
    unterminated: bool = False  # no line break ends the file, as when it is cut short
    semicolons: bool = False
    yfinance_download: bool = False
