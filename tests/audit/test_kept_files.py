"""A delivery can be read whole, and its receipt says what it withdrew."""

import gzip

import pandas as pd
import pytest
from builders import D1, D2, D3, D4, csv, load_closes

from pit.ledger import blobs


def test_a_file_with_a_date_header_reads_back_by_line(store):
    store.load.bars(csv("Date,Close,Note", f"{D1},1.5,first"), symbol="A", source="v", basis="raw")
    assert store.audit.delivery(1).to_pandas().to_dict("index") == {2: {"Date": D1, "Close": 1.5, "Note": "first"}}


def test_a_complete_file_counts_each_bar_that_it_withdraws_once(store):
    load_closes(store, {D1: 1, D2: 2, D3: 3})
    assert load_closes(store, {D1: 1, D3: 3}, complete=True, dry_run=True).withdrawn == 1
    assert load_closes(store, {D1: 1, D3: 3}, complete=True).withdrawn == 1
    assert load_closes(store, {D1: 1, D4: 4}, complete=True).withdrawn == 1


@pytest.mark.parametrize("form", ["frame", "csv", "gzip"])
def test_a_line_is_found_in_a_delivery_of_many_parts(store, monkeypatch, form):
    monkeypatch.setattr(blobs, "PART_SIZE", 100)
    frame = pd.DataFrame({"time": pd.date_range(D1, periods=90).astype(str), "close": range(90)})
    text = frame.to_csv(index=False).encode()
    store.load.bars(
        {"frame": frame, "csv": text, "gzip": gzip.compress(text)}[form], symbol="A", source="v", basis="raw"
    )
    expected = "time=2024-08-31, close=89" if form == "frame" else "2024-08-31,89"
    assert store.audit.trace("A", "2024-08-31").revisions["text"].tolist() == [expected]
    assert store.audit.delivery(1).to_pandas()["close"].tolist() == list(range(90))
