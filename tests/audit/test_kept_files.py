"""A delivery can be read whole, and its receipt says what it withdrew."""

from builders import D1, D2, D3, D4, csv, load_closes


def test_a_file_with_a_date_header_reads_back_by_line(store):
    store.load.bars(csv("Date,Close,Note", f"{D1},1.5,first"), symbol="A", source="v", basis="raw")
    assert store.audit.delivery(1).to_pandas().to_dict("index") == {2: {"Date": D1, "Close": 1.5, "Note": "first"}}


def test_a_complete_file_counts_each_bar_that_it_withdraws_once(store):
    load_closes(store, {D1: 1, D2: 2, D3: 3})
    assert load_closes(store, {D1: 1, D3: 3}, complete=True, dry_run=True).withdrawn == 1
    assert load_closes(store, {D1: 1, D3: 3}, complete=True).withdrawn == 1
    assert load_closes(store, {D1: 1, D4: 4}, complete=True).withdrawn == 1
