"""A store and the naive model, driven together."""

import warnings

import pandas as pd
import pytest
from naive_model import Model

import pit

SYMBOLS = ["A", "B"]


def quietly(read):
    """The read's result; or its error, as text."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pit.PitWarning)
        try:
            return read()
        except (pit.LevelError, pit.NotFoundError) as error:
            return f"{type(error).__name__}: {error}"


def assert_same(result, expected):
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(result, expected, check_exact=True)
    else:
        assert result == expected


class ModelledStore:
    def __init__(self, url, symbols=SYMBOLS):
        self.url, self.store, self.model = url, pit.connect(url, create=True), Model()
        self.store.load.instruments(pd.DataFrame({"symbol": symbols}), source="v", known_at="2019-01-01")
        self.store.load.actions(source="v", symbol="unrelated", known_at="2019-01-01")
        self.symbols = symbols

    def load(self, delivery):
        terms = {"source": "v", "known_at": delivery.known_at, "backfill": delivery.backfill, "lag": delivery.lag}
        if delivery.kind == "members":
            ((day, symbols),) = delivery.rows.items()
            receipt = self.store.load.members(sorted(symbols), universe="u", effective=day, **terms)
        else:
            columns = ["symbol", "time", "close"] if delivery.kind == "bars" else ["symbol", "ex_date", "type", "value"]
            frame = pd.DataFrame([(*key, value) for key, value in delivery.rows.items()], columns=columns)
            load = getattr(self.store.load, delivery.kind)
            receipt = quietly(lambda: load(frame, basis=delivery.basis, complete=delivery.complete, **terms))
        if not receipt.skipped:
            delivery.number = receipt.delivery
            self.model.deliveries.append(delivery)

    def declare(self, delivery, **terms):
        self.store.declare(delivery=delivery.number, **terms)
        vars(delivery).update(terms)

    def toggle_void(self, delivery):
        if delivery.void:
            self.store.restore(delivery.number)
        else:
            self.store.void(delivery.number, reason="wrong")
        delivery.void = not delivery.void

    def check_bars(self, cutoff, mode, backfill):
        """Returns whether there was anything to compare."""
        view, model = self.store.as_of(cutoff, backfill=backfill), self.model
        query = view.bars(self.symbols).adjusted(mode)
        rows = quietly(query.to_pandas)
        if isinstance(rows, str):
            symbol = rows.split(": ")[1]
            if "never loaded" in rows:
                asked = [each for each in model.live("actions") if backfill or each.known_at <= cutoff]
                assert mode == "none"
                assert not any(key[0] == symbol for each in asked for key in each.rows)
            else:
                assert "constant ratio" in rows
                assert model.may_have_a_seam(symbol, cutoff, backfill)
            return False
        expected = {symbol: model.bars(symbol, cutoff, mode, backfill) for symbol in self.symbols}
        flat = [(symbol, day, *bar) for symbol, bars in expected.items() for day, bar in bars.items()]
        assert list(zip(rows["symbol"], rows["time"].dt.date, rows["assumed"], strict=True)) == [
            (symbol, day, assumed) for symbol, day, _, assumed in flat
        ]
        assert rows["close"].tolist() == pytest.approx([row[2] for row in flat], rel=1e-12)
        days = sorted({row[1] for row in flat})
        for panel, wanted in ((quietly(query.panel), days), (quietly(query.last(3).panel), days[-3:])):
            assert list(panel.index.date) == wanted
            for symbol, bars in expected.items():
                closes = [bars.get(day, [float("nan")])[0] for day in wanted]
                assert panel[symbol].tolist() == pytest.approx(closes, rel=1e-12, nan_ok=True)
        return bool(flat)

    def check_members(self, cutoff, backfill):
        if self.model.live("members"):
            symbols = quietly(self.store.as_of(cutoff, backfill=backfill).universe("u").symbols)
            assert symbols == self.model.members(cutoff.date(), cutoff, backfill)
