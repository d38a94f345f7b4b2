import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from serving import AWKWARD, MARKUP, column, rows, serving

import pit
from pit import columns, writers
from pit.bars.query import BarsQuery
from pit.bars.reading import Reading
from pit.cli import main

MISPRINT = {"symbols": "SIMA", "start": "2023-03-31", "end": "2023-03-31"}


def test_bars_are_as_they_were_known(demo):
    closes = [
        column(demo, "bars", "close", as_of=day, **MISPRINT) for day in ("2023-03-30", "2023-03-31", "2023-04-03")
    ]
    assert closes == [[], [3706.1], [370.61]]
    assert column(demo, "bars", "close", **MISPRINT) == [92.6525]
    assert column(demo, "bars", "close", adjusted="none", **MISPRINT) == [370.61]
    assert column(demo, "bars", "assumed", symbols="SIMA", as_of="2023-03-02") == [True, True]
    assert rows(demo, "bars", symbols="SIMA", as_of="2023-03-02", backfill="false") == []


def test_each_format_has_the_builders_rows_and_the_ref(demo, demo_store):
    view = demo_store.as_of("2023-04-14")
    expected = view.bars(view.universe("sim3")).last(9).adjusted("delivered").to_pandas()
    asked = {"universe": "sim3", "as_of": "2023-04-14", "last": 9, "adjusted": "delivered"}
    replies = {form: demo.get("/api/bars", params=asked | {"format": form}) for form in ("json", "csv", "arrow")}
    table = pa.ipc.open_stream(replies["arrow"].content).read_all()
    text = pd.read_csv(io.StringIO(replies["csv"].text), dtype={"volume": float})
    for frame in (pd.DataFrame(replies["json"].json()["rows"]), text, table.to_pandas()):
        assert frame.astype(str).equals(expected.astype(str))
    assert {each.headers["Pit-Ref"] for each in replies.values()} == {view.ref}
    assert replies["json"].json()["ref"] == table.schema.metadata[b"ref"].decode() == view.ref


def test_panels_and_the_other_ways_to_ask(demo, demo_store):
    asked = {"universe": "sim3", "as_of": "2023-04-18", "start": "2023-04-14"}
    panel = rows(demo, "bars", panel="close", with_leavers="true", **asked)
    assert [(row["time"], row["SIMC"] is None) for row in panel][:2] == [("2023-04-14", False), ("2023-04-17", True)]
    assert list(rows(demo, "bars", panel="close,volume", **asked)[0])[1::3] == ["close.SIMA", "volume.SIMA"]
    months = column(demo, "bars", "time", ids="1", as_of="2023-05-26", resample="1mo")
    assert months == ["2023-03-31", "2023-04-28"]
    (dropped,) = column(demo, "clean/quarantine", "time")
    day = {"symbols": "SIMB", "start": dropped[:10], "end": dropped[:10]}
    assert (rows(demo, "bars", **day), column(demo, "bars", "close", raw="true", **day)) == ([], [0])


@pytest.mark.parametrize(
    ("address", "wanted", "values"),
    [
        ("universe?name=sim3&as_of=2023-04-14", "symbol", ["SIMA", "SIMB", "SIMC"]),
        ("universe?name=sim3&on=2023-04-17", "symbol", ["SIMA", "SIMB", "SIMD"]),
        ("universe?name=sim3&start=2023-03-01", "end", [None, None, "2023-04-17", None]),
        ("universe?name=sim3&trace=SIMC", "event", ["joined", "left"]),
        ("actions?symbols=SIMA&as_of=2023-05-05", "type", []),
        ("actions?symbols=SIMA", "value", [4]),
        ("actions?symbols=SIMA,SIMD&coverage=true", "actions", ["loaded", "none"]),
        ("rates?series=SIMGDP&as_of=2021-06-01", "revision", [2]),
        ("rates?as_of=2021-07-01&history=true", "revision", [1, 2, 3]),
        ("rates?as_of=2021-07-01&first_release=true", "revision", [1]),
        ("rates?series=SIMGDP&as_of=2021-08-01&vintages=true", "date", ["2021-01-01", "2021-04-01"]),
        ("rates?as_of=2021-08-01&latest=true&panel=true", "date", ["2021-04-01"]),
        ("terms?symbols=SIMA", "min_size", [0.5]),
        ("terms?end=2023-05-05", "min_size", []),
        ("actions?symbols=SIMA&history=true", "withdrawn", [False]),
        ("terms?as_of=2023-05-05", "min_size", []),
        ("trace?symbol=SIMA&time=2023-03-31&as_of=2023-04-03", "close", [3706.1, 370.61]),
        ("trace?symbol=SIMA&time=2023-03-31&actions=true", "type", ["split"]),
        ("changes?since=6&until=7&symbols=SIMA", "change", ["correction", "new"]),
        ("coverage?symbols=SIMB&end=2023-03-31", "bars", [23]),
        ("instruments?symbols=SIMC", "delisted", ["2023-04-17"]),
        ("datasets?symbols=SIMC", "interval", ["1d"]),
        ("catalog?commit=4", "kind", ["actions", "instruments", "members"]),
        ("deliveries?commit=2", "rows", [4]),
        ("log?commit=1", "commit", [0, 1]),
        ("quality/findings?symbols=SIMD", "check", ["unit_jump"]),
        ("quality/states?symbols=SIMD", "state", ["quarantined"]),
        ("quality/states?universe=sim3&commit=8", "symbol", ["SIMA", "SIMB", "SIMC"]),  # its members then
        ("health?symbols=SIMC", "status", ["closed"]),
        (
            "health?now=2023-04-03T21:00Z&symbols=SIMC&measures=true",
            "status",
            ["closed", "closed", *["green"] * 2, "closed", "green"],
        ),
        ("splice?name=SIMA.live", "tail", ["SB.SIMA from simbroker"]),
        ("lineage?symbols=SIMA&as_of=2023-04-03&last=1&part=rows", "line", [3, 2]),
        ("lineage?universe=sim3&kind=members&as_of=2023-04-03&part=members", "rows", [3]),
        ("diff?old=2023-03-31&new=2023-04-03&symbols=SIMA&end=2023-03-31&values=true", "new", [370.61]),
        ("diff?old=2023-05-05&new=2023-05-08&symbols=SIMA&kind=actions", "cause", ["time"]),
        ("diff?old=3&new=4", "kind", ["members"] * 3),
        ("jobs/runs?job=verify", "result", ["ok"]),
    ],
)
def test_each_endpoint_answers(demo, demo_store, address, wanted, values):
    reply = demo.get(f"/api/{address}")
    assert [row[wanted] for row in reply.json()["rows"]] == values
    assert demo_store.as_of(reply.headers["Pit-Ref"]).ref == reply.json()["ref"]


def test_health_has_its_banner_and_jobs_their_status(demo, demo_store):
    reply = demo.get("/api/health").json()
    assert reply["banner"] == demo_store.health.report().banner == "amber"
    assert [row["stream"] for row in reply["rows"]] == ["amber", None, None, None]
    assert any("SIMD" in reason for reason in reply["reasons"])
    assert column(demo, "jobs/status", "job") == demo_store.jobs.status()["job"].tolist() != []


@pytest.mark.parametrize(
    ("address", "status", "words"),
    [
        ("bars?symbols=SIMA&asof=2023-04-03", 400, "no parameter 'asof'. Did you mean as_of?"),
        ("quality/findings?as_of=2023-04-03", 400, "no parameter 'as_of'"),
        ("universe?nam=sim3", 400, "Did you mean name?"),
        ("universe", 400, "name= is needed"),
        ("bars?symbols=SIMA&as_of=2023-04-03&as_of=2024-01-02", 400, "as_of= is given 2 times"),
        ("bars?symbols=SIMA&as_of=", 400, "as_of=''"),
        ("bars?symbols=SIMA&commit=", 404, "no tag ''"),
        ("bars?symbols=SIMA&last=", 400, "last=''"),
        ("bars?symbols=SIMA&as_of=2023-04-03T10:00", 400, "no time zone"),
        ("bars?symbols=SIMA&last=many", 400, "last='many' is not understood"),
        ("bars?symbols=SIMA&last=0", 400, "above zero"),
        ("bars?symbols=SIMA&format=xml", 400, "format='xml'"),
        ("bars?symbols=SIMA,", 400, "is not a list"),
        ("bars", 400, "Give either symbols"),
        ("bars?symbols=SIMA&with_leavers=true", 400, "about a universe"),
        ("rates?history=true&panel=true", 400, "ask different questions"),
        ("rates?first_release=true&revision=0", 400, "ask different questions"),
        ("bars?symbols=SIMAA", 404, "Did you mean SIMA"),
        ("bars?symbols=SIMA&commit=999", 404, "no commit 999"),
        ("lineage?symbols=SIMA&part=footing", 400, "part='footing'"),
        ("lineage?symbols=SIMA&kind=store", 404, "no kind 'store'"),
        ("lineage?symbols=SIMA&kind=actions&last=5", 400, "take only start=, end= and source="),
        ("actions?ids=1,x", 400, "not a list of whole numbers"),
        ("health?settings=now=3", 400, "'now'"),
        ("diff?old=5&last=3", 400, "Give either symbols"),
        ("barz", 404, "nothing at this address"),
        pytest.param("bars?symbols=" + "SIMA," * 12_100, 414, "Ask for a universe", id="long"),
    ],
)
def test_a_bad_request_is_told_what_is_wrong(demo, address, status, words):
    reply = demo.get(f"/api/{address}")
    assert (reply.status_code, set(reply.json())) == (status, {"error", "message"})
    assert words in reply.json()["message"]


@pytest.mark.parametrize(
    ("address", "line"),
    [
        (
            "bars?ids=1,2&panel=close,open&last=1&backfill=false",
            "bars --id 1 --id 2 --panel close --panel open --last 1 --no-backfill",
        ),
        ("calendar?name=XNYS&at=2023-04-07", "calendar XNYS --at 2023-04-07"),
        ("changes?since=6&summary=true", "changes --since 6 --summary"),
        ("history?subject=SIMA&time=2023-03-31", "history SIMA 2023-03-31"),
        ("instruments?universe=sim3", "instruments --universe sim3"),
        ("quality/states?universe=sim3", "quality states --universe sim3"),
    ],
)
def test_an_endpoint_answers_as_its_command_does(demo, demo_file, capsysbinary, address, line):
    pinned = {"changes": "until"}.get(line.split()[0], "commit")
    assert main([*line.split(), f"--{pinned}", "13", "--format", "json", "--store", str(demo_file)]) == 0
    reply = demo.get(f"/api/{address}&{pinned}=13").json()
    assert reply["rows"] == json.loads(capsysbinary.readouterr().out) != []
    assert "@13-" in reply["ref"]


def test_a_lineage_or_a_diff_that_is_too_large_is_refused(demo_store):
    with serving(demo_store, max_rows=100) as client:
        for address in ("lineage?symbols=SIMA", "diff?old=2023-04-03&new=2024-06-03&symbols=SIMA", "diff?old=5"):
            assert client.get(f"/api/{address}&format=arrow").status_code == 413


def test_warnings_reach_their_own_client_every_time(demo):
    def ask(symbol):
        reply = demo.get("/api/bars", params={"symbols": symbol, "last": 3, "format": "arrow"})
        inside = json.loads(pa.ipc.open_stream(reply.content).schema.metadata[b"warnings"])
        assert json.loads(reply.headers.get("Pit-Warnings", "[]")) == inside
        return ["SIMD is quarantined" in text for text in inside]

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(ask, ["SIMA", "SIMD"] * 20)) == [[], [True]] * 20
    assert "SIMD is quarantined" in demo.get("/api/bars?symbols=SIMD&last=1").json()["warnings"][0]


def test_awkward_tickers_work(awkward):
    for close, symbol in enumerate(AWKWARD, 1):
        reply = awkward.get("/api/bars", params={"symbols": f'"{symbol}"' if "," in symbol else symbol})
        assert [(row["symbol"], row["close"]) for row in reply.json()["rows"]] == [(symbol, close)]
        assert f"not covered for {symbol}" in json.loads(reply.headers["Pit-Warnings"])[0]
        assert column(awkward, "trace", "close", symbol=symbol, time="2024-06-03") == [close]


def test_a_spreadsheet_runs_no_vendor_text(awkward):
    found = list(csv.DictReader(io.StringIO(awkward.get("/api/instruments?format=csv").text)))
    assert {row["symbol"]: row["name"] for row in found if row["name"]} == {MARKUP: MARKUP, "'=1+1": "'@SUM(A1)"}
    assert awkward.get("/api/bars?symbols=%3D1%2B1&panel=close&format=csv").text.startswith("time,'=1+1\n")


def test_an_oversized_request_is_refused_before_it_is_read(demo_store, monkeypatch):
    with serving(demo_store, max_rows=50) as client:
        assert len(rows(client, "bars", symbols="SIMA", last=50)) == 50
        streamed = client.get("/api/bars?universe=sim3&format=arrow").content
        assert len(pa.ipc.open_stream(streamed).read_all()) > 2500
        for owner, name in ((BarsQuery, "batches"), (BarsQuery, "panel"), (pit.Store, "changes")):
            monkeypatch.setattr(owner, name, None)
        for address in (
            "bars?symbols=SIMA&last=51",
            "bars?universe=sim3&format=csv",
            "bars?universe=sim3&panel=close&format=arrow",
            "bars?symbols=SIMA&resample=1w&format=arrow",
            "rates?series=SIMGDP&vintages=true",
            "changes?since=0",
        ):
            reply = client.get(f"/api/{address}")
            assert (reply.status_code, reply.json()["error"]) == (413, "too_large"), address
            assert "--max-rows" in reply.json()["message"]
        assert "too much to list" in client.get("/changes?since=0").text


def test_a_long_reply_is_streamed_and_a_failure_in_it_cuts_it_off(tmp_path, monkeypatch):
    minutes = pd.date_range("2024-01-01", periods=300_000, freq="min", tz="UTC")
    with pit.connect(tmp_path / "store.db", create=True) as store, serving(store) as client:
        bars = pd.DataFrame({"time": minutes, "close": np.arange(len(minutes)) + 0.5})
        store.load.bars(bars, source="vendor", symbol="BTC", interval="1m", calendar="CRYPTO", basis="raw")
        reply = client.get("/api/bars?symbols=BTC&format=arrow")
        batches = list(pa.ipc.open_stream(reply.content))
        assert reply.headers["Transfer-Encoding"] == "chunked"
        assert max(map(len, batches)) < 50_000
        assert pa.Table.from_batches(batches)["close"].to_pylist() == bars["close"].tolist()
        assert column(client, "bars", "close", symbols="BTC", last=70_000, end="2024-07-01")[-1] == 263519.5
        assert "2024-07-27T07:59:00Z" in client.get("/instrument?symbol=BTC").text
        whole = Reading.parts

        def failing(*arguments):
            yield from list(whole(*arguments))[:5]
            raise pit.StoreError("The disk has gone.")

        monkeypatch.setattr(Reading, "parts", failing)
        with pytest.raises(httpx.RemoteProtocolError):
            client.get("/api/bars?symbols=BTC&format=csv")


def test_a_ref_holds_while_new_commits_are_served(store, url):
    said = {"source": "vendor", "symbol": "X", "basis": "raw"}
    store.load.bars(b"date,close\n2024-06-03,10\n", **said)
    with pit.connect(url, read_only=True) as reader, serving(reader) as client:
        ref = client.get("/api/bars?symbols=X").headers["Pit-Ref"]
        store.load.bars(b"date,close\n2024-06-03,11\n", **said)
        assert [column(client, "bars", "close", symbols="X", **pin) for pin in ({}, {"as_of": ref})] == [[11], [10]]
        store.load.bars(b"date,close\n2024-06-03,12\n", **said | {"source": "other"})
        reply = client.get("/api/bars?symbols=X")
        assert (reply.status_code, reply.json()["error"]) == (409, "ambiguous")
        for page in ("/", "/instrument?symbol=X&bar=2024-06-03", "/changes", "/jobs", "/review", "/ledger"):
            assert client.get(page).status_code == 200


def test_openapi_describes_the_parameters(demo):
    paths = demo.get("/api/openapi.json").json()["paths"]
    assert {f"/api/{name}" for name in ("bars", "universe", "actions", "rates", "terms", "trace")} < set(paths)
    assert {method for each in paths.values() for method in each} == {"get"}
    parameters = {each["name"]: each for each in paths["/api/bars"]["get"]["parameters"]}
    assert {"as_of", "commit", "backfill", "source", "interval", "start", "end", "last", "adjusted"} < set(parameters)
    assert all(each["description"] for each in parameters.values())
    assert demo.get("/docs").status_code == demo.get("/redoc").status_code == 404


def test_json_gives_back_every_value():
    floats = np.random.default_rng(1).integers(0, 2**63, 2000).view(float)
    floats = [*floats[np.isfinite(floats)].tolist(), 0.0, -0.0, 1.0, -9999999999.0, 1e10, 123456789012.0, 1e21, 1e-7]
    texts = ['"', "\\", "\n\x00", "トヨタ😀", "", None]
    table = pa.table({'a"': [*floats, None, np.inf, np.nan], "b": np.resize(texts, len(floats) + 3).tolist()})
    read = json.loads(b"".join(writers.json_chunks(columns.stream(table.to_reader(700)))))
    assert [repr(row['a"']) for row in read] == [*map(repr, floats), "None", "None", "None"]
    assert [row["b"] for row in read] == table["b"].to_pylist()
