import re
from pathlib import Path

import pytest
from cli_running import ok, rows, run
from command_reference import MARK, PAGE, commands, current_page, examples

import pit

EXAMPLE_FILES = {
    "AAPL.csv": "time,close,volume\n2020-08-28,124.8075,800\n2020-08-31,129,900\n",
    "AAPL_actions.csv": "ex_date,type,value\n2020-08-31,split,4\n",
    "sp500.csv": "symbol\nAAPL\n",
    "listed.csv": "symbol,name\nAAPL,Apple\n",
    "nightly.txt": "tag nightly\n",
    "GDP.csv": "date,value,known_at\n2013-10-01,17102.5,2014-01-30\n",
    "ticks.csv": "time,bid,ask\n2014-05-05T00:00:23Z,1.3871,1.3872\n2014-05-05T00:01:18Z,1.3871,1.3873\n",
    "terms.csv": "epic,min_size\nKA.D.GSK.DAILY.IP,0.5\n",
    "ESZ2015.csv": "date,close,settle,volume\n2015-12-10,2050,2050,9\n2015-12-11,2010,2010,5\n",
    "ESH2016.csv": "date,close,settle,volume\n2015-12-11,2001,2001,6\n2015-12-14,2009,2009,9\n",
    "roots.csv": "root,tick_size\nES,0.25\n",
    "contracts.csv": "symbol,last_trade\nESZ2015,2015-12-18\n",
    "rolls.csv": "date,contract\n2015-12-14,ESH2016\n",
    "closures.csv": "date,status\n2025-01-09,closed\n",
    "forecasts.csv": "symbol,value\nAAPL,0.01\n",
    "desk.toml": 'zone = "Europe/London"\nopen = "08:00"\nclose = "16:00"\n',
    "holdings.csv": "Ticker,Name,Exchange\nMRK,Merck & Co,NYSE\nMRK,Merck KGaA,Xetra\n",
    "others.csv": "symbol\nCOG\nBRK.B\nBRK-B\nDOW\nMRK\n",
}


@pytest.fixture(autouse=True)
def _example_files(tmp_path, monkeypatch):
    monkeypatch.setenv("PIT_URL", "market.db")
    for name, text in EXAMPLE_FILES.items():
        (tmp_path / name).write_text(text)


def test_the_reference_is_current():
    assert PAGE.read_text() == current_page(), "Run: python tests/cli/command_reference.py"


def _a_finding():
    """Of a series that has a new fault at each call."""
    bad = 500 + len(rows("log", "commit"))
    Path("faulty.csv").write_text(f"time,close\n2020-08-27,500\n2020-08-28,{bad / 100}\n2020-08-31,504\n")
    ok("load bars faulty.csv --symbol FAULTY --source other --basis raw")
    with pit.connect() as store:
        return store.quality.validate("FAULTY").findings.query("check == 'unit_jump'")["id"].item()


def test_each_commands_help_has_an_example_that_runs(local):
    ok("load members others.csv --universe others --source wiki --known-at 2015-01-02")
    ok("load bars AAPL.csv --symbol AAPL.CFD --source broker --basis split --known-at 2020-08-31")
    digest = ok("digest").strip()
    # Loads come first, so that there is something to read. `fetch` and `roles` are tested on their own servers.
    for name, command in sorted(commands(), key=lambda each: not each[0].startswith("pit load")):
        assert examples(command)
        for example in examples(command):
            assert example.startswith(name)
            assert example in ok(f"{name.removeprefix('pit ')} --help")
            line = example.removeprefix("pit ").replace("$(cat digest.txt)", digest).partition(" > ")[0]
            if name.startswith("pit identity"):
                line = re.sub(r" 1[23]\b", f" {rows('deliveries', 'delivery')[-1]}", line)
            if "0123456789ab" in line:
                line = line.replace("0123456789ab", _a_finding())
            if name == "pit validate":
                assert run(line).code in (0, 4)  # a bar of the example store lacks its volume
            elif name in ("pit zipline", "pit load arcticdb", "pit load csvdir"):
                continue  # tests/bridges runs these
            elif not name.startswith(("pit demo", "pit serve", "pit fetch", "pit live capture", "pit roles")):
                ok(line)
    assert rows("instrument AAPL", "name") == ["Apple"]


def test_the_manuals_first_session_runs():
    session = re.search(r"```sh\n(.*?)```", PAGE.read_text().partition(MARK)[0], re.DOTALL)[1]
    for line in re.findall(r"^pit (.*)", session, re.MULTILINE):
        ok(line)
    assert Path("market.db").exists()
    assert rows("bars AAPL --as-of 2020-08-28 --last 1", "close") == [499.23]
