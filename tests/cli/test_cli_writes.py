import re
from pathlib import Path

import pytest
from cli_running import FILES, LOADS, ok, refused, rows, run

ONE_BAR = "time,close\n2020-08-28,10\n"
LOAD = "load bars - --symbol X --source s --basis raw"


def test_receipts_say_what_happened(empty):
    Path("first.csv").write_text(FILES["first.csv"])
    assert ok(f"{LOADS[0]} --dry-run") == "Dry run: nothing was stored. 6 rows: 6 new, 0 revised, 0 unchanged.\n"
    assert ok(f"{LOADS[0]} --note nightly") == "Commit 1, delivery 1. 6 rows: 6 new, 0 revised, 0 unchanged.\n"
    assert ok(LOADS[0]).startswith("Already loaded in commit 1")
    assert rows(LOADS[0], "commit", "new", "skipped") == [(1, 0, 1)]
    assert rows("log", "note")[1:] == ["nightly"]


def test_reading_options(empty):
    how = "--interval 1h --column close=Letzter --column time=Zeit --decimal , --date-format '%d.%m.%Y %H:%M'"
    ok(f"{LOAD} {how} --zone Europe/Berlin", "Zeit;Letzter\n03.02.2020 10:00;1.234,5\n")
    assert rows("bars X --interval 1h", "time", "close") == [("2020-02-03T09:00:00Z", 1234.5)]


def test_a_complete_delivery_withdraws_what_it_lacks(empty):
    ok(f"{LOAD} --known-at 2020-09-01", "time,close\n2020-08-26,1\n2020-08-27,2\n2020-08-28,3\n")
    ok(f"{LOAD} --complete", "time,close\n2020-08-26,1\n2020-08-28,3\n")
    assert rows("bars X", "close") == [1, 3]


def test_none_refused_and_never_asked_differ(empty):
    ok("load bars - --source s --basis raw", "symbol,time,close\nA,2020-08-28,1\nB,2020-08-28,1\nC,2020-08-28,1\n")
    ok("load actions --symbol B --source s")
    ok("load actions --symbol C --source s --refused 'not in your plan'")
    assert rows("actions A B C --coverage", "actions") == ["never asked", "none", "refused"]


def test_a_refused_list_can_be_accepted(empty):
    load = "load members - --universe u --source s --effective"
    ok(f"{load} 2020-01-02", "symbol\nA\n")
    assert "--accept" in refused(f"{load} 2020-02-03", "symbol\n")
    assert rows("universe u", "symbol") == ["A"]
    ok(f"{load} 2020-02-03 --accept", "symbol\n")
    assert rows("universe u", "symbol") == []


@pytest.mark.parametrize(
    ("more", "text", "cause"),
    [
        ("", "time,close\n2020-08-28,ten\n", "line 2"),
        ("--column close", ONE_BAR, "close=Last"),
        ("--known-at 2999-01-01", ONE_BAR, "future"),
        ("other.csv", ONE_BAR, "Load it alone"),
        ("--format parquet", ONE_BAR, "--format"),
    ],
)
def test_bad_input_stores_nothing(local, more, text, cause):
    assert cause in refused(f"{LOAD} {more}", text)
    assert len(rows("log", "commit")) == 5


def test_void_restore_and_tag(filled):
    assert ok("tag before") == "The tag before names commit 4.\n"
    assert ok("void 2 --reason 'wrong file'") == "Delivery 2 is void, as of commit 6.\n"
    assert rows("deliveries", "outcome", "reason")[1] == ("void", "wrong file")
    assert rows("bars MSFT", "close") == [220, 2280]
    assert rows("bars MSFT --commit before", "close")[1] == 228
    ok("restore 2")
    assert rows("bars MSFT", "close")[1] == 228


def quoted_command(message: str) -> str:
    return re.search(r"`pit ([^`]+)`", message)[1]


def test_the_commands_that_errors_quote_settle_them(url, monkeypatch):
    monkeypatch.setenv("PIT_URL", url)
    ok(quoted_command(refused("catalog")))
    ok("load bars - --symbol X --source a --known-at 2020-09-01", ONE_BAR)
    Path("FILE").write_text("ex_date,type,value\n2020-08-31,split,2\n")
    ok(quoted_command(refused("bars X --adjusted none")))
    ok(quoted_command(refused("bars X")))
    assert rows("bars X", "close") == [5]
    ok("load bars - --symbol X --source b --basis raw", ONE_BAR.replace("10", "12"))
    ok(quoted_command(refused("bars X")))
    assert rows("bars X", "close") == [5]
    assert rows("bars X --source b", "close") == [6]


def test_a_batch_is_one_commit_and_its_key_works_once(empty):
    for name, text in FILES.items():
        Path(name).write_text(text)
    script = "\n".join(["# nightly", *LOADS, "", "pit void 2 \\", "  --reason run#2  # it's wrong", "tag night"])
    Path("nightly.txt").write_text(script)
    assert ok("batch nightly.txt --key k --note n --author me").endswith("The batch is commit 1.\n")
    Path("first.csv").unlink()
    assert ok("batch - --key k", script) == "Commit 1 has the key k already: nothing was stored.\n"
    assert rows("log", "key", "note", "author", "tags")[1:] == [("k", "n", "me", "night")]
    assert rows("deliveries", "commit", "reason") == [(1, None), (1, "run#2"), (1, None), (1, None)]


@pytest.mark.parametrize(
    "line", ["void 9 --reason x", "void 1", "void --help", "bars AAPL", "void 1 --reason 'x", "tag t --store other.db"]
)
def test_a_bad_line_undoes_the_whole_batch(local, line):
    assert "line 2: " in refused("batch -", f"void 2 --reason x\n{line}\n")
    assert len(rows("log", "commit")) == 5


def test_the_store_may_be_named_anywhere_and_beats_the_environment(local):
    ok("init other.db")
    for line in ("--store other.db log", "log --store other.db", "--store none.db log --store other.db"):
        assert rows(line, "commit") == [0]
    ok("load --store other.db actions --symbol B --source s")
    assert rows("log --store other.db", "commit") == [0, 1]
    ok("init")
    assert len(rows("log", "commit")) == 5


@pytest.mark.parametrize("line", ["log", "tag t", "index build"])
def test_only_init_creates_a_store(line):
    assert "PIT_URL" in refused(line)
    assert "`pit init`" in refused(f"{line} --store typo.db")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "line",
    [
        "log --store 'postgresql://me:hunter2@/db?host={folder}'",
        "log --store 'host={folder} password=hunter2'",
        "log 'postgresql://me:a hunter2@/db?host={folder}'",
        "'postgresql://me:hunter2@/db?host={folder}' log",
    ],
)
def test_no_password_is_printed(tmp_path, line):
    ran = run(line.format(folder=tmp_path))
    assert ran.code in (1, 2)
    assert ran.err.startswith("Error: ")
    assert "hunter2" not in ran.out + ran.err
