"""The examples run, and show what they say."""

import importlib
from pathlib import Path

import pytest

pytestmark = pytest.mark.filterwarnings("error::pit.PitWarning")


def test_the_examples_run_one_after_another(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parent.parent / "examples")
    momentum, audit, nightly = map(importlib.import_module, ("momentum", "audit", "nightly"))
    honest, *flattered = momentum.main(tmp_path).iloc[-1]
    assert min(flattered) > 1.3 * honest
    assert (tmp_path / "momentum.png").read_bytes().startswith(b"\x89PNG")
    audit.main(tmp_path)
    nightly.main(tmp_path)
    printed = capsys.readouterr().out
    for words in ("delivery 4 (vendor) was loaded", "evidence.zip is sound", "Delivery 4 changed 29", "2 clean"):
        assert words in printed
