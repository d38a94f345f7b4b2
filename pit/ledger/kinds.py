"""A kind of reference data is a model and a key. Its table, its hashes and its packed numbers follow from those."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Annotated, Any, TypeAlias, get_args, get_type_hints

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from sqlalchemy import BigInteger, Boolean, Column, Double, Table, Text

from pit import times
from pit.arrays import Columns
from pit.errors import InputError
from pit.ledger import schema
from pit.ledger.hashing import hash_values, short_hash
from pit.times import NO_TIME

Day: TypeAlias = Annotated[int, "day"]
Moment: TypeAlias = Annotated[int, "moment"]
_SQL_TYPES: dict[str, Any] = {"bool": Boolean, "float": Double, "text": Text}


class Fact(BaseModel):
    """What a revision says. Its fields are the columns of the kind's table."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid", defer_build=True)


@dataclass(frozen=True, eq=False)
class Kind:
    name: str  # of its deliveries
    table_name: str
    model: type[Fact]
    key: tuple[str, ...]
    subject: str = "symbol"  # the field by which it is looked up
    time: str | None = None  # its valid time. Outside the key, a new one alone makes no revision
    incidental: tuple[str, ...] = ()  # other fields of which a new value alone makes no revision
    small: bool = False  # whether every process can hold all its rows
    # What resolution needs of a fact besides its key, as a function and a NumPy type for each column.
    numbers: Mapping[str, tuple[Callable[[Any], Any], type]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        columns = [
            Column(name, _SQL_TYPES.get(form, BigInteger), nullable=optional, info={"form": form})
            for name, (form, optional) in self.forms.items()
        ]
        schema.revision_table(self.table_name, columns, self.found_by, self.small)

    @property
    def table(self) -> Table:
        return schema.metadata.tables[self.table_name]

    @property
    def found_by(self) -> tuple[str, ...]:
        return (self.subject, self.time) if self.time and self.time in self.key else (self.subject,)

    @cached_property
    def forms(self) -> dict[str, tuple[str, bool]]:
        """For each field: "day", "moment", "int", "float", "bool" or "text", and whether it may be absent."""
        hints, forms = get_type_hints(self.model, include_extras=True), {}
        for name in self.model.model_fields:
            parts = _parts(hints[name])
            named = [each.__name__ for each in (int, float, bool) if each in parts]
            forms[name] = next(iter([*(parts & {"day", "moment"}), *named]), "text"), type(None) in parts
        return forms

    @cached_property
    def told(self) -> tuple[str, ...]:
        """The fields that a revision can change."""
        return tuple(name for name in self.forms if name not in (*self.key, self.time, *self.incidental))

    @cached_property
    def variants(self) -> tuple[str, ...]:
        """The fields that tell apart one source's facts of one subject and time."""
        return tuple(name for name in self.key if name not in ("source", self.subject, self.time))

    @cached_property
    def content_of(self) -> Any:
        return attrgetter(*self.forms)

    def shown(self, name: str, value: Any) -> str | None:
        """A field's value as text."""
        show = {"day": times.show_day, "moment": times.show}.get(self.forms[name][0], str)
        return None if value is None else show(value)

    def facts(self, values: Sequence[Mapping[str, Any]], place: Callable[[int], str]) -> list[Any]:
        try:
            return self._adapter.validate_python(values)
        except ValidationError as error:
            problem = error.errors()[0]
            row, *name = problem["loc"]
            said = f"{name[0]} {problem['input']!r:.80}: " if name and problem["type"] != "missing" else ""
            rule = f"{name[0]} is empty" if problem["type"] == "missing" else problem["msg"]
            raise InputError(f"{place(int(row))}: {said}{rule.removeprefix('Value error, ')}.") from None

    @cached_property
    def _adapter(self) -> TypeAdapter[list[Any]]:
        return TypeAdapter(list[self.model])  # type: ignore[name-defined]

    def hashes(self, fact: Any, revision: int, known_at: int, previous: bytes | None) -> tuple[bytes, bytes]:
        """A revision's content hash, and its link in the key's chain."""
        content = hash_values(self.table_name, *self.content_of(fact))
        return content, hash_values(content, revision, known_at, previous)

    def packed_numbers(self, facts: Sequence[Any]) -> Columns:
        """`time`, `variant` and `withdrawn`, which all kinds have, and this one's own."""
        columns = {name: np.zeros(len(facts), np.int64) for name in ("time", "variant", "withdrawn")}
        if self.time:
            columns["time"][:] = [NO_TIME if at is None else at for at in map(attrgetter(self.time), facts)]
        if self.variants:
            columns["variant"][:] = list(map(_variant, map(attrgetter(*self.variants), facts)))
        if "withdrawn" in self.forms:
            columns["withdrawn"][:] = [fact.withdrawn for fact in facts]
        return columns | {name: np.array(list(map(read, facts)), dtype) for name, (read, dtype) in self.numbers.items()}


def _parts(hint: Any) -> set[Any]:
    """All that a type is made of."""
    inner = get_args(hint)
    return set().union(*map(_parts, inner)) if inner else {hint if isinstance(hint, type | str) else None}


@lru_cache(maxsize=4096)
def _variant(parts: Any) -> int:
    return short_hash(*parts) if isinstance(parts, tuple) else short_hash(parts)
