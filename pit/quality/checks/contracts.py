"""Checks of a futures contract's record."""

from collections.abc import Iterator

import numpy as np

from pit import times
from pit.quality.findings import Finding, Fix
from pit.quality.registry import check
from pit.quality.series import Series
from pit.reference.contracts import DATES, SPECIFICATION, code_of, parse_symbol
from pit.times import DAY

_RELOAD = "Load the right record with `pit load contracts`."
# How far from the start of its delivery month a contract can end. Brent's does early, and quarterly rates' late.
_EARLIEST, _LATEST = -75 * DAY, 125 * DAY


def _month(day: int) -> str:
    return times.show_day(day)[:7]


@check("futures", needs=["contract"])
def contract_symbol(series: Series) -> Iterator[Finding]:
    """A symbol that spells another root or month than its contract's."""
    contract = series.contract
    spelled = parse_symbol(contract.symbol, contract.month)
    if spelled is not None and (spelled.root.upper(), spelled.month) != (contract.root.upper(), contract.month):
        detail = (
            f"{contract.symbol} spells {spelled.root} {_month(spelled.month)}, but is recorded as {contract.root} "
            f"{_month(contract.month)}."
        )
        yield Finding(detail, advice=_RELOAD, reference=True)


@check("futures", needs=["contract"])
def contract_cycle(series: Series) -> Iterator[Finding]:
    """A delivery month that is not among its root's."""
    contract = series.contract
    if (months := contract.of_root["months"]) and code_of(contract.month) not in months:
        detail = f"Its month, {code_of(contract.month)}, is not in the cycle of {contract.root}, {months}."
        yield Finding(
            detail, advice="Correct the contract, or the root's months with `pit load roots`.", reference=True
        )


@check("futures", needs=["contract"])
def contract_dates(series: Series) -> Iterator[Finding]:
    """Dates out of order, or far from the delivery month. A first notice may follow the last trade. Having no last
    trade or expiry warns."""
    contract = series.contract
    dates = {name: day for name in ("first_trade", *DATES) if (day := contract.date(name)) is not None}
    said = {name: f"{name} {times.show_day(day)}" for name, day in dates.items()}
    problems = [contract.conflict] if contract.conflict else []
    for early, late in (*(("first_trade", name) for name in DATES), ("last_trade", "expiry")):
        if early in dates and late in dates and dates[early] > dates[late]:
            problems.append(f"Its {said[early]} is after its {said[late]}.")
    for name in (name for name in DATES if name in dates and not _EARLIEST <= dates[name] - contract.month <= _LATEST):
        problems.append(f"Its {said[name]} is far from its delivery month, {_month(contract.month)}.")
    yield from (Finding(problem, advice=_RELOAD, reference=True) for problem in problems)
    if contract.last_day is None and not problems:
        yield Finding("It has no last trade or expiry date.", advice=_RELOAD, reference=True, warning=True)


@check("futures", needs=["contract"])
def bars_after_expiry(series: Series) -> Iterator[Finding]:
    """Bars after the last trade or expiry. If that date is approximate, it warns."""
    contract, names = series.contract, ("last_trade", "expiry")
    sure = max(contract.date(name, "exchange") or times.DAWN for name in names)
    last = sure if sure > times.DAWN else contract.last_day or contract.month + _LATEST
    if len(rows := np.flatnonzero(series.day > last)):
        detail = f"It has prices {series.where(rows)}, but cannot have traded after {times.show_day(last)}."
        approximate = sure == times.DAWN and contract.last_day is not None
        yield Finding(detail, rows, Fix("drop"), f"If the date is wrong: {_RELOAD}", warning=approximate)


@check("futures", needs=["contract"])
def contract_specification(series: Series) -> Iterator[Finding]:
    """A contract size, tick size or currency that differs from its root's."""
    contract = series.contract
    for name in (name for name in SPECIFICATION if name in contract.record):
        own, usual = contract.record[name][0], contract.of_root[name]
        if usual is not None and own != usual:
            yield Finding(
                f"Its {name} is {own}, and that of {contract.root} is {usual}.", advice=_RELOAD, reference=True
            )
