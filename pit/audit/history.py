"""One fact's revisions, whatever its kind."""

import pandas as pd

from pit import times
from pit.audit.trace import trace
from pit.errors import InputError, not_found
from pit.reference.contracts import parse_symbol
from pit.reference.history import Record
from pit.reference.kinds import KINDS
from pit.reference.names import SYMBOL
from pit.reference.records_query import held
from pit.times import When
from pit.view import View

RECORDS = ("rates", "terms", "roots", "contracts", "observations", "rolls", "forecasts")  # a view has a method for each
_KINDS = ("bars", "actions", "members", "instruments", "sessions", *RECORDS)


def history(
    view: View,
    subject: str | int,
    time: When | None,
    kind: str | None,
    source: str | None,
    interval: str | None,
    universe: str | None,
) -> pd.DataFrame:
    kind = kind or ("members" if universe is not None else _evident_kind(view, subject, time))
    if kind not in _KINDS:
        raise not_found("kind", str(kind), _KINDS, f"There are {', '.join(_KINDS)}.")
    if (kind == "members") != (universe is not None):
        raise InputError("A member's history is in one universe, and no other kind's is. Give universe= with members.")
    if kind == "bars":
        if time is None:
            raise InputError(f"Which bar of {subject}? Give its date or its start, or another kind=.")
        return trace(view._viewpoint, view._index, subject, time, source, interval).revisions
    if kind in ("members", "instruments") and time is not None:
        raise InputError(f"The history of {kind} is of the whole instrument. Leave the date out.")
    if universe is not None:
        return view.universe(universe, source).trace(subject)
    if kind == "instruments":
        return view.instruments(subject).history()
    if kind == "contracts" and time is None and (contract := parse_symbol(str(subject), view._viewpoint.cutoff)):
        subject, time = contract.root, times.show_day(contract.month)
    query = view.calendar(str(subject)) if kind == "sessions" else getattr(view, kind)(subject, source)
    found: pd.DataFrame = (query if time is None else query.between(time, time)).history()
    return found


def _evident_kind(view: View, subject: str | int, time: When | None) -> str:
    """Of an instrument, a bar or its record. A name that is no ticker may be that of one other kind."""
    knowledge = view._viewpoint.knowledge
    names = knowledge.identity.names
    if isinstance(subject, str) and subject not in names.symbols:
        for name in (*RECORDS, "sessions"):
            kind = KINDS[name]
            assert isinstance(kind, Record)
            if kind.names != SYMBOL and held(knowledge, kind)[names.ids[kind.names].get(subject, 0)]:
                return name
    return "instruments" if time is None else "bars"
