"""A momentum backtest with no survivorship bias, beside the two usual shortcuts: python examples/momentum.py [FOLDER]

Each month it buys, of the index's members that cost under 60, the fifth that rose most over the past year.
"""

from pathlib import Path

import pandas as pd
import vendor
from matplotlib.figure import Figure

import pit

DEAREST, YEAR, MONTH = 60, 252, 21


def load(folder: Path) -> pit.Store:
    vendor.write_history(folder)
    store = pit.connect(folder / "market.db", create=True)
    download = {"source": "vendor", "known_at": vendor.DOWNLOADED}
    store.load.bars(folder / "bars.csv", basis="split", calendar="XNYS", currency="USD", **download)
    everyone = store.as_of().instruments().symbols()  # the vendor was also asked about those that had no action
    store.load.actions(folder / "actions.csv", symbol=everyone, **download)
    store.load.members(folder / "members.csv", universe="index", **download)
    return store


def picks(closes: pd.DataFrame) -> pd.Index:
    rise = (closes.iloc[-MONTH] / closes.iloc[0])[closes.iloc[-1] < DEAREST].dropna()
    return rise.nlargest(len(rise) // 5).index


def backtest(store: pit.Store, todays_members: bool = False, todays_prices: bool = False) -> pd.Series:
    """What 1 grows to."""
    today = store.as_of(vendor.DOWNLOADED)
    replay = store.replay("2014-01-01", vendor.DOWNLOADED, calendar="XNYS", every="month_end")
    # Outcomes are measured afterwards. A share that was delisted is sold at its last price.
    closes = today.bars(today.instruments()).panel("close").ffill()
    month_ends = closes.loc[replay.dates]
    returns = {}
    for day, (month_end, following) in zip(replay, month_ends.pct_change().iloc[1:].iterrows(), strict=False):
        members = (today if todays_members else day).universe("index")
        bars = (today if todays_prices else day).bars(members).between(None, day.date).last(YEAR)
        returns[month_end] = following[picks(bars.panel("close"))].mean()
    return (1 + pd.Series(returns).fillna(0)).cumprod()


def main(folder: Path) -> pd.DataFrame:
    with load(folder) as store:
        growth = pd.DataFrame(
            {
                "As known at the time": backtest(store),
                "Today's members": backtest(store, todays_members=True),
                "Restated prices": backtest(store, todays_prices=True),
                "Both shortcuts": backtest(store, todays_members=True, todays_prices=True),
            }
        )
    for name, last in growth.iloc[-1].items():
        print(f"{name:22}{last ** (12 / len(growth)) - 1:7.1%} a year")
    figure = Figure((8, 4.5), layout="constrained")
    title = "One momentum rule on a simulated market that has no momentum"
    growth.plot(ax=figure.subplots(), title=title, ylabel="Growth of 1", grid=True)
    figure.savefig(folder / "momentum.png", dpi=110)
    print(f"The plot is {folder / 'momentum.png'}")
    return growth


if __name__ == "__main__":
    main(vendor.new_folder())
