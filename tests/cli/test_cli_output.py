import csv
import io
import json
import subprocess
import sys
from datetime import date
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from cli_running import PIT, ok, on_terminal, refused, rows, run

import pit
from pit import writers

MSFT = "bars MSFT --as-of 2020-08-31 --last 2"


def test_a_table_says_when_it_rounds(local):
    assert ok(MSFT).splitlines() == [
        "symbol  time            close  volume  assumed",
        "------  ----------  ---------  ------  -------",
        "MSFT    2020-08-28  228            20  no",
        "MSFT    2020-08-31  225.12346          no",
        f"2 rows as of {ok('ref --as-of 2020-08-31').strip()}",
        "Rounded to 8 digits; --format csv gives them all.",
    ]
    assert "Rounded" not in ok("bars OLD")


def test_programs_get_every_digit_plain_dates_and_nulls(local):
    assert ok(f"{MSFT} --format csv").splitlines()[::2] == [
        "symbol,time,close,volume,assumed",
        "MSFT,2020-08-31,225.123456789012,,false",
    ]
    last = {"symbol": "MSFT", "time": "2020-08-31", "close": 225.123456789012, "volume": None, "assumed": False}
    assert json.loads(ok(f"{MSFT} --format json"))[-1] == last
    assert ok(f"{MSFT} --output bars.parquet") == ""
    table = pq.read_table("bars.parquet")
    assert table.to_pylist()[-1] == last | {"time": date(2020, 8, 31)}
    assert table.schema.metadata[b"ref"].decode() == ok("ref --as-of 2020-08-31").strip()
    assert pq.read_table(io.BytesIO(run(f"{MSFT} --format parquet").content)) == table
    assert rows("deliveries", "known_at")[0] == "2020-08-28T23:59:59.999999Z"


def test_an_empty_result_keeps_its_columns(local):
    assert ok("bars MSFT --start 2021-01-01 --format csv") == "symbol,time,close,volume,assumed\n"
    assert rows("bars MSFT --start 2021-01-01", "close") == []


def test_a_narrow_terminal_or_a_pipe_loses_nothing(local, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    asked = "bars MSFT --as-of 2020-08-28"
    piped, shown = ok(asked), on_terminal(asked, width=30)
    assert "MSFT    2020-08-28   2280      20  no" in piped
    assert set(shown.split()) == set(piped.split())
    assert max(map(len, shown.splitlines()[:-1])) <= 30


def test_text_stays_text(local):
    name = "[bold]:smile:\x1b[31m.csv"
    Path(name).write_text("time,close,remark\n2020-08-28,-1,\x1b]0;title\x07\n")
    ok(f"load bars '{name}' --symbol X --source s --basis raw --note '=SUM(1,\"2\")'")
    for line in ("deliveries", "trace X 2020-08-28"):
        assert "[bold]:smile:\\x1b[31m.csv" in ok(line)
        assert "\x1b" not in ok(line)
    assert on_terminal("delivery 5").endswith("-1,\\x1b]0;title\\x07\n")
    assert "\x1b" not in run("log '\x1b[31m'").err
    assert list(csv.DictReader(io.StringIO(ok("log --format csv"))))[-1]["note"] == '\'=SUM(1,"2")'
    assert rows("log", "note")[-1] == '=SUM(1,"2")'
    assert "X,2020-08-28,-1," in ok("bars X --format csv")


def test_a_heading_is_no_formula_either(local):
    ok("load bars - --symbol @ES --source s --basis raw", "time,close\n2020-08-28,1\n")
    assert ok("bars @ES --panel close --format csv") == "time,'@ES\n2020-08-28,1\n"


def test_a_warning_is_one_plain_line(local):
    ok("load bars - --symbol X --source s --basis raw", "time,close\n2020-08-28,1\n")
    ran = run("bars X --format csv")
    assert (ran.code, ran.out) == (0, "symbol,time,close,assumed\nX,2020-08-28,1,false\n")
    assert ran.err.startswith("Warning: Corporate actions are not covered for X")
    assert ran.err.count("\n") == 1


@pytest.mark.parametrize(("failure", "code"), [(OSError(28, "No space left on device"), 1), (KeyboardInterrupt, 130)])
def test_a_failed_write_leaves_the_old_file(local, monkeypatch, failure, code):
    def fail_halfway(_):
        yield b"symbol,ti"
        raise failure

    monkeypatch.setattr(writers, "csv_chunks", fail_halfway)
    Path("out").mkdir()
    Path("out/bars.csv").write_text("old")
    assert run(f"{MSFT} --output out/bars.csv").code == code
    assert {file.name: file.read_text() for file in Path("out").iterdir()} == {"bars.csv": "old"}


def test_output_goes_only_where_it_can(local):
    assert "never replaces" in refused("log --output market.db")
    assert "Cannot write nowhere/log.csv" in refused("log --output nowhere/log.csv")
    assert "Give --output FILE" in on_terminal("log --format parquet")
    assert rows("log", "commit") == [0, 1, 2, 3, 4]


def test_a_long_result_streams_whole_and_a_closed_pipe_is_quiet(local):
    times = pd.date_range("2020-01-01", periods=40_000, freq="min", tz="UTC")
    bars = pd.concat(pd.DataFrame({"symbol": name, "time": times, "close": range(len(times))}) for name in "XY")
    with pit.connect() as store:
        store.load.bars(bars, source="s", interval="1m", basis="raw")
    asked = "bars X Y --adjusted none --format csv"
    assert pd.read_csv(io.StringIO(ok(asked)))["close"].tolist() == bars["close"].tolist()
    with subprocess.Popen([*PIT, *asked.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"symbol,time,close,assumed\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_progress_is_shown_only_on_a_terminal(local):
    load = "load bars first.csv second.csv --source s --dry-run"
    assert "100%" in on_terminal(load)
    assert run(load).err == ""


def test_help_imports_nothing_slow():
    slow = "{'numpy', 'pandas', 'pyarrow', 'rich', 'sqlalchemy'}"
    script = f"import sys, pit.cli; pit.cli.main(['--help']); print({slow} & set(sys.modules))"
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert shown.startswith("Usage: pit ")
    assert shown.endswith("\nset()\n")


def test_version_and_usage():
    assert ok("--version") == f"pit {version('pit-store')}\n"
    assert ok("") == ok("--help")
    assert "Give one of: info, build, clear." in run("index").err
    ran = run("load bars x.csv")
    assert ran.code == 2
    assert "--source" in ran.err
    assert ran.err.endswith("Try `pit load bars --help`.\n")
