"""Files that hold more than bars, and replies that hold nothing, from the load to the read."""

import warnings

import numpy as np
import pandas as pd
import pytest
from builders import D1, D2, D3, D4, LATER, closes, csv, days, load_actions, load_closes

import pit

pytestmark = pytest.mark.filterwarnings("error::pit.PitWarning")


def yahoo(store, *rows, actions=False, **options):
    """Each row is a day, its close and its Adj Close; and with `actions`, its dividend and its split."""
    header = "Date,Open,High,Low,Close,Adj Close,Volume" + ",Dividends,Stock Splits" * actions
    lines = [",".join(map(str, (day, *[close] * 4, adjusted, 100, *more))) for day, close, adjusted, *more in rows]
    return store.load.bars(csv(header, *lines), symbol="A", source="v", **options)


def test_bars_and_their_actions_are_one_commit_and_one_void(store):
    receipt = yahoo(store, (D1, 25, 24.75, 0, 0), (D2, 25, 25, 0.25, 4), actions=True, known_at=D2)
    assert (store.head, receipt.new, receipt.actions) == (1, 2, 2)
    assert (closes(store.as_of(), mode="none"), closes(store.as_of())) == ([100, 25], [24.75, 25])
    store.void(receipt.delivery, reason="wrong file")
    assert store.catalog().empty


def test_a_files_actions_say_nothing_of_the_days_after_its_last_bar(store):
    yahoo(store, (D1, 25, 25, 0, 0), actions=True, known_at="2024-07-01")
    assert closes(store.as_of()) == [25]
    with pytest.raises(pit.LevelError, match="never loaded up to its date"):
        closes(store.as_of(), mode="none")
    yahoo(store, ("2024-06-20", 25, 25, 0, 0), ("2024-07-01", 25, 25, 0, 4), actions=True, known_at="2024-07-01")
    with pytest.raises(pit.LevelError, match="delivery 1 "):
        closes(store.as_of(), mode="none")
    yahoo(store, (D4, 25, 25, 0, 0), ("2024-06-14", 25, 25, 0, 0), actions=True, known_at="2024-07-01")
    assert closes(store.as_of(), mode="none") == [100, 100, 100, 100, 25]


def test_implied_cash_is_marked_replaced_whole_and_yields_to_a_real_source(store):
    yahoo(store, (D1, 100, 99.0), (D2, 100, 100), (D3, 100, 100), known_at=D3)
    yahoo(store, (D1, 100, 99.0), (D2, 100, 99.0), (D3, 100, 100), known_at=D4)
    with pytest.warns(pit.PitWarning, match="Adj Close implies"):
        assert [closes(store.as_of(day)) for day in (D3, D4)] == [[99, 100, 100], [99, 99, 100]]
    (row,) = store.as_of().actions("A").to_pandas().itertuples()
    assert (days([row.ex_date]), row.value, row.implied) == ([D3], 1, True)
    assert store.as_of().bars("A").coverage()["actions"].tolist() == ["implied"]
    with pytest.raises(pit.LevelError, match="never loaded"):
        closes(store.as_of(), mode="none")
    load_actions(store, source="another")
    assert closes(store.as_of()) == [100, 100, 100]


def test_a_plain_yahoo_download_reads_back_as_its_adj_close(store, data):
    file = data / "bars/vintages/AAPL_2024-03-09.csv"
    store.load.bars(file, source="yahoo")
    with pytest.warns(pit.PitWarning, match="not covered"):
        np.testing.assert_allclose(closes(store.as_of(), "AAPL"), pd.read_csv(file)["Adj Close"], 1e-5)


def test_a_refusal_shows_in_coverage_until_it_is_answered_and_is_not_an_empty_reply(store):
    page = store.load.bars(b"<html>Too Many Requests</html>", symbol="A", source="v", refused="HTTP 429", known_at=D1)
    store.load.bars(csv("time,close"), symbol="B", source="v", known_at=D1)
    coverage = store.as_of().bars(["A", "B"], "v").coverage()
    assert coverage["refused"].fillna("").tolist() == ["v: HTTP 429", ""]
    assert store.deliveries()["outcome"].tolist() == ["refused", "empty"]
    assert store.audit.delivery(page.delivery).content.startswith(b"<html>")
    for symbol in "AB":
        load_closes(store, {"2024-08-29": 1, "2024-08-30": 2}, symbol, known_at=LATER)
    assert store.as_of().bars("A").coverage()["refused"].isna().all()
    # Neither reply was the series' first delivery, so the history that came after them is still assumed.
    assert [closes(store.as_of("2024-08-29"), symbol, "none") for symbol in "AB"] == [[1], [1]]


def test_a_file_says_its_own_interval_calendar_and_currency(store, data):
    klines = data / "binance/BTCUSDT-1h-2021-10.csv"
    with pytest.raises(pit.InputError, match="1h"):
        store.load.bars(klines, source="binance", interval="5m")
    store.load.bars(klines, source="binance")
    assert store.load.bars(klines, source="binance").skipped == 1
    store.load.bars(data / "yahoo/GS2C.DE_2025-10-30T0055.json", source="yahoo")
    found = store.as_of().datasets().to_pandas().set_index("symbol")
    assert found.loc["BTCUSDT", ["interval", "calendar", "basis"]].tolist() == ["1h", "24/7", "raw"]
    assert found.loc["GS2C.DE", ["interval", "currency", "basis"]].tolist() == ["1d", "EUR", "split"]


def test_a_bar_traces_to_its_line_in_an_archive_and_its_record_in_a_reply(store, data):
    store.load.bars(data / "as_traded/lean/daily/aapl.zip", symbol="AAPL", source="lean")
    store.load.bars(data / "yahoo/AAPL_2025-08-15T2059.json", source="yahoo")
    assert store.audit.trace("AAPL", "2014-06-06", source="lean").revisions["text"][0].startswith("20140606 00:00,")
    assert "231.5" in store.audit.trace("AAPL", "2025-08-15", source="yahoo").revisions["text"][0]


def test_an_unfinished_bar_of_yahoos_is_never_served(store, data):
    for moment in ("17:58", "19:52", "20:59"):
        file = data / f"yahoo/AAPL_2025-08-15T{moment.replace(':', '')}.json"
        store.load.bars(file, source="yahoo", calendar="XNYS", known_at=f"2025-08-15T{moment}Z")
    with warnings.catch_warnings(action="ignore"):
        assert closes(store.as_of("2025-08-15T20:30Z"), "AAPL")[-1] > 232  # the day before's
        assert closes(store.as_of("2025-08-15"), "AAPL")[-1] == pytest.approx(231.59)


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("bars", b'{"chart": {"result": [{"meta": {"symbol": "A", "currency": 5, "dataGranularity": "1d"}}]}}'),
        ("instruments", b'{"chart": {"result": [{"meta": {"symbol": ["A"]}}]}}'),
    ],
)
def test_a_reply_of_the_wrong_shape_is_refused(store, kind, reply):
    with pytest.raises(pit.InputError):
        getattr(store.load, kind)(reply, source="v")


def test_files_of_two_intervals_with_one_name_and_actions_are_each_loaded_once(store, tmp_path):
    for interval, time in (("1d", "2024-06-03"), ("1h", "2024-06-03T14:00Z")):
        (tmp_path / interval).mkdir()
        (tmp_path / interval / "A.csv").write_text(f"time,close,dividends,stock splits\n{time},10,0.5,0\n")

    def load():
        return [
            store.load.bars(tmp_path / each, source="v", basis="raw", calendar="XNYS", interval=each).delivery
            for each in ("1d", "1h")
        ]

    assert load() == load() == [1, 3]
    assert store.head == 2
