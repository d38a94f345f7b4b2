"""A kind of reference data is a model and a key. Its table, its hashes and its packed numbers follow from those."""

from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache, partial
from operator import attrgetter, itemgetter
from typing import Annotated, Any, TypeAlias, get_args, get_type_hints

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from sqlalchemy import BigInteger, Boolean, Column, Double, Table, Text

from pit import times
from pit.arrays import Columns
from pit.errors import InputError
from pit.ledger import schema
from pit.ledger.hashing import encode, hash_revision, short_hash
from pit.times import NO_TIME

Day: TypeAlias = Annotated[int, "day"]
Moment: TypeAlias = Annotated[int, "moment"]
_FORMS = {"day": "day", "moment": "moment", "int": int, "float": float, "bool": bool}  # by what a field's type holds
_SQL_TYPES: dict[str, Any] = {"bool": Boolean, "float": Double, "text": Text}


class Fact(BaseModel):
    """What a revision says. Its fields are the columns of the kind's table.

    Facts are validated a column at a time, by each field's annotation. A `model_validator` must have the mode "after",
    and is given a named tuple.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid", defer_build=True)


@dataclass(frozen=True)
class Facts:
    """Facts of one kind, as a list for each field. Iterating gives named tuples."""

    columns: dict[str, list[Any]]
    row_type: type

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __iter__(self) -> Iterator[Any]:
        return map(partial(tuple.__new__, self.row_type), self.tuples(self.columns))

    def tuples(self, names: Iterable[str]) -> Iterator[tuple[Any, ...]]:
        return zip(*(self.columns[name] for name in names), strict=True)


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
            own = [form for form, part in _FORMS.items() if part in parts]
            forms[name] = own[0] if own else "text", type(None) in parts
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

    @cached_property
    def row_type(self) -> Any:
        """Of a fact, with its defaults. A field that has none is None."""
        defaults = [None if each.is_required() else each.default for each in self.model.model_fields.values()]
        return namedtuple(self.table_name, self.forms, defaults=defaults)

    def facts(self, values: Sequence[Mapping[str, Any]], place: Callable[[int], str], **shared: Any) -> Facts:
        """The rows, validated, each with the `shared` fields. The error is that of the first bad row."""
        given = set(shared).union(*values)
        assert given <= self.forms.keys(), given
        columns, problems = {}, []
        for name, default in (self.row_type._field_defaults | shared).items():
            if name in given and name not in shared:
                column = [row.get(name, default) for row in values]
            else:
                column = [default] * len(values)
            try:
                columns[name] = _validator(self.model, name).validate_python(column)
            except ValidationError as error:
                problems.append(_problem(name, error))
        facts = Facts(columns, self.row_type)
        if problems := problems or self._broken_rule(facts):
            row, text = min(problems, key=itemgetter(0))
            raise InputError(f"{place(row)}: {text}.")
        return facts

    @property
    def no_facts(self) -> Facts:
        """For readers, who are spared building the validators."""
        return Facts({name: [] for name in self.forms}, self.row_type)

    def _broken_rule(self, facts: Facts) -> list[tuple[int, str]]:
        for rule in self.model.__pydantic_decorators__.model_validators.values():
            for row, fact in enumerate(facts):
                try:
                    rule.func(fact)
                except ValueError as error:
                    return [(row, str(error))]
        return []

    def hashes(self, fact: Any, revision: int, known_at: int, previous: bytes | None) -> tuple[bytes, bytes]:
        """A revision's content hash, and its link in the key's chain."""
        return hash_revision(encode((self.table_name, *self.content_of(fact))), revision, known_at, previous)

    def packed_numbers(self, facts: Facts) -> Columns:
        """`time`, `variant` and `withdrawn`, which all kinds have, and this one's own."""
        columns = {name: np.zeros(len(facts), np.int64) for name in ("time", "variant", "withdrawn")}
        if self.time:
            columns["time"][:] = [NO_TIME if at is None else at for at in facts.columns[self.time]]
        if self.variants:
            columns["variant"][:] = list(map(_variant, facts.tuples(self.variants)))
        if "withdrawn" in self.forms:
            columns["withdrawn"][:] = facts.columns["withdrawn"]
        return columns | {name: np.array(list(map(read, facts)), dtype) for name, (read, dtype) in self.numbers.items()}


@cache
def _validator(model: type[Fact], name: str) -> TypeAdapter[list[Any]]:
    """Of a column."""
    hint: Any = model.model_fields[name].rebuild_annotation()
    return TypeAdapter(list[hint], config=model.model_config)


def _problem(name: str, error: ValidationError) -> tuple[int, str]:
    """A column's first bad row, and what is wrong with it."""
    first = error.errors()[0]
    row, value, rule = int(first["loc"][0]), first["input"], first["msg"].removeprefix("Value error, ")
    return row, f"{name} is empty" if value is None else f"{name} {value!r:.80}: {rule}"


def _parts(hint: Any) -> set[Any]:
    """All that a type is made of."""
    inner = get_args(hint)
    return set().union(*map(_parts, inner)) if inner else {hint if isinstance(hint, type | str) else None}


@lru_cache(maxsize=4096)
def _variant(parts: tuple[Any, ...]) -> int:
    return short_hash(*parts)
