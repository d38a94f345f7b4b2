"""Loads that are long enough to be taken in batches, or to be compressed while they are read."""

import numpy as np
import pandas as pd
import pytest

import pit


def test_revisions_in_any_order_are_chained_across_batches(store):
    rng = np.random.default_rng(5)
    keys = [["A", "B"], pd.date_range("2000-01-01", periods=250), pd.date_range("2020-01-01", periods=5)]
    rates = pd.MultiIndex.from_product(keys, names=["series", "date", "known_at"]).to_frame(index=False)
    rates["value"] = rng.integers(0, 2, len(rates)).astype(float)
    shuffled = rates.sample(frac=1, random_state=5)
    store.load.rates(shuffled[:1300], source="v")
    store.load.rates(shuffled[1100:], source="v")
    changes = rates[rates.groupby(["series", "date"])["value"].diff() != 0]
    found = store.as_of().rates().history()
    assert found[["series", "date", "value"]].values.tolist() == changes[["series", "date", "value"]].values.tolist()
    assert store.audit.verify(deep=True).ok


def test_the_first_bad_row_is_named_whichever_column_it_is_in(store):
    terms = pd.DataFrame({"symbol": ["A", "B", "C"], "min_size": [1, 1, -1], "margin": [1, -2, 1]})
    with pytest.raises(pit.InputError, match=r"The frame, row 2: margin -2\.0"):
        store.load.terms(terms, source="v")


def test_actions_that_differ_in_one_text_keep_their_own(store):
    texts = {"label": ["a", "b", "b", None], "currency": ["USD", "USD", "EUR", None], "child": [None, None, None, "C"]}
    rows = pd.DataFrame({"ex_date": pd.date_range("2024-01-02", periods=4), "type": "spin_off", "value": 1.0, **texts})
    for symbol, source in (("A", "one"), ("B", "other")):
        store.load.actions(rows, symbol=symbol, source=source, basis="raw")
    found = store.as_of().actions(["A", "B"]).to_arrow().select([*texts, "source"]).to_pydict()
    assert found == {name: 2 * values for name, values in texts.items()} | {"source": ["one"] * 4 + ["other"] * 4}


def test_a_long_frame_is_kept_whole_or_not_at_all(store):
    bars = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=70_000, freq="min", tz="UTC"), "close": 1.5})
    given = {"source": "v", "symbol": "A", "interval": "1m"}
    with pytest.raises(pit.InputError, match="row 70000"):
        store.load.bars(bars.assign(close=np.append(bars["close"][1:], np.inf)), **given)
    receipt = store.load.bars(bars, **given)
    assert (receipt.commit, len(store.audit.delivery(receipt.delivery).to_pandas())) == (1, len(bars))
