import json

import pytest
from fetched import bars, closes, coverage, outcomes, statuses
from local_vendors import DAY, Answer, Asked, Share, chart_error, now, seconds

import pit

pytestmark = pytest.mark.filterwarnings("error::pit.PitWarning")
CHART = "/v8/finance/chart/"


def test_a_recorded_reply_is_kept_as_it_came_and_known_when_it_was_received(store, server, data, clock):
    recorded = json.loads((data / "yahoo/chart-AAPL-2020-08-31-to-2020-11-07.json").read_bytes())
    server.play(CHART, content := json.dumps(recorded["response"]["bodyJson"]).encode())
    (outcome,) = store.fetch.yahoo("AAPL").outcomes
    assert (outcome.status, outcome.new, outcome.actions, outcome.replies) == ("stored", 49, 2, 1)
    assert store.audit.delivery(1).content == content
    assert 0 <= store.deliveries()["known_at"][0].timestamp() - seconds("2025-03-14T22:00Z") < 60
    assert closes(store, "AAPL")["2020-08-31"] == pytest.approx(129.04)
    assert store.as_of().actions("AAPL").to_pandas()["value"].tolist() == [4, 0.205]
    assert store.audit.verify().ok


def test_the_recorded_unfinished_bar_is_served_once_it_is_fetched_closed(store, server, data, clock):
    served = []
    for stamp in ("17:58", "19:52", "20:59"):
        clock.set(f"2025-08-15T{stamp}Z")
        server.play(CHART, (data / f"yahoo/AAPL_2025-08-15T{stamp.replace(':', '')}.json").read_bytes())
        store.fetch.yahoo("AAPL")
        served.append(closes(store, "AAPL", "2025-08-16").get("2025-08-15"))
    assert served == [None, None, pytest.approx(231.59)]


def test_the_same_bytes_are_news_only_when_a_bar_in_them_has_closed(store, server, data, clock):
    server.play(CHART, (data / "yahoo/AAPL_2025-08-15T1952.json").read_bytes())
    heads = []
    for moment in ("19:52", "19:55", "20:30", "21:00"):
        clock.set(f"2025-08-15T{moment}Z")
        store.fetch.yahoo("AAPL")
        heads.append(store.head)
    assert heads == [1, 1, 2, 2]
    assert "2025-08-15" in closes(store, "AAPL")


@pytest.mark.parametrize("name", ["GS2C.DE", "MSFT"])
def test_other_recorded_charts(store, server, data, clock, name):
    clock.set("2025-10-30T00:55Z")
    server.play(CHART, (data / f"yahoo/{name}_2025-10-30T0055.json").read_bytes())
    assert statuses(store.fetch.yahoo(name)) == {name: "stored"}
    assert max(closes(store, name)) == "2025-10-29"
    assert coverage(store, name)["actions"] == {"GS2C.DE": "none", "MSFT": "loaded"}[name]


def test_a_chart_of_other_bars_or_of_another_symbol_is_refused(store, server, data, clock):
    clock.set("2025-10-30T00:55Z")
    server.play(CHART, (data / "yahoo/VFINX_2025-10-30T0055.json").read_bytes())
    server.script("AAPL", Answer((data / "yahoo/MSFT_2025-10-30T0055.json").read_bytes()))
    report = store.fetch.yahoo(["VFINX", "AAPL"], errors="ignore")
    assert ["cannot be read" in each.reason for each in report.outcomes] == [True, True]
    assert set(store.deliveries()["outcome"]) == {"refused"}


def test_only_what_is_new_is_asked_for_with_an_overlap_that_catches_corrections(store, server, shares, clock):
    store.fetch.yahoo("A")
    clock.set("2025-03-18T22:00Z")
    shares["A"].corrections["2025-03-12"] = 101
    (outcome,) = store.fetch.yahoo("A").outcomes
    assert (outcome.new, outcome.revised, len(server.asked)) == (2, 1, 2)
    assert seconds("2025-03-03") < int(server.asked[1].query["period1"]) < seconds("2025-03-05")
    assert (closes(store, "A", "2025-03-17")["2025-03-12"], closes(store, "A")["2025-03-12"]) == (100, 101)
    store.fetch.yahoo("A", overlap="60d")
    assert int(server.asked[-1].query["period1"]) < seconds("2025-01-18")


def test_a_share_without_actions_can_be_read_as_traded_however_long_it_is_followed(store, shares, clock):
    shares["A"].dividends["2024-02-01"] = 1
    shares["B"].delisted = "2024-06-01"
    for day in ("2025-03-14", "2025-04-30", "2025-06-30"):
        clock.set(f"{day}T22:00Z")
        store.fetch.yahoo(["A", "B", "C"])
    assert [max(closes(store, name)) for name in "ABC"] == ["2025-06-30", "2024-05-31", "2025-06-30"]
    assert [coverage(store, name)["actions"] for name in "ABC"] == ["loaded", "none", "none"]


def test_a_new_split_brings_the_whole_history_again_and_only_once(store, server, shares, clock):
    store.fetch.yahoo(["A", "B"])
    clock.set("2025-03-18T22:00Z")
    shares["A"].splits["2025-03-17"] = 4
    assert statuses(store.fetch.yahoo(["A", "B"])) == {"A": "stored", "B": "stored"}
    assert set(bars(store, "A")["close"]) == {25}
    assert [closes(store, "A")[day] for day in ("2024-01-02", "2025-03-14", "2025-03-17")] == [100, 100, 25]
    store.fetch.yahoo(["A", "B"])
    assert [int(each["period1"]) < 0 for each in server.queries("/A")] == [True, False, True, False]
    assert len(server.queries("/B")) == 3


def test_the_history_after_a_split_is_owed_until_it_has_come(store, server, shares, clock):
    store.fetch.yahoo("A")
    clock.set("2025-03-18T22:00Z")
    shares["A"].splits["2025-03-17"] = 4
    server.script("/A", None, Answer(status=503))
    assert not store.fetch.yahoo("A", attempts=1, errors="ignore").ok
    assert set(bars(store, "A")["close"]) == {100, 25}
    store.fetch.yahoo("A")
    assert set(bars(store, "A")["close"]) == {25}


def test_a_past_window_is_decoded_with_the_splits_that_came_after_it(store, shares, clock):
    shares["A"].splits |= {"2024-02-01": 2, "2025-01-15": 5}
    store.fetch.yahoo("A", start="2024-06-03", end="2024-06-05")
    assert closes(store, "A") == {"2024-06-03": 50, "2024-06-04": 50, "2024-06-05": 50}
    clock.set("2025-05-01T22:00Z")
    shares["A"].splits["2025-04-01"] = 2
    store.fetch.yahoo("A", start="2024-01-02", end="2024-01-03")
    assert closes(store, "A")["2024-01-02"] == 100


def test_a_series_keeps_its_start_until_an_earlier_one_is_given(store, shares):
    store.fetch.yahoo("A", start="2025-03-03")
    store.fetch.yahoo("A")
    assert min(closes(store, "A")) == "2025-03-03"
    store.fetch.yahoo("A", start="2024-12-02")
    assert (min(closes(store, "A")), coverage(store, "A", "2025-03-14")["gaps"]) == ("2024-12-02", 0)


def test_a_fetch_goes_on_from_a_file(store, server, shares):
    store.load.bars(b"date,close\n2025-01-02,100\n2025-01-31,100\n", source="yahoo", symbol="A", basis="raw")
    store.fetch.yahoo("A")
    assert seconds("2025-01-20") < int(server.asked[-1].query["period1"]) < seconds("2025-01-31")
    assert max(closes(store, "A")) == "2025-03-14"


def test_a_voided_reply_and_a_full_fetch_are_asked_for_again(store, server, shares):
    store.fetch.yahoo("A")
    store.void(1, reason="wrong")
    store.fetch.yahoo("A")
    shares["A"].corrections["2024-01-03"] = 99
    assert store.fetch.yahoo("A", full=True).outcomes[0].revised == 1
    assert [int(each["period1"]) < 0 for each in server.queries("/A")] == [True, True, True]


def test_minutes_come_in_windows_that_yahoo_allows(store, server, shares, clock):
    store.fetch.yahoo("A", interval="1m")
    assert len(bars(store, "A", interval="1m")) == 22  # the server has one a weekday
    assert len(bars(store, "A", "2025-03-12", mode="none", interval="1m")) == 20
    clock.set("2025-06-02T22:00Z")
    with pytest.warns(pit.PitWarning, match="no 1m bars from before 2025-05-04"):
        assert store.fetch.yahoo("A", interval="1m").ok


@pytest.mark.parametrize(
    ("answer", "asked", "said"),
    [
        (chart_error(404, "No data found, symbol may be delisted"), 1, "HTTP 404: No data found"),
        (chart_error(200, "Internal error"), 1, "HTTP 200: Internal error"),
        (chart_error(422, "Invalid input"), 1, "HTTP 422: Invalid input"),
        (Answer({"finance": {"error": {"description": "Odd\x1b[0m\nthing\0"}}}, 400), 1, "Odd [0m thing"),
        (Answer({"chart": {"result": None, "error": None}}), 1, "not a chart"),
        (Answer(b"<html>Will be right back</html>"), 3, "not JSON"),
        (Answer(b'{"chart":{"result":[{"me'), 3, "not JSON"),
        (Answer(b""), 3, "not JSON"),
        (Answer(b"<html>Bad gateway</html>", 502), 3, "HTTP 502"),
    ],
)
def test_a_refusal_is_recorded_stops_no_other_and_is_asked_again(store, server, shares, answer, asked, said):
    server.script("/B", *[answer] * asked)
    with pytest.warns(pit.PitWarning, match="1 of 3 failed.*bars of B refused"):
        report = store.fetch.yahoo(["A", "B", "C"], attempts=3)
    assert statuses(report) == {"A": "stored", "B": "refused", "C": "stored"}
    assert len(server.queries("/B")) == asked
    covered = store.as_of().bars(["A", "B"]).coverage().iloc[1]
    assert (said in covered["refused"], covered["actions"]) == (True, "refused")
    assert store.fetch.yahoo(["B", "A", "C"]).ok
    assert server.asked[-1].path.endswith("/B")
    assert coverage(store, "B").isna()["refused"]


def test_a_refusal_is_over_even_if_the_next_reply_is_the_same_as_before(store, server, shares):
    for _ in range(2):
        store.fetch.yahoo("A")
    server.script("/A", chart_error(404, "No data found"))
    with pytest.raises(pit.PitError, match="No data found"):
        store.fetch.yahoo("A", errors="raise")
    assert statuses(store.fetch.yahoo("A")) == {"A": "unchanged"}
    assert coverage(store, "A").isna()["refused"]


def test_no_data_is_empty_in_both_of_its_forms_and_leaves_no_hole(store, shares):
    shares |= {"SOON": Share("2025-03-17"), "QUIET": Share(delisted="2024-01-01")}
    assert statuses(store.fetch.yahoo(["SOON", "QUIET"])) == {"SOON": "empty", "QUIET": "empty"}
    assert outcomes(store, "bars") == ["empty", "empty"]
    assert b"doesn't exist" in store.audit.delivery(1).content
    shares["QUIET"] = Share()
    store.fetch.yahoo("QUIET")
    assert min(closes(store, "QUIET")) == "2024-01-02"


@pytest.mark.usefixtures("backend")
def test_bars_are_not_kept_without_the_split_that_came_with_them(store, server, shares):
    shares["A"].splits["2024-06-03"] = 0.5
    play = server.routes[CHART]
    server.routes[CHART] = lambda asked: Answer(json.dumps(play(asked).body).replace("0.5", "-2").encode())
    with pytest.warns(pit.PitWarning):
        assert statuses(store.fetch.yahoo("A")) == {"A": "refused"}
    assert outcomes(store, "bars") == ["refused"]


@pytest.mark.parametrize(("text", "odd"), [('"USD"', "7"), ('"symbol": "A"', '"symbol": [[]]'), ("America", "Mars")])
def test_a_reply_that_its_reader_fails_on_stops_no_other(store, server, shares, text, odd):
    play = server.routes[CHART]
    server.routes[CHART] = lambda asked: Answer(json.dumps(play(asked).body).replace(text, odd).encode())
    server.script("/B", play(Asked(f"{CHART}B", {"interval": "1d", "period1": "0", "period2": str(now())}, {}, b"")))
    assert statuses(store.fetch.yahoo(["A", "B"], errors="ignore")) == {"A": "refused", "B": "stored"}
    assert store.audit.verify().ok


def test_a_crumb_is_fetched_when_yahoo_wants_one(store, server, shares):
    play, denied = server.routes[CHART], Answer({"finance": {"error": {"description": "Invalid Crumb"}}}, 401)
    server.routes[CHART] = lambda asked: play(asked) if asked.query.get("crumb") == "cr/umb.0123" else denied
    server.routes["/v1/test/getcrumb"] = lambda asked: Answer(b"cr/umb.0123" * (asked.headers["Cookie"] == "A3=x"))
    server.routes["/"] = lambda _: Answer(status=404, headers={"Set-Cookie": "A3=x"})
    assert store.fetch.yahoo(["A", "B"]).ok
    assert len(server.queries("getcrumb")) == 1


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("BRK.B", "BRK-B"),
        ("BF/B", "BF-B"),
        ("BT.A.L", "BT-A.L"),
        *((s, s) for s in ("VOD.L", "7203.T", "^GSPC", "EUR=X")),
    ],
)
def test_a_symbol_is_asked_for_as_yahoo_spells_it_and_read_by_either_name(store, server, shares, ours, theirs):
    shares[theirs] = Share("2025-03-03")
    assert statuses(store.fetch.yahoo(ours.lower())) == {ours: "stored"}
    assert closes(store, ours) == closes(store, theirs) != {}
    store.fetch.yahoo(ours)
    assert int(server.asked[-1].query["period1"]) > now() - 12 * DAY
