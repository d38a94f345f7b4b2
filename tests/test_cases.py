"""Faults that users of other market-data tools have reported, cut down to small inputs."""

import pandas as pd
import pytest
from builders import D1, D2, D3, D4, D5, LATER, closes, csv, days, load_actions, load_closes, load_members, members

import pit

pytestmark = pytest.mark.filterwarnings("ignore::pit.PitWarning")


def failures(store):
    return store.quality.validate().to_pandas().query("status == 'fail'")["check"].tolist()


def test_mixed_basis(store):
    load_closes(store, {D1: 2000}, basis="split")
    load_actions(store, f"{D2},split,10", known_at=D2)
    load_closes(store, {D2: 210}, basis="split")
    before = store.head
    restatement = load_closes(store, {D1: 200, D2: 210}, basis="split", known_at=D3)
    for commit in (before, store.head):
        assert closes(store.as_of(D1, commit=commit)) == [2000]
        assert closes(store.as_of(D2, commit=commit)) == closes(store.as_of(D3, commit=commit)) == [200, 210]
    correction = load_closes(store, {D1: 201}, basis="split", known_at=D4)
    assert (restatement.restated, restatement.corrected) == (1, 0)
    assert (correction.restated, correction.corrected) == (0, 1)


@pytest.mark.parametrize(("first", "as_traded"), [(25, 100), (6.25, 25)])
def test_a_split_is_undone_once_whatever_the_prices_look_like(store, first, as_traded):
    load_closes(store, {D1: first, D2: 25}, basis="split", known_at=D3)
    load_actions(store, f"{D2},split,4")
    assert closes(store.as_of(), mode="none") == [as_traded, 25]
    assert closes(store.as_of()) == [first, 25]
    assert failures(store) == ([] if first == 25 else ["false_basis"])


def test_a_half_restated_file_is_served_as_delivered_until_it_is_cleaned(store):
    delivered = [2045, 212.5, 213.1, 213.6, 2412]
    load_closes(store, dict(zip((D1, D2, D3, D4, D5), delivered, strict=True)), basis="split")
    load_actions(store, "2024-06-10,split,10")
    assert closes(store.as_of(), mode="none") == delivered
    assert closes(store.as_of()) == pytest.approx([close / 10 for close in delivered])
    (found,) = store.quality.validate("A").findings.query("status == 'fail'").itertuples()
    assert (found.check, found.bars, days([found.first, found.last])) == ("false_basis", 3, [D2, D4])
    store.quality.fix(found.id)
    assert closes(store.as_of(), mode="none") == [2045, 2125, 2131, 2136, 2412]
    assert (len(store.clean.log()), failures(store)) == (1, [])


def test_traded_price_and_dividend_are_recovered_from_a_later_download(store):
    terms = {"basis": "split", "known_at": "2024-03-09"}
    load_closes(store, {"2020-08-06": 113.9025, "2020-08-07": 111.1125, "2020-08-28": 124.8075}, **terms)
    load_actions(store, "2020-08-07,dividend,0.205", "2020-08-31,split,4", **terms)
    view = store.as_of("2020-08-28")
    assert closes(view) == pytest.approx([455.61 * 0.998200, 444.45, 499.23], rel=1e-6)
    assert view.actions("A").to_pandas()[["type", "value"]].values.tolist() == [["dividend", pytest.approx(0.82)]]


@pytest.mark.parametrize(("basis", "factor"), [("raw", 0.495), ("split", 0.490)])
def test_split_and_dividend_on_one_ex_date(store, basis, factor):
    lines = [f"{D2},split,2", f"{D2},dividend,1"]
    for symbol, rows in (("A", lines), ("B", lines[::-1])):
        load_closes(store, {D1: 100, D2: 49}, symbol)
        load_actions(store, *rows, symbol=symbol, basis=basis)
        assert closes(store.as_of(), symbol) == pytest.approx([100 * factor, 49])


def test_pence_and_pounds(store):
    load_closes(store, {D1: 500, D2: 5.02, D3: 504}, "MIXED", currency="GBX")
    load_closes(store, {D1: 500, D2: 490}, currency="GBX")
    load_actions(store, f"{D2},dividend,0.10", currency="GBP")
    assert failures(store) == ["unit_jump"]
    store.quality.fix_all("MIXED")
    assert store.as_of().bars("MIXED").adjusted("none").to_pandas()["close"].tolist() == [500, 502, 504]
    assert store.as_of().bars("MIXED").raw().to_pandas()["close"].tolist() == [500, 5.02, 504]
    assert closes(store.as_of()) == pytest.approx([500 * 0.98, 490])


def test_spin_off(store):
    bars = csv("time,close,volume", f"{D1},100,1000", f"{D2},80,1000")
    store.load.bars(bars, symbol="A", source="v", basis="raw", known_at=D2)
    rows = csv("symbol,ex_date,type,value,child", f"A,{D2},spin_off,20,KID")
    store.load.actions(rows, source="v", basis="raw", known_at=D2)
    view = store.as_of()
    assert view.bars("A").to_pandas()[["close", "volume"]].values.tolist() == [[80, 1000], [80, 1000]]
    (child,) = view.actions("A").to_pandas()["child"]
    assert view.instrument(child).symbol == "KID"


@pytest.mark.parametrize("complete", [False, True])
def test_vanishing_action(store, complete):
    around, split = ["2024-01-10,dividend,1", "2024-05-10,dividend,1"], "2024-03-11,split,2"
    load_actions(store, *around, split, known_at=D1)
    load_actions(store, *around, known_at=D2, complete=complete)
    load_actions(store, *around, split, known_at=D5)
    views = [store.as_of(day, backfill=False) for day in (D1, D3, D5)]
    assert ["split" in set(view.actions("A").to_pandas()["type"]) for view in views] == [True, not complete, True]


def test_duplicate_key(store):
    rows = csv("time,close,volume", f"{D1},6,800", f"{D2},6,800", f"{D3},6,900", f"{D3},6,950")
    assert store.load.bars(rows, symbol="A", source="v", basis="raw", known_at=D3).duplicates == 1
    assert store.as_of().bars("A").to_pandas()["volume"].tolist() == [800, 800, 950]
    assert failures(store) == ["duplicate_stamps"]
    with pytest.warns(pit.PitWarning, match="A is quarantined"):
        assert store.as_of().bars("A").adjusted("none").to_pandas()["volume"].tolist() == [800, 800, 950]


def test_float_noise(store):
    values = {D1: 101.25, D2: 101.25, D3: 101.250001, D4: 101.30}
    receipts = [load_closes(store, {D1: close}, known_at=day) for day, close in values.items()]
    counts = [(each.new, each.unchanged, each.noise, each.corrected) for each in receipts]
    assert counts == [(1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)]
    assert store.audit.trace("A", D1).revisions["close"].tolist() == [101.25, 101.250001, 101.30]
    assert store.quality.validate(dry_run=True).findings.query("check == 'restatement'")["status"].tolist() == ["warn"]
    store.void(receipts[3].delivery, reason="leaves only the noise")
    assert "restatement" not in store.quality.validate().findings["check"].tolist()


def test_failed_request(store):
    symbols = ["AAA", "BBB", "CCC"]
    for symbol in symbols:
        load_closes(store, {D1: 10}, symbol)
    load_actions(store, symbol="AAA")
    load_actions(store, symbol="BBB", refused="HTTP 429")
    view = store.as_of()
    for query in (view.bars(symbols), view.actions(symbols)):
        assert query.coverage()["actions"].tolist() == ["none", "refused", "never asked"]
    with pytest.warns(pit.PitWarning, match="BBB, CCC") as caught:
        view.bars(symbols).panel()
    assert ["AAA" in str(each.message) for each in caught] == [False]


@pytest.mark.parametrize(("complete", "expected"), [(False, [10.5, 11, 12.5, 13]), (True, [10.5, 12.5, 13])])
def test_only_a_complete_file_withdraws_and_only_between_its_ends(store, complete, expected):
    load_closes(store, {D1: 10, D2: 11, D3: 12, D4: 13})
    load_closes(store, {D1: 10.5, D3: 12.5}, known_at=D5, complete=complete)
    assert closes(store.as_of()) == expected


def test_partial_file(store):
    load_closes(store, {D1: 10, D2: 11, D3: 12})
    load_closes(store, {D2: 11.5}, known_at=D5)
    assert closes(store.as_of()) == [10, 11.5, 12]
    assert closes(store.as_of(D4)) == [10, 11, 12]


def test_same_split_from_two_sources(store):
    load_closes(store, {"2014-06-06": 645.57 / 7, "2014-06-09": 93.7}, basis="split", known_at=LATER)
    for source in ("v", "other"):
        load_actions(store, "2014-06-09,split,7", source=source)
    assert closes(store.as_of(), mode="none") == pytest.approx([645.57, 93.7])


def test_wrong_file(store):
    load_closes(store, {D1: 190, D2: 191})
    wrong = load_closes(store, {D2: 420, D3: 421})
    between = store.as_of()
    store.void(wrong.delivery, reason="another company's bars")
    assert closes(store.as_of()) == [190, 191]
    assert closes(between) == closes(store.as_of(between.ref)) == [190, 420, 421]


def test_late_leaver(store):
    load_members(store, ["A", "B"], "2024-05-01")
    before_it_was_recorded = pd.Timestamp.now("UTC")
    load_members(store, ["A", "C"], "2024-06-01", effective="2024-06-12")
    assert members(store.as_of("2024-06-05")) == ["A", "B"]
    assert store.as_of("2024-06-05").universe("u").on("2024-06-12").symbols() == ["A", "C"]
    assert members(store.as_of("2024-06-15")) == ["A", "C"]
    assert members(store.as_of("2024-06-15", commit=before_it_was_recorded)) == ["A", "B"]


def test_a_time_is_not_a_snapshot(store):
    load_closes(store, {"2024-03-01": 10})
    kept = store.as_of("2024-03-05")
    load_closes(store, {"2024-03-01": 11}, known_at="2024-03-04")
    assert (closes(kept), closes(store.as_of("2024-03-05"))) == ([10], [11])


def test_many_small_deliveries_give_the_rows_of_one_large(store):
    history = {day: 100.0 + at for at, day in enumerate(days(pd.bdate_range("2024-01-01", periods=60)))}
    load_closes(store, history, "WHOLE")
    with store.batch():
        for day, close in history.items():
            load_closes(store, {day: close}, "PIECES")
    panel = store.as_of().bars(["WHOLE", "PIECES"]).panel()
    assert panel["WHOLE"].tolist() == panel["PIECES"].tolist() == list(history.values())


def test_out_of_order(store):
    load_closes(store, {"2024-01-31": 2.1}, known_at="2024-03-01")
    load_closes(store, {"2024-01-31": 2.0}, known_at="2024-02-01")
    assert (closes(store.as_of("2024-02-15")), closes(store.as_of())) == ([2.0], [2.1])


def test_a_repeat_still_counts_when_an_older_change_arrives(store):
    for close, year in ((10, 2018), (10, 2021), (11, 2019)):
        load_closes(store, {"2017-06-01": close}, known_at=f"{year}-01-15")
    assert [closes(store.as_of(f"{year}-06-01")) for year in (2018, 2020, 2022)] == [[10], [11], [10]]


def test_history_of_one_value(store):
    for close, day in ((20, D1), (20, D2), (21, D3)):
        load_closes(store, {D1: close}, known_at=day)
    found = store.audit.trace("A", D1).to_pandas()
    assert found[["close", "delivery"]].values.tolist() == [[20, 1], [21, 3]]
    assert days(found["known_at"]) == [D1, D3]


def test_the_calendar_reaches_back_whatever_today_is(store):
    load_closes(store, {"1999-12-31": 1, "2000-01-04": 2}, calendar="XNYS")
    recent = store.as_of("2000-01-04").bars("A").last(3)
    assert days(recent.panel().index) == ["1999-12-31", "2000-01-03", "2000-01-04"]
    assert recent.coverage()["gaps"].tolist() == [1]


def test_a_day_past_the_calendars_end_is_not_taken_for_closed(store):
    load_closes(store, {D1: 1}, calendar="XNYS")
    assert days(store.as_of("2199-12-25").bars("A").last(1).panel().index) == ["2199-12-25"]


def test_a_sudden_closure_is_no_gap(store):
    load_closes(store, {"2025-01-08": 1, "2025-01-10": 2}, calendar="XNYS")
    assert store.as_of("2025-01-10").bars("A").coverage()["gaps"].tolist() == [0]
    assert store.quality.validate("A").to_pandas().set_index("check")["status"]["calendar_gaps"] == "pass"


def test_the_total_basis_is_decoded_through_splits_and_cash(store):
    load_closes(store, {D1: 49, D2: 49, D3: 50}, basis="total")
    load_actions(store, f"{D2},dividend,2", f"{D3},split,2")
    assert closes(store.as_of(), mode="none") == pytest.approx([100, 98, 50])
    assert closes(store.as_of(D1)) == pytest.approx([100])
    assert closes(store.as_of()) == pytest.approx([49, 49, 50])
