import re
from pathlib import Path

import pytest
from cli_running import ok, rows
from command_reference import MARK, PAGE, commands, current_page, examples

EXAMPLE_FILES = {
    "AAPL.csv": "time,close\n2020-08-28,124.8075\n2020-08-31,129\n",
    "AAPL_actions.csv": "ex_date,type,value\n2020-08-31,split,4\n",
    "sp500.csv": "symbol\nAAPL\n",
    "listed.csv": "symbol,name\nAAPL,Apple\n",
    "nightly.txt": "tag nightly\n",
}


@pytest.fixture(autouse=True)
def _example_files(tmp_path, monkeypatch):
    monkeypatch.setenv("PIT_URL", "market.db")
    for name, text in EXAMPLE_FILES.items():
        (tmp_path / name).write_text(text)


def test_the_reference_is_current():
    assert PAGE.read_text() == current_page(), "Run: python tests/cli/command_reference.py"


def test_each_commands_help_has_an_example_that_runs(local):
    digest = ok("digest").strip()
    for name, command in commands():
        assert examples(command)
        for example in examples(command):
            assert example.startswith(name)
            assert example in ok(f"{name.removeprefix('pit ')} --help")
            if name != "pit demo":
                ok(example.removeprefix("pit ").replace("$(cat digest.txt)", digest).partition(" > ")[0])
    assert rows("instrument AAPL", "name") == ["Apple"]


def test_the_manuals_first_session_runs():
    session = re.search(r"```sh\n(.*?)```", PAGE.read_text().partition(MARK)[0], re.DOTALL)[1]
    for line in re.findall(r"^pit (.*)", session, re.MULTILINE):
        ok(line)
    assert Path("market.db").exists()
    assert rows("bars AAPL --as-of 2020-08-28 --last 1", "close") == [499.23]
