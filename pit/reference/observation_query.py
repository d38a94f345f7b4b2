"""Asking for settlements, volumes and open interest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pit import results
from pit.arrays import Columns, where
from pit.reference.declarations import one_of
from pit.reference.observations import FIELDS, Field
from pit.reference.records_query import RecordsQuery


@dataclass(frozen=True, repr=False)
class ObservationsQuery(RecordsQuery):
    """A row for each contract, date and field."""

    def panel(self, field: Field = "settlement") -> pd.DataFrame:
        """Date by contract."""
        rows = self._rows()
        return self._panel(where(rows, rows["field"] == FIELDS.index(one_of(*FIELDS)(field, "field"))))

    def _fields(self, rows: Columns) -> dict[str, Any]:
        return {
            "date": results.dates(rows["time"]),
            "field": results.texts(FIELDS).take(rows["field"]),
            "value": results.typed("float", np.where(rows["withdrawn"], np.nan, rows["value"])),
        }
