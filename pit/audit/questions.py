"""A query of any kind but bars, by the kind's name, as commands and requests give it."""

from typing import Any

from pit.errors import InputError, not_found
from pit.reference.universe_query import UniverseQuery
from pit.results import Query
from pit.view import View

_BY_NAME = ("rates", "roots", "contracts", "rolls")
_KINDS = ("bars", "members", "instruments", "actions", "observations", "forecasts", "terms", *_BY_NAME)


def of_kind(view: View, kind: str, subjects: Any, source: str | None, start: str | None, end: str | None) -> Query:
    """`subjects` are names, or a universe."""
    if kind not in _KINDS:
        raise not_found("kind", kind, _KINDS, f"There are {', '.join(_KINDS)}.")
    is_universe = isinstance(subjects, UniverseQuery)
    if (kind == "members" and not is_universe) or (kind in _BY_NAME and is_universe):
        raise InputError("Members are asked for by their universe, and rates and futures roots by their names.")
    if kind == "instruments":
        return view.instruments(subjects)
    query = subjects if kind == "members" else getattr(view, kind)(subjects, source)
    narrowed: Query = query.between(start, end) if start or end else query
    return narrowed
