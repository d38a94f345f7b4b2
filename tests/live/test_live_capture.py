import json
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from datetime import datetime

import pytest
from fetch import local_vendors
from local_streams import LightstreamerServer, capturing, moment, stored, trade
from pit.loaders.vendors.replies import FetchError

import pit
from pit.cli import main
from pit.live.readings import TOPIC, StreamReading

OHLCV = ["open", "high", "low", "close", "volume"]
EPIC = "CS.D.EURUSD.MINI.IP"


def reading(store, key="binance:BTCUSDT"):
    found = store._board.latest(TOPIC).get(key)
    return found and StreamReading.model_validate(found.values)


def test_whole_bars_are_written_in_one_commit_and_known_from_then(backend, clock, store, binance):
    with capturing(store, binance, clock, symbols=["btc/usdt", "ETHUSDT"]) as run:
        head = store.head
        run.tick("09:59:55", 99)  # its bar began before the capture did
        run.tick("10:00:01", 10, size=0.1)
        run.tick("10:00:20", 12, size=0.2)
        run.tick("10:00:30", 5, symbol="ETHUSDT")
        run.tick("10:01:00", 20)
        run.tick("10:01:01", 9, stamp="10:00:59", size=0.3)  # within the grace
        run.tick("10:01:01", 11, stamp="10:00:40")  # which is not the close
        run.at("10:01:02")
        run.written(2)
        assert store.head == head + 1
        run.tick("10:01:03", 1000, stamp="10:00:59")  # late
        run.tick("10:02:30", 7, symbol="ETHUSDT")
        run.tick("10:03:10", 30)
        run.written(4)
    assert binance.streams == ["btcusdt@trade", "ethusdt@trade", "btcusdt@miniTicker"]
    assert stored(store, OHLCV) == {"10:00": [10, 12, 9, 9, 1.6], "10:01": [20, 20, 20, 20, 1]}
    assert stored(store, symbol="ETHUSDT") == {"10:00": 5, "10:02": 7}  # its empty minute stays empty
    assert (run.report.ticks, run.report.late, run.report.partial) == (10, 1, 2)
    assert run.report.to_pandas()["late"].tolist() == [1, 0]
    seen = [len(store.as_of(moment(at)).bars("BTCUSDT").quietly()) for at in ("10:01:01.9", "10:01:02")]
    assert seen == [0, 1]


def test_a_drop_and_a_stall_leave_gaps_and_no_partial_bar(clock, store, binance, caplog):
    with capturing(store, binance, clock) as run:
        run.tick("10:00:10", 1)
        run.tick("10:01:10", 2)
        binance.drop()
        run.until(lambda: "tried again" in caplog.text)
        run.at("10:01:20")
        run.connected(2)
        run.tick("10:01:30", 3)
        run.tick("10:02:10", 4)
        run.tick("10:03:10", 5)
        run.at("10:05:09")  # the server has stalled, and our clock alone must not finish that bar
        assert len(binance.connections) == 2
        run.at("10:05:10")
        run.at("10:05:20")
        run.connected(3)
        run.tick("10:05:30", 6)
        run.tick("10:06:30", 7)
        run.tick("10:07:30", 8)
    assert stored(store) == {"10:00": 1, "10:02": 4, "10:06": 7}
    assert (run.report.reconnects, run.report.partial) == (2, 4)


def test_a_stall_that_ends_with_its_backlog_loses_nothing(clock, store, binance):
    with capturing(store, binance, clock) as run:
        run.tick("10:00:10", 1)
        run.at("10:01:30")
        run.tick("10:01:40", 2, stamp="10:00:50")
        run.tick("10:01:40", 3, stamp="10:01:20")
    assert (stored(store, OHLCV), run.report.late) == ({"10:00": [1, 2, 1, 2, 2]}, 0)


def test_a_vendors_clock_that_is_ahead_does_not_make_a_partial_bar_whole(clock, store, binance):
    with capturing(store, binance, clock) as run:
        run.tick("09:59:51", 1, stamp="10:00:11")  # by that clock we joined at 10:00:10
        run.tick("10:00:50", 2, stamp="10:01:10")
        run.tick("10:02:05", 3, stamp="10:02:25")
    assert stored(store) == {"10:01": 2}


def test_a_lone_quiet_pairs_bar_is_finished_by_the_heartbeat(clock, store, binance):
    with capturing(store, binance, clock) as run:
        run.tick("10:00:10", 1)
        for at in ("10:01:03", "10:02:50", "10:04:30"):
            run.beat(at)
        run.written(1)
    assert (stored(store), run.report.ticks, run.report.reconnects) == ({"10:00": 1}, 1, 0)


@pytest.mark.parametrize("is_dead", [True, False])
def test_a_busy_market_that_dies_among_live_ones_is_reconnected_and_its_cut_bar_left_out(
    clock, store, binance, is_dead
):
    with capturing(store, binance, clock, symbols=["BTCUSDT", "THIN"], pause="1ms") as run:
        run.tick("09:59:50", 1, symbol="THIN")
        for second in range(31):
            run.tick(moment("10:00:00").replace(second=second).isoformat(), 1)
        run.tick("10:00:30", 5, symbol="THIN")
        run.beat("10:02:20")
        run.written(1)
        assert run.report.bars == 1  # THIN's
        if not is_dead:
            run.tick("10:02:25", 2)
        run.at("10:02:30")
        run.at("10:02:31")
        run.connected(1 + is_dead)
        for at in ("10:03:10", "10:04:50"):  # and only once
            run.beat(at)
    assert run.report.to_pandas()["bars"].tolist() == [0 if is_dead else 2, 1]
    assert run.report.reconnects == is_dead


def test_ticks_with_no_price_do_not_pass_for_a_live_market(clock, store, binance):
    with capturing(store, binance, clock) as run:
        run.tick("10:00:00", 1)
        run.tick("10:01:50", "nan")
        run.until(lambda: "Stream tick age is amber" in str(store.health.report().reasons))
        run.at("10:02:00")
        run.at("10:02:05")
        run.connected(2)


def test_a_default_capture_is_green_and_the_sweep_fetches_what_a_reconnection_cut(clock, store, binance, server):
    server.routes["/api/v3/"] = local_vendors.Binance({"BTCUSDT": "2024-10-01"})
    with capturing(store, binance, clock, interval=None, silence="2h", pause="1ms") as run:
        for at in ("10:00:10", "11:00:10", "11:01:10"):
            run.tick(at, 7)
        binance.drop()
        run.until(lambda: not any(getattr(each, "subscribed", None) for each in threading.enumerate()))
        run.at("11:01:19")
        run.at("11:01:20")
        run.connected(2)
        run.tick("11:59:10", 7)
        run.tick("12:15:00", 7)
        run.written(4)
        run.at("12:15:05")
        run.until(lambda: store._board.latest(TOPIC)["binance:BTCUSDT"].at == clock.now())
        measures = store.health.report("BTCUSDT", coverage_amber=0, coverage_red=0).to_pandas()
        assert set(measures.query("tier == 'stream'")["status"]) == {"green"}  # trades have no spreads to be unknown
    assert stored(store, interval="1h") == {"10:00": 7}
    assert (len(store.live.sweep().alerts), server.asked) == (1, [])
    server.script("klines", local_vendors.Answer({"code": -1003, "msg": "Busy"}, 503))
    assert "HTTP 503" in store.live.sweep(fetch=True, attempts=1).alerts[-1]
    mended = store.live.sweep(fetch=True)
    assert (mended.filled, mended.alerts, stored(store, interval="1h")) == (1, [], {"10:00": 7, "11:00": 2})
    assert list(stored(store, interval="1m").values()) == [7, 7, *[2] * 58, 7]


def test_two_captures_of_one_market_at_once_write_each_bar_once(backend, clock, url, store, binance):
    with (
        pit.connect(url) as other,
        capturing(store, binance, clock) as one,
        capturing(other, binance, clock) as two,
    ):
        for minute in range(4):
            clock.set(at := f"10:0{minute}:10")
            for price, connection in enumerate(binance.connections):
                connection.send(trade(moment(at).value // 10**6, price))
            one.until(lambda minute=minute: one.report.ticks == two.report.ticks == minute + 1)
    assert (one.report.bars + two.report.bars, one.report.held + two.report.held) == (3, 3)
    assert store.deliveries()["rows"].sum() == len(stored(store)) == 3


def test_tries_back_off(clock, store, binance, caplog):
    binance.refusal = 503
    with capturing(store, binance, clock, connects=False, pause="10s", longest_pause="20s") as run:
        for count, (too_soon, due) in enumerate(
            [("09:59:59", "10:00:03"), ("10:00:22", "10:00:29"), ("10:00:48", "10:00:55")], 1
        ):
            run.until(lambda count=count: caplog.text.count("HTTP 503") == count)
            run.at(too_soon)
            assert run.report.reconnects == count - 1
            binance.refusal = None if count == 3 else 503
            run.at(due)
        run.connected(1)


def test_a_closed_market_is_left_alone_and_keeps_its_last_bar(clock, store, binance):
    clock.set("20:58:50")
    with capturing(store, binance, clock, calendar="FX") as run:
        run.tick("20:59:30", 1)  # the week ends at 21:00
        run.at("21:00:00")
        run.at("21:00:02")
        run.written(1)
        for later in ("23:00:00", "2025-03-16T20:59:59Z", "2025-03-16T21:01:58Z"):
            run.at(later)
        assert binance.attempts == 1
        run.at("2025-03-16T21:02:00Z")  # open, and silent
        run.at("2025-03-16T21:02:05Z")
        run.connected(2)
    assert stored(store) == {"20:59": 1}


def test_a_feed_that_fell_silent_well_before_the_close_loses_its_last_bar(clock, store, binance):
    clock.set("20:49:50")
    with capturing(store, binance, clock, calendar="FX", interval="10m") as run:
        run.tick("20:51:00", 1)
        run.at("21:00:00")
        run.at("21:00:05")
    assert (run.report.bars, run.report.partial) == (0, 1)


def test_a_second_capture_writes_no_bar_again(backend, clock, url, store, binance):
    with pit.connect(url) as other:
        for each, price in ((store, 1), (other, 2)):
            clock.set("09:59:50")
            with capturing(each, binance, clock) as run:
                for minute in range(price + 1):
                    run.tick(f"10:0{minute}:10", price)
    assert stored(store) == {"10:00": 1, "10:01": 2}
    assert (run.report.bars, run.report.held) == (1, 1)
    assert len(store.audit.trace("BTCUSDT", moment("10:00:00")).revisions) == 1


def test_short_bars_share_a_commit_and_long_ones_agree_with_them(clock, store, binance):
    with capturing(store, binance, clock, interval=["1m", "10s"], write_every="1min") as run:
        head = store.head
        for second in range(5, 60, 10):
            run.tick(f"10:00:{second:02}", second)
            run.written(second > 5)
        run.tick("10:01:05", 0)
    assert store.head - head <= 3
    assert len(store.as_of().bars("BTCUSDT", interval="10s").quietly()) == 6
    assert stored(store, OHLCV, interval="1m") == {"10:00": [5, 55, 5, 55, 6]}


def test_a_bar_that_is_written_late_does_not_hold_back_the_next(clock, store, binance):
    with capturing(store, binance, clock, write_every="1min") as run:
        run.tick("10:00:10", 1)
        run.tick("10:01:59", 2)
        run.at("10:02:00")
        run.written(1)
        run.tick("10:02:03", 3)
        run.written(2)


def test_ticks_are_read_and_bars_are_kept_while_the_store_is_locked(backend, clock, url, store, binance, caplog):
    with pit.connect(url, lock_timeout=0.02) as own, capturing(own, binance, clock, pause="5ms") as run:
        with store.batch():
            for minute in range(3):
                run.tick(f"10:0{minute}:10", minute)
            run.until(lambda: "still locked" in caplog.text)
            run.at("10:02:50")
            run.until(lambda: (found := reading(store)) and found.unwritten_seconds >= 40)
        run.written(2)
    assert stored(store) == {"10:00": 0, "10:01": 1}
    assert store.as_of(moment("10:02:49")).bars("BTCUSDT").quietly().empty  # nobody could have read them


def test_bars_that_the_store_never_takes_are_saved(clock, url, store, binance, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def capture_while_locked():
        with pit.connect(url, lock_timeout=0) as own, capturing(own, binance, clock, patience="20ms") as run:
            lock.__enter__()
            run.tick("10:00:10", 1)
            run.tick("10:01:10", 2)

    lock = store.batch()
    with pytest.raises(pit.StoreError, match="so they were saved") as raised:
        capture_while_locked()
    lock.__exit__(None, None, None)
    assert main([*shlex.split(str(raised.value).partition("Load them: pit ")[2]), "--store", url]) == 0
    assert stored(store) == {"10:00": 1}


def test_readings_and_bad_messages(clock, store, binance):
    with capturing(store, binance, clock, quotes=True, source="book", window="1min") as run:
        for junk in ("<html>", "[1", "7", '{"e":"trade","s":"OTHER","p":"1","q":"1","T":1}'):
            binance.send(junk)
        run.tick("10:00:01", "nan")
        run.tick("10:00:02", 1000, stamp="11:00:00")
        run.tick("10:00:10", 1, stamp="10:00:09.75")
        run.at("10:01:05")
        for bid, ask in ((1, 2), (2, 2), (3, 2)):
            binance.send(json.dumps({"u": 1, "s": "BTCUSDT", "b": str(bid), "B": "1", "a": str(ask), "A": "1"}))
        run.until(lambda: run.report.quotes == 3)
        assert run.until(lambda: (found := reading(store, "book:BTCUSDT")) and found.connected)
    last = moment("10:01:05").value // 1000
    assert reading(store, "book:BTCUSDT") == StreamReading(
        **{"source": "book", "symbol": "BTCUSDT", "calendar": "24/7", "connected": False, "last_tick": last},
        **{"window_seconds": 60, "covered_seconds": 2, "ticks": 4, "quotes": 3, "crossed": 1, "zero_spread": 1},
        quote_delay=0.25,
        stopped=True,
    )
    assert (run.report.bad, run.report.unreadable) == (2, 4)
    assert stored(store, "high") == {"10:00": 1}


def test_being_shut_out_ends_the_capture_and_shows_no_password(clock, store, binance, caplog):
    caplog.set_level("DEBUG")
    binance.refusal = 451
    with pytest.raises(FetchError, match="HTTP 451") as raised:
        store.live.capture("binance", "BTCUSDT", url=binance.url.replace("//", "//jo:hunter2@"), pulse="2ms")
    ours = [each.getMessage() for each in caplog.records if each.name != "websockets.server"]
    assert not re.search("hunter2|Authorization", f"{raised.value} {ours}")
    assert store.health.report().banner == "red"  # nobody meant it to stop


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vendor": "yahoo"}, "no stream 'yahoo'"),
        ({"symbols": []}, "Say what to capture"),
        ({"symbols": [f"A{n}" for n in range(513)], "quotes": True}, "1,026 streams"),
        ({"quotes": True}, "give a source of their own"),
        ({"interval": "1d"}, "cannot be built from ticks"),
        ({"interval": ["2m", "5m"]}, "a multiple of"),
        ({"silence": "0s"}, "out of range"),
        ({"silense": "1s"}, "Did you mean silence"),
        ({"calendar": "NOWHERE"}, "NOWHERE"),
        ({"clock": datetime.now}, "with a zone"),
        ({"url": "http://jo:hunter2@127.0.0.1"}, "^url= is not a stream's address. Give one that starts with wss"),
    ],
)
def test_bad_arguments_are_refused_before_connecting(store, binance, arguments, message):
    with pytest.raises(pit.PitError, match=message):
        store.live.capture(**{"vendor": "binance", "symbols": "BTCUSDT", "duration": "1s"} | arguments)
    assert binance.attempts == 0


def test_a_store_that_cannot_be_written_is_refused_before_connecting(url, binance):
    with pit.connect(url, read_only=True) as store, pytest.raises(pit.StoreError, match="read_only"):
        store.live.capture("binance", "BTCUSDT", duration="1s")
    assert binance.attempts == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_ends_cleanly_on_a_signal(url, store, binance, number):
    line = [sys.executable, "-m", "pit", "live", "capture", "binance", "BTCUSDT", "--store", url]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **pipes) as process:
        assert "Connected to binance" in process.stderr.readline()
        process.send_signal(number)
        assert process.communicate(timeout=20) == ("Ticks: 0. New bars: 0.\n", "")
    assert (process.returncode, reading(store).stopped) == (0, True)


@pytest.fixture
def lightstreamer(server):
    rest = local_vendors.Ig()

    def log_in(asked):
        answer = rest(asked)
        answer.body |= {"lightstreamerEndpoint": stream.url.replace("ws", "http"), "currentAccountId": "ABC123"}
        return answer

    server.routes["/session"] = log_in
    with closing(LightstreamerServer()) as stream:
        yield stream


def test_igs_own_client_gives_quotes_and_logs_in_again_after_a_drop(clock, store, lightstreamer, caplog):
    with capturing(store, lightstreamer, clock, "ig", EPIC, calendar="FX") as run:
        run.tick("10:00:10", 1.1, 1.3)
        run.tick("10:00:20", 1.5, "#")  # null
        run.tick("10:00:30", 1.2, 1.4)
        run.tick("10:01:10", 1, 2)
        lightstreamer.send("END,40,Closed by the server\r\n")
        run.until(lambda: "tried again" in caplog.text)
        run.at("10:01:20")
        run.connected(2)
        run.tick("10:02:10", 3, 4)
        run.tick("10:03:10", 3, 4)
    fields = ["bid_open", "bid_high", "ask_high", "ask_close"]
    assert stored(store, fields, EPIC) == {"10:00": [1.1, 1.5, 1.4, 1.4], "10:02": [3, 3, 4, 4]}
    assert lightstreamer.logins == [("ABC123", f"CST-client-token-{n}|XST-account-token-{n}") for n in (1, 2)]


def test_an_unknown_epic_ends_the_capture_and_shows_no_token(clock, store, lightstreamer):
    with pytest.raises(FetchError, match=r"IG refused UNKNOWN \(code 21\): Incorrect instrument") as raised:
        store.live.capture("ig", [EPIC, "UNKNOWN"], pulse="2ms")
    assert "token" not in str(raised.value)


def test_a_wrong_password_is_tried_once(clock, store, server, lightstreamer, monkeypatch):
    monkeypatch.setenv("IG_PASSWORD", "not-the-password")
    with pytest.raises(FetchError, match="Logging in failed"):
        store.live.capture("ig", EPIC, pulse="2ms")
    assert (len(server.asked), lightstreamer.attempts) == (1, 0)
