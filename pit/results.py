"""Results as they leave the store: tables and frames that belong to the caller and carry their view's ref."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import showing
from pit.arrays import Array
from pit.errors import InputError
from pit.extras import needing
from pit.times import DAWN, FOREVER, NO_TIME

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

    from pit.audit.lineage import Lineage

Labels: TypeAlias = "pd.Index[str]"
TEXT: Any = pd.Index(["text"]).dtype  # object in pandas 2
MOMENT = pa.timestamp("us", "UTC")
NOT_READ = "For its rows, ask for .to_pandas(), .to_polars() or .to_arrow()."


def as_labels(symbols: list[str]) -> Labels:
    labels: Any = pd.Index(symbols, TEXT, name="symbol")
    return labels  # type: ignore[no-any-return]


class Result(ABC):
    @abstractmethod
    def to_arrow(self) -> pa.Table:
        """As a table, with the view's ref in its metadata."""

    def to_pandas(self) -> pd.DataFrame:
        """As a frame, with the view's ref in its `attrs`."""
        return to_frame(self.to_arrow())

    def to_polars(self) -> "pl.DataFrame":
        """The columns of `to_arrow`. A Polars frame has no place for the ref."""
        with needing("polars", "to_polars()"):
            import polars as pl
        return pl.DataFrame(self.to_arrow())

    def batches(self, rows: int = 1 << 20) -> pa.RecordBatchReader:
        """`to_arrow` as a stream."""
        return self.to_arrow().to_reader(batch_size(rows))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.batches().__arrow_c_stream__(requested_schema)

    def _repr_html_(self) -> str:
        summary = str(self).partition("\n")[0].removeprefix("<pit ").removesuffix(">")
        return showing.card(summary[:1].upper() + summary[1:], {}, {"": self.to_pandas()})


class Query(Result):
    """A question put to a view or a replay."""

    def described(self) -> str:
        """What was asked, in words."""
        words = repr(self).removeprefix("<pit ").removesuffix(">").partition(" as of ")[0]
        return words[:1].upper() + words[1:]

    def quiet_table(self) -> pa.Table:
        """`to_arrow` for pit's own second readings, which need not repeat a warning."""
        return self.to_arrow()

    def lineage(self) -> "Lineage":
        """Every delivery, list, action, check, operation and declaration behind the answer."""
        from pit.audit.lineage import Lineage

        return Lineage(self)

    def plot(self, field: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """The vintages of one rate, or of one `field` of one instrument's bars: a line for each time it was revised."""
        from pit.plotting import plot_vintages

        return plot_vintages(self, field, ax)

    def _repr_html_(self) -> str:
        """A display must not start a read of millions of rows."""
        return showing.card(self.described(), {"ref": repr(self).removesuffix(">").rpartition(" ")[2]}, note=NOT_READ)


def above_zero(count: Any, name: str) -> int:
    if not isinstance(count, Integral) or isinstance(count, bool) or count < 1:
        raise InputError(f"{name}({count!r}) needs a whole number above zero.")
    return int(count)


def batch_size(rows: int) -> int:
    return min(above_zero(rows, "batches"), 1 << 24)


def to_table(columns: Mapping[str, Any], ref: str | None = None) -> pa.Table:
    return pa.table(dict(columns), metadata=None if ref is None else {"ref": ref})


def to_frame(table: pa.Table) -> pd.DataFrame:
    nullable = {pa.int32(): pd.Int64Dtype()}
    frame: pd.DataFrame = table.to_pandas(types_mapper=nullable.get).copy()  # Arrow's own buffers are read-only
    frame.attrs = {name.decode(): value.decode() for name, value in (table.schema.metadata or {}).items()}
    return frame


def table_of(forms: Mapping[str, str], rows: Iterable[Sequence[Any]], ref: str | None = None) -> pa.Table:
    values = list(zip(*rows, strict=True)) or [()] * len(forms)
    return to_table(
        {name: typed(form, list(each)) for (name, form), each in zip(forms.items(), values, strict=True)}, ref
    )


def frame_of(forms: Mapping[str, str], rows: Iterable[Sequence[Any]], ref: str | None = None) -> pd.DataFrame:
    return to_frame(table_of(forms, rows, ref))


def dates(days: Iterable[int | None], zone: str | None = None) -> pa.Array:
    """Null where there is none, or no bound."""
    values = (
        days if isinstance(days, np.ndarray) else np.array([NO_TIME if day is None else day for day in days], np.int64)
    )
    return pa.array(values, pa.timestamp("us", zone), mask=(values <= DAWN) | (values >= FOREVER))


def moments(times: Iterable[int | None]) -> pa.Array:
    return dates(times, "UTC")


def texts(values: Iterable[str | None]) -> pa.Array:
    return pa.array(values.tolist() if isinstance(values, pd.Index) else values, pa.string())


def counts(values: Iterable[int]) -> pa.Array:
    return pa.array(values, pa.int64())


def numbers(values: Iterable[int | None]) -> pa.Array:
    """Whole numbers, of which some may be missing. They stay whole in pandas."""
    if isinstance(values, np.ndarray):
        return pa.array(values, pa.int32(), mask=values == 0)
    return pa.array([value or None for value in values], pa.int32())


def flags(values: Iterable[bool]) -> pa.Array:
    return pa.array(values, pa.bool_())


def typed(form: str, values: Any) -> pa.Array:
    """A column of one of a kind's fields."""
    if form in ("day", "moment"):
        return dates(values, "UTC" if form == "moment" else None)
    types = {"float": pa.float64(), "int": pa.int32(), "bool": pa.bool_(), "text": pa.string()}
    return pa.array(values, types[form], from_pandas=True)


def blanked(column: pa.Array, unwanted: Array) -> pa.Array:
    return column.take(pa.array(np.arange(len(column)), mask=unwanted)) if unwanted.any() else column
