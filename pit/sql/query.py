"""Asking in SQL."""

import re
from collections.abc import Mapping, Sequence, Set
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results, showing
from pit.errors import InputError
from pit.sql.table import ROWS_AT_ONCE, Tables

Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any] | None


class SqlQuery(results.Result):
    """Like any query, it runs each time that its rows are asked for."""

    def __init__(self, statement: str, parameters: Parameters, tables: Tables, ref: str) -> None:
        if not isinstance(statement, str) or re.search("[\0\ud800-\udfff]", statement):
            raise InputError(f"{statement!r:.80} is not SQL. Give a statement as UTF-8 text.")
        if not isinstance(parameters, list | tuple | dict | None):
            raise InputError(
                f"parameters={parameters!r:.80} is not understood. Give a list for ?, or a dict for $name."
            )
        self.statement, self.ref = statement, ref
        self._parameters, self._tables = _copied(parameters), tables

    def to_arrow(self) -> pa.Table:
        return self.batches(ROWS_AT_ONCE).read_all()

    def batches(self, rows: int = 1 << 20) -> pa.RecordBatchReader:
        """`to_arrow` as a stream, for results larger than memory."""
        from pit.sql.engine import run

        return run(self.statement, self._parameters, self._tables, self.ref, results.batch_size(rows))

    def lineage(self) -> NoReturn:
        """Refused, with where to look instead: only the queries that its tables are made by have one."""
        raise InputError(
            "A SQL statement has no lineage or evidence, since pit cannot tell which rows it used. Ask the query "
            f"behind its table, as in store.as_of({self.ref!r}).bars('AAPL').lineage()."
        )

    def _repr_html_(self) -> str:
        return showing.card("SQL", {"statement": self.statement, "ref": self.ref}, note=results.NOT_READ)

    def __repr__(self) -> str:
        return f"<pit SQL {self.statement!r:.200} as of {self.ref}>"


def _copied(value: Any) -> Any:
    """Later changes to what was given do not reach the query. DuckDB knows no collection of pandas, and no set."""
    if isinstance(value, dict):
        return {name: _copied(each) for name, each in value.items()}
    if isinstance(value, list | tuple | Set | pd.Index | pd.Series):
        return list(map(_copied, value))
    return value.copy() if isinstance(value, np.ndarray) else value
