"""Splits and cash as zipline's ratios.

zipline would work out each dividend's ratio from its own rounded close, one payment at a time, and drop those that
follow a day with no bar. So the ratios are taken from the view's adjusted prices, and zipline is only told them.
"""

from typing import Any

import numpy as np
import pandas as pd

from pit.bridges.zipline.plan import Plan
from pit.errors import InputError

_NOISE = 1e-10


def splits_of(plan: Plan, sid: int) -> pd.Series:
    """New shares per old, by the session that reaches each."""
    instrument = plan.instruments.loc[sid]
    book = plan.view._viewpoint.knowledge.book(str(instrument["source"]))
    events = slice(book.first_event[sid], book.first_event[sid + 1])
    ratios, at = book.ratio[events], plan.sessions.searchsorted(book.ex_date[events].view("M8[us]"))
    wanted = (ratios != 1) & (at < len(plan.sessions)) & (instrument["actions"] != "not applicable")
    return pd.Series(ratios[wanted], plan.sessions[at[wanted]]).groupby(level=0).prod()


def adjustments_of(sid: int, traded: pd.Series, adjusted: pd.Series, splits: pd.Series) -> dict[str, pd.DataFrame]:
    """Rows for zipline's tables. Cash counts at the first close on or after its ex-date, and is paid that morning."""
    splits = splits[splits.index > traded.index[0]]
    days, closes = traded.index, traded.to_numpy()
    products = np.append(1, splits.to_numpy().cumprod())
    shares, shares_on_eve = (products[splits.index.searchsorted(days, side)] for side in ("right", "left"))
    factors = adjusted.to_numpy() / closes / shares
    ratios = factors[:-1] / factors[1:]
    if (ratios > 1 + _NOISE).any():
        raise InputError(
            f"The actions of {traded.name} raise its earlier prices, which zipline cannot pay. Exclude it."
        )
    paid = np.flatnonzero(ratios < 1 - _NOISE)
    amounts = (1 - ratios[paid]) * closes[paid] * shares[paid] / shares_on_eve[paid + 1]
    seconds = days[paid + 1].to_numpy("M8[s]").view(np.int64)
    dates = dict.fromkeys(("ex_date", "declared_date", "record_date", "pay_date"), seconds)
    # zipline divides a position by the ratio and drops the fraction, so a ratio that is a hair too large costs a share.
    split_ratios = np.nextafter(1 / splits.to_numpy(), 0)
    return {
        "splits": pd.DataFrame({"sid": sid, "effective_date": splits.index, "ratio": split_ratios}),
        "dividends": pd.DataFrame({"sid": sid, "effective_date": days[paid + 1], "ratio": ratios[paid]}),
        "payouts": pd.DataFrame({"sid": sid, "amount": amounts.round(9), **dates}),
    }


def write_adjustments(writer: Any, each: list[dict[str, pd.DataFrame]]) -> None:
    tables = {name: pd.concat([own[name] for own in each], ignore_index=True) for name in each[0]}
    writer.write_frame("dividends", tables["dividends"])
    writer.write_dividend_payouts(tables["payouts"])
    writer.write(splits=tables["splits"])  # last, since it makes the other tables and the indexes
