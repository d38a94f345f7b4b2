import shlex
from pathlib import Path

import pytest
from cli_running import FILES, ok, refused, rows, run


def test_bars_are_as_they_were_known(filled):
    assert rows("bars MSFT --as-of 2020-08-28 --last 1", "time", "close") == [("2020-08-28", 2280)]
    assert rows("bars MSFT --start 2020-08-28 --end 2020-08-28", "close") == [228]
    assert rows("bars MSFT --commit 1 --start 2020-08-28", "close") == [2280]
    assert rows("bars MSFT --as-of 2020-08-27", "close", "assumed") == [(220, True)]


@pytest.mark.parametrize(
    ("mode", "closes"),
    [
        ("all", [124.5, 125, 124.8075, 129]),
        ("splits", [125, 125, 124.8075, 129]),
        ("none", [500, 500, 499.23, 129]),
        ("delivered", [500, 500, 124.8075, 129]),
    ],
)
def test_adjustment(local, mode, closes):
    assert rows(f"bars AAPL --adjusted {mode}", "close") == pytest.approx(closes)


def test_without_backfill_nothing_is_assumed(local):
    assert rows("bars AAPL --as-of 2020-08-27 --no-backfill", "close") == []


def test_the_ref_under_a_table_gives_the_same_table_for_good(filled):
    table = ok("bars MSFT --as-of 2020-09-01")
    ref = ok("ref --as-of 2020-09-01").strip()
    assert f"3 rows as of {ref}\n" in table
    ok("void 2 --reason test")
    assert ok(f"bars MSFT --as-of {ref}") == table
    assert rows("bars MSFT --as-of 2020-09-01", "close") == [220, 2280]


def test_panels_of_a_universe(local):
    asked = "bars --universe sp500 --as-of 2020-08-28 --start 2020-08-27 --format csv --panel close"
    assert ok(asked) == "time,AAPL,MSFT\n2020-08-27,500,220\n2020-08-28,499.23,2280\n"
    assert ok(f"{asked} --with-leavers") == "time,AAPL,MSFT,OLD\n2020-08-27,500,220,7\n2020-08-28,499.23,2280,\n"
    assert ok(f"{asked} --panel volume").startswith("time,close.AAPL,close.MSFT,volume.AAPL,volume.MSFT\n")


def test_resampling_and_ids(local):
    (number,) = rows("instruments AAPL", "id")
    weeks = rows(f"bars --id {number} --as-of 2020-08-28 --resample 1w", "symbol", "close", "volume")
    assert weeks == [("AAPL", 499.23, 400)]


def test_coverage(local):
    found = rows("coverage AAPL OLD --as-of 2020-08-31 --last 3", "symbol", "bars", "gaps", "actions")
    assert found == [("AAPL", 3, 0, "loaded"), ("OLD", 1, 2, "none")]


def test_universe(filled):
    assert rows("universe sp500", "symbol") == ["AAPL", "MSFT"]
    assert rows("universe sp500 --on 2020-08-27", "symbol", "end")[-1] == ("OLD", "2020-08-28")
    assert rows("universe sp500 --as-of 2020-08-27", "symbol", "end")[-1] == ("OLD", None)
    assert rows("universe sp500 --start 2020-08-01 --end 2020-09-01", "symbol") == ["AAPL", "MSFT", "OLD"]
    events = rows("universe sp500 --trace OLD", "event", "effective", "file")
    assert events == [("joined", "2020-01-02", "ranges.csv"), ("left", "2020-08-28", "ranges.csv")]


def test_actions(local):
    assert rows("actions AAPL --start 2020-08-28", "ex_date", "type", "value") == [("2020-08-31", "split", 4)]
    assert rows("actions --universe sp500 --coverage", "symbol", "actions") == [("AAPL", "loaded"), ("MSFT", "none")]


def test_an_instrument_lists_its_tickers(empty):
    listing = "id,symbol,start,end,name\n1,FB,2012-05-18,2022-06-09,Meta\n1,META,2022-06-09,,Meta\n"
    ok("load instruments - --source nasdaq", listing)
    tickers = rows("instrument FB", "symbol", "start", "end", "name")
    assert tickers == [("FB", "2012-05-18", "2022-06-09", "Meta"), ("META", "2022-06-09", None, "Meta")]
    assert rows("instruments", "symbol") == ["META"]


def test_replay(local):
    replay = "replay --universe sp500 --start 2020-08-27 --end 2020-08-31 --calendar XNYS"
    assert rows(replay, "time", "MSFT", "OLD")[:2] == [("2020-08-27", 220, 7), ("2020-08-28", 2280, None)]
    assert rows(f"{replay} --returns", "AAPL") == pytest.approx([500 / 498 - 1, 499.23 / 500 - 1, 516 / 499.23 - 1])
    assert rows(f"{replay} --returns --adjusted none", "AAPL")[-1] == pytest.approx(129 / 499.23 - 1)
    assert rows(f"{replay} --members", "OLD") == [True, False, False]
    assert rows(f"{replay} --every month_end --panel volume", "time", "AAPL") == [("2020-08-31", 900)]


def test_a_trace_has_the_file_the_line_its_text_and_the_actions(filled):
    report = ok("trace AAPL 2020-08-28")
    assert "(superseded): first.csv, line 4\n  > AAPL,2020-08-28,499.23,200\n" in report
    assert "(served): second.csv, line 2\n  > AAPL,2020-08-28,124.8075,800\n" in report
    assert "2020-08-31 split 4 yahoo" in " ".join(report.split())
    assert rows("trace AAPL 2020-08-28 --as-of 2020-08-28", "file", "line") == [("first.csv", 4)]
    assert rows("trace AAPL 2020-08-26 --actions", "type") == ["dividend", "split"]


def test_what_the_store_holds(filled):
    assert rows("catalog", "kind", "rows") == [("actions", 2), ("bars", 10), ("members", 3)]
    assert rows("deliveries", "file") == list(FILES)
    assert rows("deliveries --commit 1", "file") == ["first.csv"]
    assert rows("log", "commit") == [0, 1, 2, 3, 4]
    assert ok("delivery 3") == FILES["actions.csv"]
    ok("delivery 1 --output copy.json")
    assert Path("copy.json").read_text() == FILES["first.csv"]


def test_index(local):
    assert rows("index info", "bytes") == [0]
    ok("index build")
    assert rows("index info", "bytes")[0] > 0
    ok("index clear")
    assert rows("index info", "bytes") == [0]
    assert rows("bars OLD", "close") == [7]


def test_verify_fails_on_a_digest_from_elsewhere(filled):
    digest = ok("digest").strip()
    assert ok(f"verify --digest {digest}") == f"Verified 5 commits and the digest: no problems.\nDigest: {digest}\n"
    failed = run(f"verify --digest {digest.replace('pit:4:', 'pit:5:')}")
    assert failed.code == 1
    assert "the ledger was cut short" in failed.out
    assert "1 problem" in failed.err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("bars APPL", "Did you mean AAPL?"),
        ("bars", "either symbols"),
        ("bars AAPL --universe sp500", "either symbols"),
        ("bars AAPL --with-leavers", "--universe"),
        ("bars AAPL --last 0", "above zero"),
        ("bars AAPL --as-of 2020-08-28T12:00", "no time zone"),
        ("universe sp500 --on 2020-08-27 --trace OLD", "one of them"),
        ("replay AAPL --start 2020-08-27 --adjusted all", "only with --returns"),
        ("replay AAPL --start 2020-08-27 --members", "needs --universe"),
    ],
)
def test_a_question_with_no_answer_is_one_line(local, line, cause):
    assert cause in refused(line)


def test_real_aapl(empty, data):
    folder, terms = data / "bars" / "vintages", "--symbol AAPL --source yahoo --basis split --known-at filename"
    downloads = shlex.join(str(folder / f"AAPL_{day}.csv") for day in ("2018-04-28", "2024-03-09"))
    ok(f"load bars {downloads} {terms} --calendar XNYS")
    ok(f"load actions {shlex.quote(str(folder / 'AAPL_actions_2024-03-09.csv'))} {terms}")
    assert rows("bars AAPL --as-of 2020-08-28 --last 1", "close") == pytest.approx([499.23])
    assert "AAPL_2024-03-09.csv, line 5199\n  > 2020-08-28,126.012497," in ok("trace AAPL 2020-08-28")


def test_a_dead_end_is_explained_with_options_as_they_are_typed(local):
    assert "No bar is that recent" in run("bars AAPL --last 2").err
    assert run("bars AAPL --last 2 --as-of 2020-08-31").err == ""
    assert refused("bars AAPL --as-of 28/08/2020").startswith("Error: --as-of '28/08/2020' is not a date")
    assert "--history and --trace ask different" in refused("rates --history --trace")
    ok("load bars first.csv --source broker --basis raw")
    assert "Choose one with --source 'broker'" in refused("bars AAPL")
    assert "'a source=1.csv'" in refused("load bars 'a source=1.csv' --source s")  # a user's own words stay
    assert "--column 'symbol' is not understood" in refused("load bars first.csv --source s --column symbol")


def test_commands_take_the_arguments_that_python_takes(monkeypatch):
    monkeypatch.setenv("PIT_URL", "market.db")
    ok("init")
    ok(
        "load futures - --symbol ESZ2015 --source cme",
        "date,close,settle,volume\n2015-12-10,2050,2051,9\n2015-12-11,2010,2011,5\n",
    )
    ok(
        "load futures - --symbol ESH2016 --source cme",
        "date,close,settle,volume\n2015-12-10,2041,2042,6\n2015-12-11,2001,2002,6\n",
    )
    ok("load rolls - --root ES --source desk", "date,contract\n2015-09-14,ESZ2015\n2015-12-14,ESH2016\n")
    assert rows("observations --panel settlement", "ESZ2015", "ESH2016") == [(2051, 2042), (2011, 2002)]
    assert rows("continuous ES --pairs --field volume", "front_volume") == [9, 5]
    assert rows("rolls ES --start 2015-10-01", "contract") == ["ESH2016"]
    ok("load bars - --symbol MSFT --source yahoo --refused 'HTTP 429'", "Too many requests")
    assert rows("deliveries", "outcome", "reason")[-1] == ("refused", "HTTP 429")
