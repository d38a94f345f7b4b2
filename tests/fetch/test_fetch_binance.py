import csv
import subprocess
import sys
import threading
from datetime import UTC, datetime

import pytest
from fetched import bars, coverage, every, outcomes, statuses
from local_vendors import Answer, seconds

import pit

pytestmark = pytest.mark.filterwarnings("error::pit.PitWarning")
KLINES = "/api/v3/klines"


def test_recorded_klines_are_paged_across_their_gaps(store, server, data):
    lines = csv.reader((data / "binance/BTCUSDT-1h-2021-Q1.csv").read_text().splitlines())
    rows = [[int(row[0]), *row[1:6], int(row[6]), *row[7:]] for row in lines]
    server.routes[KLINES] = lambda asked: Answer(
        [row for row in rows if int(asked.query["startTime"]) <= row[0] <= int(asked.query["endTime"])][:1000]
    )
    server.play("/api/v3/exchangeInfo", (data / "binance/exchangeInfo_2018.json").read_bytes())
    assert store.fetch.binance("BTCUSDT", interval="1h", start="2021-01-01", end="2021-03-31").ok
    assert bars(store, "BTCUSDT", mode="all")["close"].tolist() == [float(row[4]) for row in rows]
    assert (len(server.queries(KLINES)), coverage(store, "BTCUSDT")["first"].year) == (3, 2021)
    assert store.as_of().instrument("BTCUSDT").tick_size == 0.01


def test_a_rerun_asks_for_the_overlap_alone_and_the_open_kline_comes_when_it_has_closed(store, server, binance, clock):
    clock.set("2025-03-14T22:30Z")
    store.fetch.binance("btc/usdt", interval="60m")
    assert bars(store, "BTCUSDT")["time"].tolist() == every("2024-10-01", "2025-03-14T21:00", "h")
    server.asked.clear()
    clock.set("2025-03-14T23:30Z")
    (outcome,) = store.fetch.binance("BTCUSDT", interval="1h").outcomes
    assert (outcome.new, outcome.revised) == (1, 0)
    assert [int(each.query["startTime"]) for each in server.asked] == [seconds("2025-03-13T21:00Z") * 1000]


def test_bars_that_came_one_at_a_time_are_asked_for_once_from_the_earliest(store, server, binance):
    for hour in ("12", "05", "09", "20", "15"):
        bar = f"time,close\n2025-03-14T{hour}:00Z,1\n".encode()
        store.load.bars(bar, source="binance", symbol="BTCUSDT", interval="1h", basis="raw", calendar="24/7")
    for _ in range(2):
        store.fetch.binance("BTCUSDT", interval="1h", overlap="1h")
    starts = [int(query["startTime"]) // 1000 for query in server.queries(KLINES)]
    assert starts == [seconds("2025-03-14T05:00Z"), seconds("2025-03-14T19:00Z")]


@pytest.mark.parametrize(
    ("interval", "start", "fails_at"),
    [("1h", "2024-10-01", 1), ("1h", "2024-10-01", 2), *(("1m", "2025-03-06", page) for page in (0, 3, 11, 12))],
)
def test_an_interrupted_backfill_leaves_no_hole_and_no_late_arrival(
    store, server, binance, clock, interval, start, fails_at
):
    server.script(KLINES, *[None] * fails_at, Answer(status=500))
    report = store.fetch.binance("BTCUSDT", interval=interval, start=start, attempts=1, errors="ignore")
    assert (report.outcomes[0].status, outcomes(store, "bars").count("accepted")) == ("refused", fails_at)
    kept = report.outcomes[0].new
    clock.set("2025-03-15T04:00:30Z")
    resumed = store.fetch.binance("BTCUSDT", interval=interval, start=None if fails_at else start).outcomes[0]
    step, last = {"1h": ("h", ":00"), "1m": ("min", ":59")}[interval]
    assert bars(store, "BTCUSDT")["time"].tolist() == every(start, f"2025-03-15T03{last}", step)
    assert (kept + resumed.new, resumed.revised) == (len(bars(store, "BTCUSDT")), 0)
    assert bars(store, "BTCUSDT", "2025-03-13")["time"].tolist() == every(start, f"2025-03-13T23{last}", step)
    assert store.as_of("2025-03-13", backfill=False).bars("BTCUSDT").coverage()["bars"].tolist() == [0]


def test_a_week_of_many_pages_is_still_one_first_delivery(store, binance, monkeypatch):
    monkeypatch.setattr("pit.fetch.series._MOST_WAITING", 2)
    store.fetch.binance("BTCUSDT", interval="1m", start="2025-03-10")
    assert bars(store, "BTCUSDT", "2025-03-13")["time"].tolist() == every("2025-03-10", "2025-03-13T23:59", "min")


def test_bars_that_really_came_late_replay_as_they_were_lived(store, binance, clock):
    store.fetch.binance("ETHBTC")
    clock.set("2025-03-18T01:00Z")
    store.fetch.binance("ETHBTC")
    assert [str(bars(store, "ETHBTC", day)["time"].max().date()) for day in ("2025-03-17", "2025-03-18")] == [
        "2025-03-13",
        "2025-03-17",
    ]


@pytest.mark.usefixtures("backend")
def test_a_killed_process_keeps_its_pages(store, url, server, binance, clock):
    clock.set(datetime.now(UTC).isoformat())  # the other process has the real one
    play, third, killed = server.routes["/api/v3/"], threading.Event(), threading.Event()

    def hang_on_the_third(asked):
        if len(server.asked) == 3:
            third.set()
            killed.wait(60)
        return play(asked)

    server.routes["/api/v3/"] = hang_on_the_third
    line = f"fetch binance BTCUSDT --interval 1h --start 2024-10-01 --url {server.url} --store {url}".split()
    with subprocess.Popen([sys.executable, "-m", "pit", *line]) as process:
        assert third.wait(60)
        process.kill()
    killed.set()
    assert outcomes(store, "bars") == ["accepted"] * 2
    store.fetch.binance("BTCUSDT", interval="1h", url=server.url, sleep=lambda _: None)
    found = bars(store, "BTCUSDT")["time"]
    assert found.tolist() == every("2024-10-01", found.max().tz_localize(None), "h")


def test_no_klines_is_empty_and_a_bad_pair_is_refused(store, binance):
    binance.listed["NEWUSDT"] = "2025-04-01"
    report = store.fetch.binance(["NOPE", "NEWUSDT", "ETHBTC"], errors="ignore")
    assert statuses(report) == {"NOPE": "refused", "NEWUSDT": "empty", "ETHBTC": "stored"}
    assert report.failed[0].reason == "HTTP 400: Invalid symbol."
    assert outcomes(store, "bars")[:4] == ["refused", "empty", "empty", "accepted"]


@pytest.mark.parametrize("body", [{"code": -1003, "msg": "Too much"}, {}, [{"a": 1}], [["x"]], [[1, 2]]])
def test_a_reply_that_is_not_klines_is_never_empty(store, server, body):
    server.play(KLINES, body)
    assert statuses(store.fetch.binance("BTCUSDT", errors="ignore")) == {"BTCUSDT": "refused"}
    assert outcomes(store, "bars") == ["refused"]


def test_a_server_that_repeats_a_page_is_not_asked_forever(store, server):
    opens = range(1_600_000_200_000, 1_600_060_200_000, 60_000)
    server.play(KLINES, [[at, "1", "1", "1", "1", "1", at + 59_999, "1", 1, "1", "1", "0"] for at in opens])
    report = store.fetch.binance("BTCUSDT", interval="1m", start="2020-09-01", end="2020-12-01", errors="ignore")
    assert ("not the page that was asked for" in report.failed[0].reason, len(server.asked)) == (True, 2)


@pytest.mark.parametrize("status", [403, 418, 451])
def test_a_ban_stops_the_run_and_the_next_begins_with_those_who_were_not_asked(store, server, binance, status):
    server.script(KLINES, Answer({"code": -1003, "msg": "Banned."}, status))
    report = store.fetch.binance(["BTCUSDT", "ETHBTC"], errors="ignore")
    assert (statuses(report), len(server.asked)) == ({"BTCUSDT": "refused", "ETHBTC": "not asked"}, 1)
    assert store.fetch.binance(["BTCUSDT", "ETHBTC"]).ok
    assert server.asked[1].query["symbol"] == "ETHBTC"


@pytest.mark.usefixtures("backend")
def test_a_later_run_respects_the_length_of_a_ban(store, server, binance, clock):
    server.script(KLINES, *[Answer({"code": -1003, "msg": "Banned."}, 418, {"Retry-After": "120"})] * 2)
    store.fetch.binance("BTCUSDT", errors="ignore")
    with pytest.raises(pit.PitError, match=r"Ask again after 2025-03-14T22:02.*--force"):
        store.fetch.binance("ETHBTC", errors="raise")
    assert len(server.asked) == 1
    assert statuses(store.fetch.binance("ETHBTC", force=True, errors="ignore")) == {"ETHBTC": "refused"}
    clock.set("2025-03-14T22:05Z")
    assert store.fetch.binance("ETHBTC").ok


def test_the_weight_that_others_have_used_is_heeded(store, server, binance, clock, slept):
    clock.set("2025-03-14T22:00:20Z")
    server.script(KLINES, Answer([], headers={"X-MBX-USED-WEIGHT-1M": "5900"}))
    store.fetch.binance(["BTCUSDT", "ETHBTC"])
    assert 30 < max(slept) <= 41


@pytest.mark.usefixtures("backend")
def test_a_page_that_cannot_be_read_is_a_hole_of_its_own(store, server, binance):
    play, spoiled = server.routes["/api/v3/"], seconds("2024-10-02") * 1000
    server.routes["/api/v3/"] = lambda asked: Answer(
        [[*row[:4], "oops", *row[5:]] if row[0] == spoiled else row for row in play(asked).body]
    )
    assert "oops" in store.fetch.binance("BTCUSDT", interval="1h", errors="ignore").failed[0].reason
    whole = every("2024-10-01", "2025-03-14T20:00", "h")
    assert bars(store, "BTCUSDT")["time"].tolist()[: len(whole) - 1000] == whole[1000:]
    assert "oops" in coverage(store, "BTCUSDT")["refused"]
    server.routes["/api/v3/"] = play
    store.fetch.binance("BTCUSDT", interval="1h")
    assert bars(store, "BTCUSDT")["time"].tolist()[: len(whole)] == whole
