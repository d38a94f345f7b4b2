"""A file that is read in pieces gives what it would give whole. Here, a few hundred bytes count as large."""

import numpy as np
import pandas as pd
import pytest
from pit.loaders import inputs, pieces

import pit
from pit.load import bars

LOAD = {"source": "v", "basis": "raw", "known_at": "2024-06-01"}
DAYS = pd.date_range("2024-01-01", periods=60)


@pytest.fixture(autouse=True)
def _small_limits(monkeypatch):
    monkeypatch.setattr(inputs, "LARGE_FILE", 300)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 300)
    monkeypatch.setattr(bars, "_ROWS_SORTED", 50)


@pytest.fixture
def frame():
    rows = pd.DataFrame({"time": DAYS.repeat(3), "symbol": ["C", "A", "B"] * 60, "close": np.arange(180) + 0.5})
    return rows.assign(trades=np.where(rows.index > 100, 7, np.nan), note="two\nlines")


@pytest.mark.parametrize(("suffix", "line"), [("csv", 2 + 2 * 178), ("parquet", 179)])
@pytest.mark.parametrize("by", ["time", "symbol"])
def test_every_row_keeps_its_value_and_its_line(store, tmp_path, frame, suffix, line, by):
    path = tmp_path / f"big.{suffix}"
    getattr(frame.sort_values(by, kind="stable"), f"to_{suffix}")(path, index=False)
    assert store.load.bars(path, **LOAD).new == 180
    assert store.load.bars(path, **LOAD).skipped == 1
    read = store.as_of().bars(["A", "B", "C"]).adjusted("none").to_pandas()
    expected = frame.sort_values(["symbol", "time"])
    np.testing.assert_array_equal(read[["close", "trades"]], expected[["close", "trades"]])
    assert store.audit.delivery(1).content == path.read_bytes()
    assert by == "symbol" or store.audit.trace("A", DAYS[-1]).revisions["line"].tolist() == [line]


def test_the_last_of_two_distant_rows_wins(store, tmp_path, frame):
    pd.concat([frame, frame.head(1).assign(close=9.0)]).to_csv(tmp_path / "big.csv", index=False)
    store.load.bars(tmp_path / "big.csv", **LOAD)
    assert store.as_of().bars("C").adjusted("none").panel()["C"].tolist()[:2] == [9, 3.5]


def test_a_fault_near_the_end_names_its_line_and_stores_nothing(store, tmp_path):
    lines = ["time,close", *(f"{day:%Y-%m-%d},1" for day in DAYS), "2024-05-01,ten"]
    (tmp_path / "A.csv").write_text("\n".join(lines) + "\n")
    with pytest.raises(pit.InputError, match=r"A\.csv, line 62: close 'ten'"):
        store.load.bars(tmp_path / "A.csv", **LOAD)
    assert store.head == 0


def test_other_kinds_are_read_whole(store, tmp_path):
    (tmp_path / "list.csv").write_text("symbol\n" + "".join(f"S{number}\n" for number in range(150)))
    assert store.load.members(tmp_path / "list.csv", universe="u", source="v").new == 150
