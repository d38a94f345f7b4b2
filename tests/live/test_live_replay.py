import numpy as np
import pandas as pd
import pytest
from local_streams import stored

import pit
from pit.live.readings import TOPIC

QUOTES = [f"{side}_{part}" for side in ("bid", "ask") for part in ("open", "high", "low", "close")]
ROWS = ["09:59:58,9,9", "10:00:01,1,2", "10:00:59,3,4", "10:01:10,5,6", "10:03:00,7,8", "10:04:30,9,9"]


def ticks(rows=ROWS, header="time,bid,ask"):
    return "\n".join([header, *(f"2025-03-14 {row}" for row in rows), ""]).encode()


def replay(store, data, **options):
    return store.live.replay(data, **{"source": "desk", "symbol": "EURUSD", "zone": "UTC"} | options)


def test_oandas_ticks_give_exactly_its_minute_bars(backend, store, data):
    folder = data / "fx/oanda_eurusd"
    report = store.live.replay(folder / "tick", source="ticks", zone="UTC", calendar="FX")
    assert (report.ticks, report.bars, report.late, report.partial) == (25_177, 1350, 0, 0)
    theirs = pd.read_csv(folder / "minute/20140505_quote.zip", header=None)
    ours = store.as_of().bars("EURUSD").to_pandas()
    assert ours["time"].tolist() == (pd.Timestamp("2014-05-05T00:00Z") + pd.to_timedelta(theirs[0], "ms")).tolist()
    assert np.array_equal(ours[QUOTES], theirs[[1, 2, 3, 4, 6, 7, 8, 9]])

    head = store.head
    again = store.live.replay(folder / "tick", source="ticks", zone="UTC")
    assert (again.bars, again.held, store.head) == (0, 1350, head)


def test_fxcms_file_shows_its_crossed_quotes_and_is_not_taken_for_ticks(store, data):
    head = store.head
    with pytest.warns(pit.PitWarning, match="holds bars"):
        report = store.live.replay(data / "fx/fxcm_eurusd", source="fxcm", zone="Etc/GMT+5")
    assert (report.crossed, report.bars, store.head) == (2613, 0, head)


def test_a_replay_is_history_and_never_passes_for_live(store):
    replay(store, ticks(), calendar="FX")
    assert store.as_of("2025-03-14").bars("EURUSD").to_pandas()["assumed"].tolist() == [True] * 3
    assert store.as_of("2025-03-14", backfill=False).bars("EURUSD").quietly().empty
    assert store._board.latest(TOPIC) == {}


@pytest.mark.parametrize("rows", [ROWS, ROWS[::-1]], ids=["oldest first", "newest first"])
def test_the_bars_at_a_files_ends_may_be_partial(store, rows):
    assert replay(store, ticks(rows)).partial == 2
    expected = {"10:00": [1, 3, 3.5], "10:01": [5, 5, 5.5], "10:03": [7, 7, 7.5]}
    assert stored(store, ["bid_open", "bid_close", "mid_close"], "EURUSD") == expected
    assert replay(store, ticks(rows), whole=True).bars == 2


def test_a_file_that_runs_from_midnight_to_the_close_is_whole(store):
    report = replay(store, ticks(["00:00:20,1,2", "20:59:30,3,4"]), calendar="FX")
    assert (report.bars, report.partial) == (2, 0)


def test_a_late_tick_is_dropped_and_counted(store):
    rows = ["10:00:01,1,2", "10:01:01,5,6", "10:00:58,2,3", "10:01:02,5,6", "10:00:59,99,99", "10:01:03,,"]
    report = replay(store, ticks(rows), whole=True)
    assert (report.late, report.bad, stored(store, "bid_close", "EURUSD")) == (1, 1, {"10:00": 2, "10:01": 5})


def test_random_ticks_give_the_bars_that_pandas_does(store):
    random, count = np.random.default_rng(8), 3000
    frame = pd.DataFrame({"symbol": random.choice(list("ABC"), count), "price": random.integers(1, 99, count) / 4})
    frame["timestamp"] = pd.Timestamp("2025-03-14T10:00Z") + pd.to_timedelta(
        np.sort(random.integers(0, 9000, count)), "s"
    )
    frame["qty"] = random.integers(1, 9, count)
    store.live.replay(frame.sort_values("symbol", kind="stable"), source="desk", interval=["1m", "1h"], whole=True)
    for interval, length in (("1m", "1min"), ("1h", "1h")):
        groups = frame.groupby(["symbol", frame["timestamp"].dt.floor(length)])
        ours = store.as_of().bars(list("ABC"), interval=interval).quietly()
        assert np.array_equal(
            ours[["open", "high", "low", "close", "volume"]], groups["price"].ohlc().join(groups["qty"].sum())
        )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "BTCUSDT-trades-2025-03-14.csv",
            "7,1.5,2,3,1741946401000000,True,True\n8,2.5,1,2.5,1741946402000000,False,True\n",
        ),
        ("BTCUSDT.csv", "Date;Time;Last;Volume\n14.03.2025;10:00:01;1,5;2\n14.03.2025;10:00:02;2,5;1\n"),
        (
            "BTCUSDT.csv",
            "<DATE>\t<TIME>\t<BID>\t<ASK>\t<LAST>\t<VOLUME>\n2025.03.14\t10:00:01.250\t\t\t1.5\t2\n2025.03.14\t10:00:02.000\t\t\t2.5\t1\n",
        ),
    ],
)
def test_trades_as_they_are_saved(store, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    replay(store, tmp_path / name, symbol=None, whole=True)
    assert stored(store, ["open", "close", "volume"]) == {"10:00": [1.5, 2.5, 3]}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (ticks(), {"zone": None}, "line 2: time .* has no time zone"),
        (ticks(header="time,x,y"), {}, "has no bid column"),
        (ticks(["10:00:01,1,2", "10:00:02,one,2"]), {}, "line 3: bid 'one'"),
        (b"time,bid\n2200-01-01T00:00Z,1\n", {}, "is in the future"),
        (ticks([f"10:{n * 7 % 60:02}:00,1,2" for n in range(60)]), {}, "not in order of time"),
    ],
)
def test_a_bad_file_stores_nothing_of_any(store, tmp_path, content, options, message):
    (tmp_path / "a.csv").write_bytes(b"time,bid\n2025-03-13T00:00:01Z,1\n2025-03-13T00:01:01Z,1\n")
    (tmp_path / "b.csv").write_bytes(content)
    head = store.head
    with pytest.raises(pit.InputError, match=message):
        replay(store, [tmp_path / "a.csv", tmp_path / "b.csv"], **options)
    assert store.head == head


def test_a_dry_run_and_an_empty_file_store_nothing(store):
    head = store.head
    assert (replay(store, ticks(), dry_run=True).bars, replay(store, ticks([])).ticks, store.head) == (3, 0, head)


def test_a_series_that_is_stamped_at_the_end_is_refused(store):
    replay(store, ticks())
    store.declare(source="desk", symbol="EURUSD", interval="1m", stamp="end")
    with pytest.raises(pit.InputError, match="stamped at their end"):
        replay(store, ticks())
