import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from cli_running import PIT, ok, refused, rows


def test_sql_answers_as_of_a_time(local):
    closes = "sql 'select close from bars_as_traded where symbol = $s and time = $d' --parameter s=MSFT"
    assert rows(f"{closes} --parameter d=2020-08-28 --as-of 2020-08-28", "close") == [2280]
    assert rows(f"{closes} --parameter d=2020-08-28", "close") == [228]
    assert "1 row as of 2020-08-28@4-" in ok("sql - --as-of 2020-08-28", "select count(*)\nfrom bars;\n")
    every = "sql \"select close from bars where symbol = 'MSFT' and time = '2020-08-28' order by known_at\" --revisions"
    assert (rows(every, "close"), rows(f"{every} --commit 1", "close")) == ([2280, 228], [2280])
    assert "--commit" in refused(f"{every} --as-of 2020-08-28")
    assert "nothing else" in refused("sql \"from read_blob('first.csv')\"")


def test_every_format_takes_whatever_sql_makes(local):
    statement = """sql "select date '2020-08-28' as d, timestamp '2020-08-28 09:30' as clock,
        timestamptz '2020-08-28 09:30-04' as utc, 1.10 as n, [1, 2] as l, {'a': 'x'} as s, '=1'::enum('=1') as e" """
    expected = {"d": "2020-08-28", "clock": "2020-08-28T09:30:00", "utc": "2020-08-28T13:30:00Z", "n": 1.1}
    assert json.loads(ok(f"{statement} --format json")) == [expected | {"l": [1, 2], "s": {"a": "x"}, "e": "=1"}]
    assert ok(f"{statement} --format csv").endswith(""",1.1,"[1, 2]","{""a"": ""x""}",'=1\n""")
    assert "[1, 2]" in ok(statement)
    span = "sql \"select interval 2 day as span, time '09:30' as at\""
    assert "09:30:00" in ok(f"{span} --format csv")
    ok(f"{span} --output span.parquet")
    assert "Parquet cannot hold" in refused('sql "select union_value(n := 2) as u" --output union.parquet')


def test_export(local):
    assert ok("export out --as-of 2020-08-28 --table bars").startswith(
        "Wrote 6 rows in 1 file to out, as of 2020-08-28@"
    )
    assert pq.read_table("out/bars")["close"].to_pylist()[2:5] == [499.23, 220, 2280]
    assert "in use" in refused("export out")


@pytest.mark.parametrize(
    ("shell", "typed", "offered"),
    [("bash", "pit load ba", "bars"), ("zsh", "pit sql --rev", "--revisions"), ("fish", "pit --version exp", "export")],
)
def test_a_shell_completes_without_waiting_for_pandas(shell, typed, offered):
    asking = {"_PIT_COMPLETE": f"complete_{shell}", "COMP_WORDS": typed, "COMP_CWORD": "2"}
    asking |= {"_TYPER_COMPLETE_ARGS": typed, "_TYPER_COMPLETE_FISH_ACTION": "get-args"}
    command = [sys.executable, "-X", "importtime", *PIT[1:]]
    ran = subprocess.run(command, env=os.environ | asking, capture_output=True, text=True, check=True)
    assert offered in ran.stdout
    assert "Usage" not in ran.stdout
    assert "pandas" not in ran.stderr
    assert not list(Path().iterdir())
