"""From a bar back to the lines that delivered it."""

import gzip

import pandas as pd
import pytest
from blake3 import blake3
from builders import D1, D2, D3, D4, D5, csv, days, load_actions, load_closes

import pit


def statuses(store, day=D1, **options):
    return store.audit.trace("A", day, **options).deliveries["status"].tolist()


@pytest.mark.filterwarnings("ignore:No bar had closed")
def test_every_delivered_row_is_accounted_for(store):
    load_closes(store, {D1: 9}, known_at=f"{D1}T15:00Z", calendar="XNYS")
    twice = csv("time,close", f"{D1},1", f"{D1},10")
    store.load.bars(twice, symbol="A", source="v", basis="raw", known_at=D1)
    load_closes(store, {D1: 10}, known_at=D2)
    load_closes(store, {D1: 11}, known_at=D3)
    store.void(load_closes(store, {D1: 99}, known_at=D4).delivery, reason="wrong")
    trace = store.audit.trace("A", D1)
    assert trace.deliveries[["status", "close", "delivery", "line"]].values.tolist() == [
        ["unfinished", 9, 1, 2],
        ["replaced", 1, 2, 2],
        ["superseded", 10, 2, 3],
        ["repeat", 10, 3, 2],
        ["served", 11, 4, 2],
        ["void", 99, 5, 2],
    ]
    assert trace.revisions["text"].tolist() == [f"{D1},10", f"{D1},11"]
    assert statuses(store, as_of=D2) == ["unfinished", "replaced", "served", "repeat"]
    assert statuses(store, commit=5)[-2:] == ["superseded", "served"]


def test_a_withdrawn_bar_traces_to_the_file_that_lacks_it(store):
    load_closes(store, {D1: 10, D2: 11, D3: 12})
    load_closes(store, {D1: 10, D3: 12}, known_at=D5, complete=True)
    assert statuses(store, D2) == ["superseded", "withdrawn"]
    assert statuses(store, D2, as_of=D4) == ["served"]


def test_a_trace_shows_the_later_actions_and_works_when_a_read_cannot(store):
    load_closes(store, {D2: 25, D3: 26}, basis=None)
    load_actions(store, f"{D2},dividend,1", f"{D3},split,4")
    trace = store.audit.trace("A", D2)
    assert days(trace.actions["ex_date"]) == [D3]
    assert trace.revisions["as_traded"].isna().all()
    store.declare(delivery=1, basis="split")
    assert store.audit.trace("A", D2).revisions["as_traded"].tolist() == [100]


def test_a_bar_that_the_view_cannot_see_has_no_trace(store):
    load_closes(store, {D1: 10, D3: 11})
    for day, as_of in ((D2, None), (D3, D2)):
        with pytest.raises(pit.NotFoundError, match=day):
            store.audit.trace("A", day, as_of=as_of)


def test_an_intraday_bar_is_traced_by_its_start_even_at_midnight(store):
    rows = csv("time,close", f"{D1}T00:00Z,10", f"{D1}T01:00Z,11")
    store.load.bars(rows, symbol="A", source="v", interval="1h", basis="raw", known_at=D1)
    found = [store.audit.trace("A", f"{D1}T{hour}:00Z").revisions["close"].item() for hour in ("00", "01")]
    assert found == [10, 11]


def test_a_file_is_kept_byte_for_byte(store, tmp_path):
    text = f"\ufefftime,close,remark\r\n\r\n{D1},10.50,é\r\n".encode()
    for number, (name, content) in enumerate({"A.csv": text, "B.csv.gz": gzip.compress(text)}.items(), 1):
        (tmp_path / name).write_bytes(content)
        store.load.bars(tmp_path / name, source="v", basis="raw", known_at=D1)
        kept, (row,) = store.audit.delivery(number), store.audit.trace(name[0], D1).revisions.itertuples()
        assert (kept.file, kept.content, kept.hash) == (name, content, blake3(content).hexdigest())
        assert (row.line, row.text, row.file_hash) == (3, f"{D1},10.50,é", kept.hash)


def test_a_frame_is_kept_whole_and_traced_by_row(store):
    frame = pd.DataFrame({"time": [D2, D1], "close": [11.0, 10.0], "remark": ["late", "early"]})
    store.load.bars(frame, symbol="A", source="v", basis="raw", known_at=D2)
    (row,) = store.audit.trace("A", D1).revisions.itertuples()
    assert (row.line, row.text) == (2, f"time={D1}, close=10.0, remark=early")
    assert store.audit.delivery(1).to_pandas().values.tolist() == frame.values.tolist()
