"""Running `pit` as a user would, and a small store to run it on."""

import io
import json
import os
import pty
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

from pit.cli import main

PIT = [sys.executable, "-m", "pit"]

# AAPL pays 2 and then splits 4 for 1, after which the vendor restates it. MSFT has one close corrected; OLD leaves.
FILES = {
    "first.csv": "symbol,time,close,volume\nAAPL,2020-08-26,500,100\nAAPL,2020-08-27,500,100\n"
    "AAPL,2020-08-28,499.23,200\nMSFT,2020-08-27,220,10\nMSFT,2020-08-28,2280,20\nOLD,2020-08-27,7,1\n",
    "second.csv": "symbol,time,close,volume\nAAPL,2020-08-28,124.8075,800\nAAPL,2020-08-31,129,900\n"
    "MSFT,2020-08-28,228,20\nMSFT,2020-08-31,225.123456789012,\n",
    "actions.csv": "symbol,ex_date,type,value\nAAPL,2020-08-27,dividend,2\nAAPL,2020-08-31,split,4\n",
    "ranges.csv": "symbol,start,end\nAAPL,2020-01-02,\nMSFT,2020-01-02,\nOLD,2020-01-02,2020-08-28\n",
}
LOADS = [
    "load bars first.csv --source yahoo --basis split --known-at 2020-08-28 --calendar XNYS",
    "load bars second.csv --source yahoo --basis split --known-at 2020-08-31 --calendar XNYS",
    "load actions actions.csv --source yahoo --basis raw --known-at 2020-08-26 --symbol MSFT --symbol OLD",
    "load members ranges.csv --universe sp500 --source wiki --known-at 2020-08-31",
]


class Ran(NamedTuple):
    code: int
    content: bytes
    err: str

    @property
    def out(self) -> str:
        return self.content.decode()


def run(line: str, stdin: str = "") -> Ran:
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()))):
        code = main(shlex.split(line))
    return Ran(code, out.buffer.getvalue(), err.getvalue())


def ok(line: str, stdin: str = "") -> str:
    ran = run(line, stdin)
    assert ran.code == 0, ran.err
    return ran.out


def refused(line: str, stdin: str = "") -> str:
    """The one line of an error."""
    ran = run(line, stdin)
    assert (ran.code, ran.out, ran.err.count("\n")) == (1, "", 1), ran
    return ran.err


def rows(line: str, *names: str) -> list[Any]:
    """The named columns of a command's result: plain values for one name, and tuples for several."""
    found = [tuple(row[name] for name in names) for row in json.loads(ok(f"{line} --format json"))]
    return found if len(names) > 1 else [value for (value,) in found]


def fill_store() -> None:
    for name, text in FILES.items():
        Path(name).write_text(text)
    for line in LOADS:
        ok(line)


def on_terminal(line: str, width: int = 80) -> str:
    """What a separate process sends to a terminal, on both its streams."""
    screen, device = pty.openpty()
    environment = os.environ | {"COLUMNS": str(width), "TERM": "xterm"}
    shown = b""
    with subprocess.Popen([*PIT, *shlex.split(line)], stdout=device, stderr=device, env=environment):
        os.close(device)
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(screen, 1 << 16):
                shown += chunk
    os.close(screen)
    return shown.decode().replace("\r\n", "\n")
