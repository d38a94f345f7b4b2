"""Recording futures contracts, their daily figures, and their roots."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from pit import times
from pit.arrays import take
from pit.errors import InputError
from pit.load.bars import load_bars
from pit.load.facts import fields_of, load_records, records
from pit.load.intake import Arrival, Intake
from pit.loaders import Document, ReadOptions, Rows, read_observations
from pit.reference import observations
from pit.reference.calendar_records import record_calendar
from pit.reference.contracts import CONTRACTS, DATES, ROOTS, Spelled, parse_symbol, usual_symbol
from pit.times import DAY

_HALF_A_DECADE = 1461 * DAY  # so that CLZ1 is the first such December that is not before its bars
FROM_SYMBOLS = "symbols"  # the source of contracts that are known only by their symbols
_AS_OBSERVED = {"time": "date", "settle": "settlement"} | {
    name: name for name in ("symbol", "date", "known_at", "volume", "open_interest")
}


def stated_roots(arrival: Arrival) -> list[dict[str, Any]]:
    return [arrival.shared("calendar", "currency") | row for row in fields_of(arrival, ROOTS)]


def load_roots(intake: Intake, arrival: Arrival) -> None:
    values = stated_roots(arrival)
    for calendar in sorted({row["calendar"] for row in values if "calendar" in row}):
        record_calendar(intake.writer, calendar)
    load_records(intake, ROOTS, arrival, values)


def stated_contracts(arrival: Arrival, root: str | None, approximate: bool) -> list[dict[str, Any]]:
    """The reader leaves each row's subject empty: its root is worked out here."""
    values = records(arrival, {name: name for name in ("contract", *CONTRACTS.forms) if name != "symbol"})
    for at, row in enumerate(values):
        spelled = _spelled(row, root, arrival.place(at))
        row |= arrival.shared("currency") | row | spelled._asdict()
        for name in row.keys() & DATES:
            row.setdefault(f"{name}_status", "approximate" if approximate else "exchange")
    return values


def load_contracts(intake: Intake, arrival: Arrival, root: str | None, approximate: bool) -> None:
    values = stated_contracts(arrival, root, approximate)
    roots, codes = np.unique(np.array([row["root"] for row in values], object), return_inverse=True)
    columns = arrival.rows.columns | {"symbol": codes, "month": np.array([row["month"] for row in values], np.int64)}
    rows = replace(arrival.rows, symbols=roots.tolist(), columns=columns)
    load_records(intake, CONTRACTS, replace(arrival, rows=rows), values)


def _spelled(row: dict[str, Any], root: str | None, place: str) -> Spelled:
    """A row's root, month and symbol, of which it may give only some."""
    symbol, root, month = row.pop("contract", None), row.get("root", root), row.get("month")
    if month is not None:
        if (found := re.match(r"(\d{4})[-/]?(0[1-9]|1[0-2])(\D|\d\d$|$)", month)) is None:
            raise InputError(f"{place}: month {month!r} is not a delivery month. Write it as 2016-03.")
        month = times.day(f"{found[1]}-{found[2]}-01", "month")
    near = month if month is not None else next((row[name] for name in DATES if name in row), None)
    parsed = None if symbol is None else parse_symbol(symbol, near, root)
    if parsed is not None:
        return parsed if month is None else parsed._replace(month=month)
    if root is None or month is None:
        what = "the row has no symbol" if symbol is None else f"{symbol!r} does not say its root, month and year"
        raise InputError(f"{place}: {what}. Write one such as ESZ2015, or add root and month columns.")
    return Spelled(root, month, symbol or usual_symbol(root, month))


def by_figure(arrival: Arrival) -> Arrival:
    """A row of the file is a fact for each figure that it has."""
    rows = arrival.rows
    fields = [name for name in observations.FIELDS if name in rows.columns]
    if not fields:
        raise InputError(
            f"{arrival.title} has no settlement, volume or open_interest column. Name yours with columns=."
        )
    table = np.column_stack([rows.columns[name] for name in fields])
    at, field = (~np.isnan(table) | rows.columns.get("withdrawn", np.zeros(len(rows), bool))[:, None]).nonzero()
    columns = take(rows.columns, at) | {"field": np.array(fields, object)[field], "value": table[at, field]}
    return replace(arrival, rows=replace(rows, columns=columns))


def load_observations(intake: Intake, arrival: Arrival) -> None:
    figures = by_figure(arrival)
    load_records(intake, observations.KIND, figures)
    intake.counts["rows"] += len(figures.rows) - len(arrival.rows)


def observed_beside_bars(document: Document, how: ReadOptions) -> Rows:
    columns = {_AS_OBSERVED[name]: header for name, header in how.columns.items() if name in _AS_OBSERVED}
    return read_observations(document, replace(how, columns=columns))


def load_daily_file(intake: Intake, arrival: Arrival) -> None:
    assert arrival.document is not None
    named = contracts_named(arrival)
    load_bars(intake, arrival)
    observed = observed_beside_bars(arrival.document, intake.how)
    if observed.columns.keys() & set(observations.FIELDS):
        load_observations(*intake.companion(observations.KIND.name, arrival, observed))
    bare = replace(arrival, terms=arrival.shared("known_at", "backfill"))
    load_contracts(*intake.companion(CONTRACTS.name, bare, named, FROM_SYMBOLS), root=None, approximate=False)


def contracts_named(arrival: Arrival) -> Rows:
    """The contracts that a file of bars names, as rows for `load_contracts`."""
    rows = arrival.rows
    last = np.zeros(len(rows.symbols), np.int64)
    np.maximum.at(last, rows.columns["symbol"], np.arange(len(rows)))
    near = np.full(len(rows.symbols), times.DAWN)
    np.maximum.at(near, rows.columns["symbol"], rows.columns["time"])
    months = []
    for at, symbol in enumerate(rows.symbols):
        if (parsed := parse_symbol(symbol, int(near[at]) + _HALF_A_DECADE)) is None or parsed.symbol != symbol:
            raise InputError(
                f"{arrival.place(int(last[at]))}: {symbol!r} is not a contract's symbol such as ESZ2015. Rename it; or "
                "load its bars, its observations and its contract, with a root and a month, each on its own."
            )
        months.append(times.show_day(parsed.month))
    texts = {"contract": np.array(rows.symbols, object), "month": np.array(months, object)}
    columns = {"symbol": last * 0, "line": rows.columns["line"][last], **texts}
    return Rows([""], columns)
