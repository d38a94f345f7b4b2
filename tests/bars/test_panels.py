"""A panel holds what its series hold one by one, however they lie along its times."""

import numpy as np
import pandas as pd
import pytest

DAYS = pd.bdate_range("2020-01-01", periods=400)
SYMBOLS = [f"S{number:03}" for number in range(140)]  # enough for the loops that only wide reads take


def ragged_market(chance, with_a_whole_series):
    """Listings, delistings, halts, thin trading and weekend bars; with splits, and dividends as often as weekly."""
    bars, actions = [], []
    for number, symbol in enumerate(SYMBOLS):
        days = DAYS[chance.choice([0, 0, 30, 250]) : chance.choice([400, 400, 330, 260])]
        missing = chance.choice([0, 0.005, 0.08, 0.6]) if with_a_whole_series else 0.03
        days = DAYS if with_a_whole_series and not number else days[chance.random(len(days)) >= missing]
        if number == 7 and not with_a_whole_series:
            days = days.union([pd.Timestamp("2020-12-26")])
        close = chance.uniform(50, 60, len(days)).round(2)
        bars.append(pd.DataFrame({"symbol": symbol, "time": days, "close": close, "volume": close * 100}))
        actions += [(symbol, day, "dividend", 0.25) for day in DAYS[number :: chance.choice([5, 63, 999])]]
        actions += [(symbol, DAYS[chance.integers(400)], "split", 3)] * (number % 4 == 0)
    return pd.concat(bars), pd.DataFrame(actions, columns=["symbol", "ex_date", "type", "value"])


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
@pytest.mark.parametrize("with_a_whole_series", [True, False])
def test_a_ragged_panel_is_its_series_side_by_side(store, with_a_whole_series):
    chance = np.random.default_rng(1)
    bars, actions = ragged_market(chance, with_a_whole_series)
    store.load.actions(actions, source="v", basis="raw", known_at="2022-01-03")
    store.load.bars(bars, source="v", basis="split", known_at="2022-01-03")
    corrected = bars.sample(60, random_state=1).assign(close=55.0)
    store.load.bars(corrected, source="v", basis="split", known_at="2022-01-04")
    for time in (DAYS[300], "2022-01-03", "2022-01-04"):
        view = store.as_of(time)
        alone = pd.concat([view.bars(symbol).to_pandas() for symbol in SYMBOLS])
        alone = alone.pivot(index="time", columns="symbol", values=["close", "volume"])
        for start, end in ((None, None), (DAYS[20], DAYS[60]), (DAYS[240], None)):
            panel = view.bars(SYMBOLS).between(start, end).panel(["close", "volume"])
            expected = alone.loc[start:end].reindex(columns=panel.columns)
            assert list(panel.index) == list(expected.index)
            np.testing.assert_array_equal(panel.to_numpy(), expected.to_numpy())
