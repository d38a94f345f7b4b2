"""A simulated vendor's files for the examples. The companies do not exist, and prices are seeded random walks.

No share has any momentum, so whatever edge a backtest finds here is luck or bias.
"""

import sys
import tempfile
from pathlib import Path

import exchange_calendars
import numpy as np
import pandas as pd

DOWNLOADED = "2024-12-31"
COMPANIES, MEMBERS = 400, 150
SPLITS_AT, DELISTED_AT = 120, 2  # prices


def new_folder() -> Path:
    """For one run's store and files: within the folder on the command line, or else among the temporary ones."""
    parent = Path(sys.argv[1] if len(sys.argv) > 1 else tempfile.gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="pit-example-", dir=parent))
    print(f"The store and the results go in {folder}")
    return folder


def write_history(folder: Path) -> None:
    """Twelve years as a vendor sends them today: bars restated for splits, the actions, and an index's members."""
    if (folder / "members.csv").exists():
        return
    days = exchange_calendars.get_calendar("XNYS", start="2013-01-02", end=DOWNLOADED).sessions
    chance, symbols = np.random.default_rng(1), [f"C{number:03}" for number in range(COMPANIES)]
    steps = chance.normal(0, 0.022, (len(days), COMPANIES)) + chance.normal(0, 0.009, (len(days), 1))
    worth = pd.DataFrame(chance.uniform(15, 90, COMPANIES) * np.exp(steps.cumsum(axis=0)), days, symbols)

    # A share splits in two whenever its price passes one limit, and is delisted when it falls below another.
    shares = 2 ** np.ceil(np.log2(worth.cummax() / SPLITS_AT)).clip(lower=0)
    listed = (worth / shares).cummin().shift(fill_value=np.inf) > DELISTED_AT
    shares = shares.where(listed).ffill()
    restated = (worth / shares.iloc[-1]).round(4).where(listed)
    bars = _long(restated, "time", "close")
    splits = _long((shares / shares.shift()).where(lambda ratio: ratio > 1), "ex_date", "value")
    ends = _long(listed.astype(int).diff().where(lambda change: change < 0), "ex_date", "value")
    actions = pd.concat([splits.assign(type="split"), ends.assign(type="delisting", value=np.nan)])

    # The index has the largest companies of each year's first day.
    sizes = (worth * chance.lognormal(0, 1, COMPANIES)).where(listed).groupby(days.year).head(1)
    members = _long(sizes.where(sizes.rank(axis=1, ascending=False) <= MEMBERS), "date", "size").drop(columns="size")

    for name, rows in {"bars": bars, "actions": actions, "members": members}.items():
        rows.to_csv(folder / f"{name}.csv", index=False)


def _long(panel: pd.DataFrame, time: str, value: str) -> pd.DataFrame:
    return panel.rename_axis(time).reset_index().melt(time, var_name="symbol", value_name=value).dropna()
