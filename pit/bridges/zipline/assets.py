"""zipline's assets: each one's life, and its symbols with their dates. A sid is the instrument's id."""

import warnings
from collections import defaultdict
from typing import Any, NamedTuple

import pandas as pd
from zipline.assets.asset_writer import split_delimited_symbol
from zipline.pipeline.domain import BUILT_IN_DOMAINS

from pit.bridges.zipline.plan import Plan
from pit.errors import some, warn

Life = tuple[pd.Timestamp, pd.Timestamp]  # the first and the last session with a bar
_DAY = pd.Timedelta(days=1)


class _Tenure(NamedTuple):
    """They sort in the order of their claim to a symbol."""

    undated: bool
    start: pd.Timestamp
    end: pd.Timestamp
    sid: int
    symbol: str


def write_assets(writer: Any, plan: Plan, lives: dict[int, Life]) -> None:
    calendar, records = plan.calendar, plan.instruments.loc[list(lives)]
    first, last = (pd.DatetimeIndex(days) for days in zip(*lives.values(), strict=True))
    delisted = pd.DatetimeIndex(records["delisted"]).as_unit("ns")
    closing = calendar.sessions.searchsorted(delisted.where(delisted > last, last + _DAY))
    stopped = records["symbol"][(last < plan.sessions[-1]) & delisted.isna()]
    if len(stopped):
        warn(
            f"The bars of {some(stopped)} stop before {plan.sessions[-1]:%Y-%m-%d}, though no delisting is known. "
            "zipline closes a position in one at its last price."
        )
    exchanges = records["exchange"].astype(object).fillna(calendar.name).to_numpy()
    equities = {
        "sid": list(lives),
        "asset_name": records["name"].to_numpy(),
        "start_date": first,
        "first_traded": first,
        "end_date": last,
        "auto_close_date": calendar.sessions.append(calendar.sessions[-1:] + _DAY)[closing],
        "exchange": exchanges,
    }
    # zipline finds an asset's hours by its exchange's canonical name, and a Pipeline's assets by its country.
    country = next((each.country_code for each in BUILT_IN_DOMAINS if each.calendar_name == calendar.name), "??")
    venues = {"exchange": pd.unique(exchanges), "canonical_name": calendar.name, "country_code": country}
    mappings = _mappings(plan, lives)
    for dates in (equities, mappings):
        dates |= {name: pd.DatetimeIndex(days).as_unit("ns").asi8 for name, days in dates.items() if "_date" in name}
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of zipline's own use of pandas
        writer.write_direct(
            equities=pd.DataFrame(equities).set_index("sid"),
            equity_symbol_mappings=pd.DataFrame(mappings),
            exchanges=pd.DataFrame(venues).set_index("exchange", drop=False),
        )


def _mappings(plan: Plan, lives: dict[int, Life]) -> dict[str, Any]:
    """To zipline BRK.B and BRK-B are one symbol. Of two that hold one at once, a dated claim keeps it."""
    tenures = []
    for sid, (first, last) in lives.items():
        instrument = plan.view.instrument(sid)
        own = []
        for held in instrument.symbols:
            start = max(pd.Timestamp(held.start or first), first)
            end = min(pd.Timestamp(held.end or last + _DAY), last + _DAY)
            if start <= last and end > first:
                own.append(_Tenure(held.start is None, start, end, sid, held.symbol))
        tenures += own or [_Tenure(True, first, last + _DAY, sid, instrument.symbol)]
    taken: dict[tuple[str, str], list[Life]] = defaultdict(list)
    rows, renamed = [], []
    for _, start, end, sid, symbol in sorted(tenures):
        if any(start < until and since < end for since, until in taken[split_delimited_symbol(symbol)]):
            symbol = f"{symbol}#{sid}"
            renamed.append(symbol)
        taken[split_delimited_symbol(symbol)].append((start, end))
        rows.append((sid, symbol.upper(), *split_delimited_symbol(symbol), start, end))
    if renamed:
        warn(f"These share a symbol with another asset, so they have their sid added to it: {some(renamed)}.")
    names = ("sid", "symbol", "company_symbol", "share_class_symbol", "start_date", "end_date")
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
