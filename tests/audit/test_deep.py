"""`verify(deep=True)` reads the vendor's bytes again."""

import gzip
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from builders import D1, D2, D3, csv, load_actions, load_closes
from forging import drop_triggers, rewrite_chain, run
from histories import random_history
from pit.loaders import inputs
from sqlalchemy import select

import pit
from pit.ledger import schema


def deep(url):
    with pit.connect(url) as store:
        return [problem for problem in store.audit.verify(deep=True).problems if "triggers" not in problem]


def swap_bytes(store, url, delivery, content):
    """The store keeps its rows, and is made to say that they came from other bytes. Every hash then holds."""
    with store.batch():
        store.load.bars(content, source="spare", symbol="SPARE", refused="only kept")
    kept = store._database.fetch(select(schema.delivery).order_by(schema.delivery.c.id.desc()))[0]
    drop_triggers(url)
    changed = {name: getattr(kept, name) for name in ("parts", "size", "content_hash")}
    run(url, schema.delivery.update().where(schema.delivery.c.id == delivery).values(changed))
    rewrite_chain(url)


def test_an_untouched_store_passes(filled, url):
    random_history(filled, 1)
    assert deep(url) == []


def test_each_way_of_giving_data_is_read_again_as_it_was(store, url, tmp_path):
    terms = {"source": "v", "symbol": "A", "basis": "raw"}
    german = b"Tag;Kurs\n03.06.2024;1.000,5\n"
    store.load.bars(german, columns={"time": "Tag", "close": "Kurs"}, decimal=",", date_format="%d.%m.%Y", **terms)
    store.load.bars(csv("time,close", f"{D1} 10:00,1"), interval="1h", zone="Asia/Tokyo", **terms)
    store.load.bars(
        pd.DataFrame({"close": [np.float32(1.1), -0.0, np.nan], "x": 1}, pd.to_datetime([D1, D2, D3])), **terms
    )
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(csv("time,close,dividend", f"{D1},5,0", f"{D2},6,0.5")))
    store.load.bars(tmp_path / "a.csv.gz", **terms)
    (tmp_path / "large.csv").write_bytes(csv("time,close,known_at,withdrawn", f"{D1},7,{D2},", f"{D2},,{D3},true"))
    with patch.object(inputs, "LARGE_FILE", 10), patch("pit.load.rereading.LARGE_FILE", 10):
        store.load.bars(tmp_path / "large.csv", **terms)
        store.load.contracts(csv("symbol,expiry", f"ESM4,{D1}"), source="v", root="ES", approximate=True)
        assert deep(url) == []


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
@pytest.mark.filterwarnings("ignore::pit.PitWarning")
def test_real_files_of_every_kind_pass(store, url, data):
    load = store.load
    load.bars(data / "bars/vintages/AAPL_2024-03-09.csv", source="yahoo", known_at="filename")
    load.bars(sorted(data.glob("yahoo/AAPL_*")), source="yahoo")
    load.bars(data / "as_traded/QUANDL_ARCHIVE.zip", source="quandl")
    load.bars(data / "binance/BTCUSDT-1h-2021-10.csv", source="binance")
    load.actions(data / "as_traded/lean/factor_files/aapl.csv", source="lean")
    load.members(sorted(data.glob("members/sp500_lists/*"))[-2:], universe="lists", source="wiki")
    load.members(data / "members/sp500_ticker_start_end_2025-07-12.csv", universe="ranges", source="wiki")
    load.instruments(data / "binance/exchangeInfo_2018.json", source="binance")
    load.rates(data / "rates/GDP_all_releases_pulled_2025-01-20.json", source="alfred")
    load.rates(data / "rates/EFFR.xlsx", source="fed")
    load.futures(data / "futures/VX/VXF2015.csv", source="cboe")
    load.terms(data / "ig/markets_epic.json", source="ig")
    assert deep(url) == []


OTHER_BYTES = {
    "a price": ("bars", f"time,close\n{D1},10\n{D2},11\n", ",11", ",12", "line 3"),
    "a date": ("bars", f"time,close\n{D1},10\n{D2},11\n", D2, D3, "line 3"),
    "a field": ("bars", f"time,close,high\n{D1},10,11\n", "high", "open", "line 2"),
    "a row": ("bars", f"time,close\n{D1},10\n{D2},11\n", f"{D2},11\n", "", "1 rows in its bytes, and 2"),
    "nonsense": ("bars", f"time,close\n{D1},10\n", D1, "soon", "can no longer be read"),
    "a dividend": ("actions", f"ex_date,type,value\n{D1},dividend,1\n", "nd,1", "nd,2", "line 2"),
    "a known time": ("rates", f"date,value,known_at\n{D1},1,{D2}\n", D2, D3, "line 2"),
    "a member": ("members", "symbol\nA\nB\n", "B", "C", "line 3"),
    "a range's end": ("members", f"symbol,start,end\nA,{D1},{D2}\n", D2, "", "line 2"),
}


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
@pytest.mark.parametrize("name", OTHER_BYTES)
def test_rows_that_the_bytes_do_not_give_are_found_under_a_rewritten_chain(store, url, name):
    kind, text, old, new, expected = OTHER_BYTES[name]
    subject = {"rates": {"series": "R"}, "members": {"universe": "u"}}.get(kind, {"symbol": "A", "basis": "raw"})
    getattr(store.load, kind)(text.encode(), source="v", **subject)
    swap_bytes(store, url, 1, text.replace(old, new).encode())
    with pit.connect(url) as forged:
        assert forged.audit.verify().commit_at_fault is None
        assert forged.audit.verify(deep=True).commit_at_fault == 1
    (problem,) = deep(url)
    assert problem.startswith("Delivery 1 (v), of commit 1,")
    assert expected in problem


def test_a_repeat_is_checked_and_so_are_only_later_deliveries_if_incremental(store, url):
    load_closes(store, {D1: 10})
    load_closes(store, {D1: 10, D2: 11})
    swap_bytes(store, url, 2, csv("time,close", f"{D1},9", f"{D2},11"))
    with pit.connect(url) as forged:
        faults = [forged.audit.verify(forged.audit.digest(at), incremental=True, deep=True) for at in (1, 2)]
    assert [each.commit_at_fault for each in faults] == [2, None]


def test_an_index_that_was_forged_with_its_checksum_is_found(store):
    load_closes(store, {D1: 10})
    with patch("pit.bars.build.timeline.revisions", lambda rows, _: rows | {".close": rows[".close"] + 1}):
        store.index.build()
    assert store.audit.verify().ok
    found = store.audit.verify(deep=True)
    assert (found.ok, found.ledger_ok) == (False, True)
    assert store.as_of().bars("A").adjusted("none").to_pandas()["close"].tolist() == [10]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
@pytest.mark.parametrize("change", ["reading = NULL", "spans = (SELECT spans FROM delivery WHERE id = 2)"])
def test_a_delivery_cannot_be_hidden_from_it_or_from_reads(store, url, change):
    load_closes(store, {D1: 10})
    load_closes(store, {D1: 10}, "B")
    drop_triggers(url)
    run(url, f"UPDATE delivery SET {change} WHERE id = 1")
    rewrite_chain(url)
    assert deep(url)[0].startswith("Delivery 1 ")


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            "INSERT INTO block SELECT 2, 2, 2, source, interval, rows, size, hash, first_symbol, last_symbol, "
            "first_time, last_time, first_known, last_known FROM block",
            "has bars that delivery 2 did not bring",
        ),
        (
            "UPDATE delivery SET assertions = (SELECT assertions FROM delivery WHERE id = 3) WHERE id = 2",
            "no rows, but",
        ),
        ("UPDATE block SET hash = zeroblob(32)", "can no longer be read"),
        ("DELETE FROM action", "can no longer be read"),
    ],
)
def test_rows_that_are_slipped_in_or_taken_away_under_a_rewritten_chain_are_reported(store, url, change, expected):
    load_closes(store, {D1: 10})
    load_actions(store)
    load_actions(store, f"{D2},split,2", symbol="B")
    drop_triggers(url)
    run(url, change)
    rewrite_chain(url)
    assert expected in " ".join(deep(url))
