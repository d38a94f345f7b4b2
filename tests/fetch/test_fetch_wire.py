"""What all vendors share: pacing, retries, limits and secrets."""

import gzip
import json
import logging
import subprocess
import sys
import threading
import traceback
from base64 import b64encode
from urllib.parse import quote

import pytest
from fetched import all_that_is_kept, statuses
from local_vendors import FRED_KEY, IG_KEY, IG_PASSWORD, IG_USER, Answer, Share, fred_error

import pit

pytestmark = [
    pytest.mark.filterwarnings("error::pit.PitWarning"),
    pytest.mark.usefixtures("shares", "binance", "fred", "ig"),
]
SYMBOLS = {"yahoo": ["A", "B"], "fred": ["GDP", "DFF"], "binance": ["ETHBTC", "BTCUSDT"], "ig": ["ONE", "TWO"]}
PATHS = {"yahoo": "/chart/", "fred": "/observations", "binance": "/klines", "ig": "/prices/"}
each_vendor = pytest.mark.parametrize("vendor", SYMBOLS)


def fetch(store, vendor, **options):
    return getattr(store.fetch, vendor)(SYMBOLS[vendor], **{"errors": "ignore"} | options)


@each_vendor
def test_passing_failures_are_retried_with_a_pause_that_doubles(store, server, vendor):
    cut = Answer(b"[", headers={"Content-Length": "99"})
    server.script(PATHS[vendor], Answer(status=500), cut, Answer(b"<html>", 503), Answer(status=429))
    pauses = []
    assert fetch(store, vendor, sleep=pauses.append, rate=1e9).ok
    assert [low <= pause <= 1.25 * low for low, pause in zip((1, 2, 4, 8), pauses, strict=True)] == [True] * 4
    assert "refused" not in set(store.deliveries()["outcome"])


@each_vendor
@pytest.mark.parametrize("header", ["90", "Fri, 14 Mar 2025 22:01:30 GMT"])
def test_retry_after_is_obeyed(store, server, slept, vendor, header):
    server.script(PATHS[vendor], Answer(b"Too Many Requests", 429, {"Retry-After": header}))
    assert fetch(store, vendor).ok
    assert 80 < max(slept) <= 90


@pytest.mark.parametrize("header", ["soon", "-5", "", "nan", "²", "Fri, 14 Mar 1999 22:01:30 GMT"])
def test_a_retry_after_that_makes_no_sense_is_a_usual_pause(store, server, slept, header):
    server.script("/chart/", Answer(status=429, headers={"Retry-After": header}))
    assert fetch(store, "yahoo").ok
    assert 1 <= max(slept) <= 1.25


@each_vendor
@pytest.mark.parametrize(("headers", "asked"), [({}, 5), ({"Retry-After": "9" * 400}, 1)])
def test_a_limit_that_does_not_lift_stops_the_run(store, server, slept, vendor, headers, asked):
    server.script(PATHS[vendor], *[Answer(b"Too Many Requests", 429, headers)] * 99)
    assert list(statuses(fetch(store, vendor)).values()) == ["refused", "not asked"]
    assert (len(server.queries(PATHS[vendor])), max(slept, default=0) < 60) == (asked, True)


@pytest.mark.parametrize(("vendor", "gap"), [("yahoo", 0.5), ("fred", 0.5), ("ig", 2)])
def test_requests_are_paced_even_across_calls(store, server, slept, vendor, gap, monkeypatch):
    monkeypatch.setattr("pit.loaders.vendors.client.time.monotonic", lambda: 1.0)
    for symbol in SYMBOLS[vendor]:
        getattr(store.fetch, vendor)(symbol)
    assert (len(slept), min(slept) >= gap) == (len(server.asked) - 1, True)


def test_an_outage_stops_the_run_but_those_that_always_fail_starve_no_others(store, server, shares):
    broken = [f"X{n}" for n in range(6)]
    server.script("/X", *[Answer(status=500)] * 99)
    found = statuses(store.fetch.yahoo([*broken, "A"], attempts=1, errors="ignore"))
    assert list(found.values()) == ["refused"] * 5 + ["not asked"] * 2
    for status in ("stored", "unchanged", "unchanged"):
        assert statuses(store.fetch.yahoo([*broken, "A"], attempts=1, errors="ignore"))["A"] == status


def test_a_server_that_is_not_there_is_a_refusal(store, elsewhere):
    elsewhere.close()
    with pytest.raises(pit.PitError, match="No reply from") as raised:
        store.fetch.fred("GDP", url=elsewhere.url, errors="raise")
    assert FRED_KEY not in "".join(
        traceback.TracebackException.from_exception(raised.value, capture_locals=True).format()
    )
    assert store.deliveries()["outcome"].tolist() == ["refused"]


@pytest.mark.parametrize("packed", [False, True])
def test_a_reply_has_a_size_limit(store, server, packed):
    body = b" " * 200_000
    server.script("/A", Answer(gzip.compress(body), headers={"Content-Encoding": "gzip"}) if packed else Answer(body))
    report = fetch(store, "yahoo", max_bytes=100_000)
    assert (statuses(report), "max_bytes" in report.failed[0].reason) == ({"A": "refused", "B": "stored"}, True)


@pytest.mark.parametrize("pause", [0.02, 30])
def test_a_reply_has_a_time_limit_however_it_trickles(store, server, pause):
    over = threading.Event()

    def trickle():
        while not over.wait(pause):
            yield b" "

    server.script("/A", Answer(trickle()))
    report = store.fetch.yahoo("A", timeout=0.2, attempts=1, errors="ignore")
    over.set()
    assert "timeout of 0.2 s" in report.failed[0].reason


def test_no_secret_reaches_the_ledger_a_log_or_a_report(store, server, fred, ig, caplog):
    def echo(asked):
        login = [quote(IG_PASSWORD), IG_PASSWORD, IG_USER] if "CST" in asked.headers else []
        return json.dumps([asked.query, dict(asked.headers), *login])

    play = server.routes["/fred/"]
    server.routes["/fred/"] = lambda asked: (
        Answer(play(asked).body | {"echo": echo(asked)}) if "GDP" in asked.query.values() else fred_error(echo(asked))
    )
    server.routes["/prices/"] = lambda asked: Answer({"errorCode": echo(asked)[-280:]}, 400)
    server.routes["/markets/"] = lambda asked: Answer(echo(asked).encode(), 500)
    with caplog.at_level(logging.DEBUG, "httpx"), caplog.at_level(1, "httpcore"), caplog.at_level(1, "pit"):
        reports = [fetch(store, "fred"), fetch(store, "ig")]
    assert statuses(reports[0]) == {"GDP": "stored", "DFF": "refused"}
    assert "/fred/series/observations" in caplog.text
    told = all_that_is_kept(store) + caplog.text + "".join(f"{r.outcomes}{r.complaint}" for r in reports)
    secrets = [FRED_KEY, IG_KEY, IG_USER, IG_PASSWORD, quote(IG_PASSWORD), "w&rd", *ig.tokens.values()]
    assert [secret for secret in secrets if secret in told] == []


def test_other_users_of_httpx_keep_their_logs(store, server, caplog):
    import httpx

    fetch(store, "fred")
    with caplog.at_level(logging.INFO, "httpx"):
        httpx.get(f"{server.url}/theirs")
    assert "/theirs" in caplog.text


def test_a_short_password_does_not_spoil_prices(store, server, monkeypatch):
    monkeypatch.setenv("IG_PASSWORD", "11")
    server.routes["/session"] = lambda _: Answer(
        {}, headers={"CST": "client-token-0", "X-SECURITY-TOKEN": "account-token-0"}
    )
    assert fetch(store, "ig").ok
    assert set(store.as_of().bars("ONE").adjusted("delivered").to_pandas()["ask_close"]) == {11}


def test_a_password_in_a_base_address_is_sent_but_not_kept(store, server):
    login = b64encode(b"me:hunter2/hunter2").decode()
    server.routes = {"/proxy/v8/": lambda asked: Answer(f"{asked.headers} hunter2/hunter2".encode(), 400)}
    store.fetch.yahoo("A", url=server.url.replace("//", "//me:hunter2%2Fhunter2@") + "/proxy/", errors="ignore")
    assert server.asked[0].headers["Authorization"] == f"Basic {login}"
    assert [each in all_that_is_kept(store) for each in ("Authorization", "hunter2", login)] == [True, False, False]


def test_a_redirect_to_another_host_carries_no_credentials(store, server, elsewhere):
    server.script("/observations", Answer(status=302, headers={"Location": f"{elsewhere.url}/x?api_key={FRED_KEY}"}))
    assert "would have carried a secret" in fetch(store, "fred").failed[0].reason
    server.script("/session", Answer(status=307, headers={"Location": f"{elsewhere.url}/session"}))
    assert not fetch(store, "ig").ok
    assert elsewhere.asked == []
    server.script("/markets/", Answer(status=302, headers={"Location": f"{elsewhere.url}/y", "Set-Cookie": "a=b"}))
    fetch(store, "ig")
    assert [set(each.headers) for each in elsewhere.asked] == [{"Host", "User-Agent", "Accept-Encoding"}]


def test_a_redirect_on_the_same_host_is_followed_but_not_forever(store, server):
    server.script("/markets/ONE", Answer(status=301, headers={"Location": "/markets/ONE?moved=1"}))
    server.script("/markets/TWO", *[Answer(status=301, headers={"Location": "/markets/TWO"})] * 99)
    assert [(each.name, "redirected over 5" in each.reason) for each in fetch(store, "ig").failed] == [("TWO", True)]


def test_a_symbol_cannot_change_the_path(store, server, shares):
    shares["A?B#C"] = Share()
    assert statuses(store.fetch.yahoo(["A?B#C", "../../x", ".."], errors="ignore"))["A?B#C"] == "stored"
    assert all(each.path.startswith("/v8/finance/chart/") for each in server.asked)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"url": "ftp://me:hunter2@127.0.0.1"}, "url= is not a web address"),
        ({"url": ""}, "url= is not a web address"),
        ({"timeout": 0}, "timeout=0"),
        ({"attempts": "3"}, "attempts='3'"),
        ({"intervall": "1d"}, "Did you mean interval"),
        ({"interval": "7m"}, "yahoo has no bars of '7m'"),
        ({"start": "2999-01-01"}, "in the future"),
        ({"start": "2024-02-01", "end": "2024-01-01"}, "before the start"),
        ({"universe": "sp500"}, "either symbols"),
        ({"match": "A*"}, "about a universe"),
        ({"errors": "skip"}, "errors='skip'"),
    ],
)
def test_a_wrong_argument_asks_nothing(store, server, options, said):
    with pytest.raises(pit.InputError, match=said):
        fetch(store, "yahoo", **options)
    assert (server.asked, store.head) == ([], 0)


@pytest.mark.usefixtures("backend")
def test_a_fetch_needs_a_store_that_it_can_write_and_no_batch(store, url, server):
    with pytest.raises(pit.InputError, match="inside a batch"), store.batch():
        fetch(store, "yahoo")
    with pytest.raises(pit.StoreError, match="read_only"), pit.connect(url, read_only=True) as reader:
        fetch(reader, "yahoo")
    assert server.asked == []


def test_httpx_is_imported_only_by_a_fetch():
    code = (
        "import sys, pit.cli; assert 'pandas' not in sys.modules; import pit.store; assert 'httpx' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_proxy_that_cannot_be_used_is_an_error_of_ours(store, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("https_proxy", "gopher://me:hunter2@127.0.0.1")
    with pytest.raises(pit.InputError, match="Check HTTPS_PROXY") as raised:
        fetch(store, "yahoo")
    assert "hunter2" not in str(raised.value.__context__)
