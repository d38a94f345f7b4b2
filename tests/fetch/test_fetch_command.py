import json
import re
import shlex
from pathlib import Path

import pytest
from local_vendors import Share

from pit.cli import fetch, main

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.fixture
def pit(store, url, monkeypatch, capsys):
    def run(line):
        code = main(shlex.split(line))
        return code, *capsys.readouterr()

    monkeypatch.setenv("PIT_URL", url)
    return run


@pytest.fixture
def everything(server, shares, binance, fred, ig):
    shares |= {name: Share() for name in ("AAPL", "MSFT", "BRK-B")}
    binance.listed["ETHUSDT"] = "2025-03-01"
    server.play("/constituents.csv", b"Symbol\nAAPL\nBRK.B\n")


def test_the_summary_and_the_exit_status_say_what_failed(pit, shares):
    assert pit("fetch yahoo A --start 2025-03-10") == (0, "1 stored. Rows: 5 new, 0 revised.\n", "")
    code, out, err = pit("fetch yahoo A NOPE GONE")
    assert (code, out) == (1, "2 refused, 1 unchanged. Rows: 0 new, 0 revised.\n")
    assert err == "Error: yahoo bars of NOPE, GONE refused: HTTP 404: No data found, symbol may be delisted.\n"
    code, out, _ = pit("fetch yahoo A NOPE --format json")
    assert (code, [(row["name"], row["status"]) for row in json.loads(out)]) == (
        1,
        [("A", "unchanged"), ("NOPE", "refused")],
    )


def test_the_address_is_an_option_too(pit, server, elsewhere, fred):
    elsewhere.routes, server.routes = server.routes, {}
    assert pit(f"fetch fred GDP --url {elsewhere.url}")[0] == 0
    assert (len(server.asked), len(elsewhere.asked)) == (0, 1)


def test_each_commands_examples_run(pit, server, everything):
    names = ("universe", "yahoo", "fred", "binance", "ig", "subscribe", "unsubscribe", "subscriptions", "all")
    for name in names:
        for example in re.findall(r"^ *pit (fetch .*)", getattr(fetch, name).__doc__, re.MULTILINE):
            code, _, err = pit(example.replace("https://example.com", server.url))
            assert (example, code, err) == (example, 0, "")
    assert [row["name"] for row in json.loads(pit("fetch subscriptions --format json")[1])] == ["GDP", "sp500", "sp500"]


@pytest.mark.parametrize("page", ["fetching", *(f"vendors/{name}" for name in ("yahoo", "fred", "binance", "ig"))])
def test_the_manuals_examples_run(pit, server, everything, page):
    text = (DOCS / f"{page}.md").read_text().replace("https://example.com", server.url)
    lines = re.findall(r"^pit (.*?)(?: +#.*)?$", text, re.MULTILINE)
    assert [(line, pit(line)[0]) for line in lines] == [(line, 0) for line in lines] != []
    for example in re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        exec(example, {})
