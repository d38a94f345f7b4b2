"""The examples in the commands' help, and zipline's own commands on the result."""

import inspect
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import pit
from pit.cli import bridges, main

ALGORITHM = """
from zipline.api import record
from pit.bridges import zipline

def initialize(context):
    context.bundle = zipline.find("sp500")

def handle_data(context, data):
    record(price=data.current(context.bundle.members()[0], "price"))
"""
EXTENSION = """
import pit
from pit.bridges import zipline

zipline.register("mine", lambda: pit.connect().as_of("2020-08-28"), universe="sp500")
"""


@pytest.fixture(autouse=True)
def _a_store_and_a_csvdir(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIT_URL", "market.db")
    pit.connect(create=True).close()
    Path("csvdir/daily").mkdir(parents=True)
    rows = "2020-08-27,1,1,1,500,1,0,1\n2020-08-28,1,1,1,499.23,1,0,1\n2020-08-31,1,1,1,129,1,0,4\n"
    Path("csvdir/daily/AAPL.csv").write_text(f"date,open,high,low,close,volume,dividend,split\n{rows}")


def run_example(command):
    return main(shlex.split(inspect.getdoc(command).splitlines()[-1])[1:])


def test_a_csvdir_is_loaded_once(capsys):
    assert (run_example(bridges.csvdir), run_example(bridges.csvdir)) == (0, 0)
    first, second = capsys.readouterr().out.splitlines()
    assert ("3 new" in first, second.startswith("Already loaded in commit 1")) == (True, True)


def test_a_library_is_loaded_without_its_address(needs_arcticdb, capsys):
    import arcticdb

    frame = pd.DataFrame({"close": [1.0]}, pd.to_datetime(["2024-01-02"]))
    arcticdb.Arctic("lmdb://arctic").create_library("prices").write("A", frame)
    assert run_example(bridges.arcticdb) == 0
    assert "1 new" in capsys.readouterr().out
    assert pit.connect().deliveries()["file"].tolist() == ["arcticdb:prices/A"]
    assert b"lmdb" not in Path("market.db").read_bytes()


def test_zipline_runs_on_a_bundle_from_one_command_and_ingests_from_an_extension(needs_zipline):
    from pit.bridges import zipline

    run_example(bridges.csvdir)
    pit.connect().load.members(["AAPL"], universe="sp500", source="wiki", known_at="2020-01-02")
    extension = Path("zipline_root/extension.py")
    extension.parent.mkdir()
    extension.write_text(EXTENSION)
    assert (run_example(bridges.zipline), run_example(bridges.zipline)) == (0, 0)
    assert extension.read_text().count('register("sp500")') == 1

    Path("algorithm.py").write_text(ALGORITHM)
    lines = ["ingest -b mine", "run -b sp500 -f algorithm.py -s 2020-08-27 -e 2020-08-31 --no-benchmark -o result.pkl"]
    # One new process for both, since zipline is slow to import.
    script = f"from zipline.__main__ import main\nfor line in {lines}: main(line.split(), standalone_mode=False)"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert pd.read_pickle("result.pkl")["price"].tolist() == pytest.approx([500, 499.23, 129])
    assert zipline.find("mine").ref == pit.connect().as_of("2020-08-28").ref


@pytest.mark.parametrize("command", [bridges.zipline, bridges.arcticdb], ids=lambda command: command.__name__)
def test_a_missing_library_gives_the_install_command(command, monkeypatch, capsys):
    for name in [name for name in sys.modules if name.startswith(("pit.bridges.zipline", "zipline."))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, command.__name__, None)
    assert run_example(command) == 1
    assert f"pip install '{command.__name__}" in capsys.readouterr().err
