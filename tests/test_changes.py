import pytest
from builders import D1, D2, D3, D4, D5, LATER, csv, days, load_actions, load_closes, load_members

import pit


def listed(store, *columns, **options):
    found = store.changes(**options).astype(object)
    return [tuple(row) for row in found.where(found.notna(), None)[list(columns)].values]


def test_float_noise_is_told_from_a_real_change(store):
    for close, day in ((101.25, D1), (101.25, D2), (101.250001, D3), (101.30, D4)):
        load_closes(store, {D1: close}, known_at=day)
    assert listed(store, "change", "old", "new", "delivery", "old_delivery", since=0) == [
        ("new", None, 101.25, 1, None),
        ("noise", 101.25, 101.250001, 3, 2),
        ("correction", 101.250001, 101.30, 4, 3),
    ]
    assert listed(store, "change") == [("correction",)]
    assert listed(store, "change", since=1, until=2) == []


def test_late_bars_restatements_and_withdrawals(store):
    load_closes(store, {D1: 2000, D3: 2010}, basis="split")
    store.tag("before")
    load_closes(store, {D2: 2005}, basis="split", known_at=f"{D3}T23:59:59.999999Z")
    load_closes(store, {D1: 200, D3: 201, D4: 210}, basis="split", complete=True)
    assert listed(store, "change", since="before", kind="bars") == [
        ("late",),
        ("correction",),
        ("withdrawal",),
        ("correction",),
        ("new",),
    ]
    load_actions(store, f"{D4},split,10")
    assert [row[0] for row in listed(store, "change", since=3, kind="bars")] == [
        "restatement",
        "withdrawal",
        "restatement",
        "new",
    ]
    load_closes(store, {D5: 211}, basis="split", known_at="2024-06-11")
    assert listed(store, "change") == [("late",)]


def test_each_field_that_differs_has_a_row(store):
    for line, day in (("1,2,3", D1), ("1,5,4", D2)):
        store.load.bars(csv("time,open,close,volume", f"{D1},{line}"), symbol="A", source="v", known_at=day)
    assert listed(store, "field", "old", "new", since=0) == [("close", None, 2), ("close", 2, 5), ("volume", 3, 4)]


def test_a_restated_dividend_is_explained_by_its_split(store):
    load_actions(store, f"{D1},dividend,0.82", basis="split", known_at=D1)
    load_actions(store, f"{D1},dividend,0.205", f"{D3},split,4", basis="split", known_at=D3)
    assert listed(store, "field", "change", "old", "new") == [
        ("dividend", "restatement", 0.82, 0.205),
        ("split", "new", None, 4),
    ]
    load_actions(store, f"{D1},dividend,0.3", f"{D4},delisting,", basis="split", complete=True)
    assert listed(store, "field", "change") == [
        ("dividend", "correction"),
        ("split", "withdrawal"),
        ("delisting", "late"),
    ]


def test_every_kind_of_reference_data_is_listed(store):
    def deliver(number, day):
        store.load.rates(csv("date,value", f"{D1},{number}"), series="R", source="v", known_at=day)
        store.load.terms(csv("symbol,min_size", f"E,{number}"), source="v", known_at=day)
        store.load.instruments(
            csv("symbol,name,sector", f"A,{'Al'[number - 1]}pha,{['Oil', 'OIL'][number - 1]}"), source="v", known_at=day
        )
        store.load.contracts(csv("symbol,expiry", f"ESU2024,2024-09-2{number}"), source="v", known_at=day)
        store.load.observations(csv("symbol,date,volume", f"ESU2024,{D1},{number}"), source="v", known_at=day)
        load_members(store, ["A", "BC"[number - 1]], day)
        store.declare(source="v", lag=f"{number}h")

    deliver(1, D1)
    since = store.head
    deliver(2, D2)
    assert listed(store, "kind", "symbol", "field", "change", "new", "old_text", "new_text", since=since) == [
        ("rates", "R", "value", "correction", 2, None, None),
        ("terms", "E", "min_size", "correction", 2, None, None),
        ("instruments", "A", "name", "correction", None, "Apha", "lpha"),
        ("instruments", "A", "sector", "noise", None, "Oil", "OIL"),
        ("contracts", "ES", "expiry", "correction", None, "2024-09-21", "2024-09-22"),
        ("observations", "ESU2024", "volume", "correction", 2, None, None),
        ("members", "C", "member", "new", None, "out", "in"),
        ("members", "B", "member", "new", None, "in", "out"),
        ("declarations", "v", "lag", "correction", None, "1:00:00", "2:00:00"),
    ]
    assert listed(store, "kind", since="2020-01-01", symbols="R") == [("rates",), ("rates",)]


def test_two_vintages_of_ranges(store):
    load_members(store, csv("symbol,start,end", f"A,{D1},", f"B,{D1},"), D2)
    load_members(store, csv("symbol,start,end", f"A,{D1},{D4}"), LATER)
    assert listed(store, "symbol", "change", "new_text") == [("A", "correction", D4), ("B", "withdrawal", "out")]
    assert days(store.changes()["time"]) == [D1, D1]


def test_a_void_is_listed_in_place_of_its_delivery(store):
    store.void(load_closes(store, {D1: 1}).delivery, reason="wrong")
    assert listed(store, "kind", "field", "new_text", since=0) == [("declarations", "void", "wrong")]
    for options, error in (({"since": 2, "until": 1}, pit.InputError), ({"kind": "bar"}, pit.NotFoundError)):
        with pytest.raises(error):
            store.changes(**options)


@pytest.mark.parametrize(("cap", "allowed"), [(1, False), (2, True), (0.4, False), (0.5, True)])
def test_a_load_can_cap_how_much_it_revises(store, cap, allowed):
    def load(*values, known_at):
        rows = csv(
            "date,close,value", *(f"{day},{value},{value}" for day, value in zip((D1, D2, D3, D4), values, strict=True))
        )
        yield lambda: store.load.bars(rows, symbol="A", source="v", known_at=known_at, max_revised=cap)
        yield lambda: store.load.rates(rows, series="R", source="v", known_at=known_at, max_revised=cap)

    for first, second in zip(load(1, 2, 3, 4, known_at=D5), load(9, 9, 3, 4, known_at=LATER), strict=True):
        commit = first().commit
        if allowed:
            assert second().revised == 2
        else:
            with pytest.raises(pit.RefusedError, match="2 of the 4 values"):
                second()
            assert store.head == commit


def test_apples_second_vintage_is_restated_and_not_corrected(store, data):
    for day in ("2018-04-28", "2024-03-09"):
        if day > "2020":
            store.load.actions(
                data / "bars/vintages/AAPL_actions_2024-03-09.csv", source="yahoo", basis="split", known_at=day
            )
        receipt = store.load.bars(data / f"bars/vintages/AAPL_{day}.csv", source="yahoo", known_at=day)
    bars = store.changes(kind="bars").drop_duplicates("time")["change"].value_counts()
    assert bars["restatement"] == receipt.restated > 1000
    assert bars.get("correction", 0) == receipt.corrected
    assert bars["new"] + bars["late"] == receipt.new


def test_a_receipt_and_the_cap_hold_bars_against_those_of_a_former_ticker(store):
    load_closes(store, {D1: 1, D2: 2}, "FB")
    store.identity.rename("FB", "META", on=D3)
    history = {D1: 1, D2: 9, D4: 4}
    with pytest.raises(pit.RefusedError, match="1 of the 2 values"):
        load_closes(store, history, "META", max_revised=0)
    receipt = load_closes(store, history, "META")
    assert (receipt.new, receipt.unchanged, receipt.corrected) == (1, 1, 1)


def test_a_bar_that_comes_back_after_a_complete_delivery_left_it_out_is_listed(store):
    load_closes(store, {D1: 1, D2: 2, D3: 3})
    load_closes(store, {D1: 1, D3: 3}, complete=True, known_at=D4)
    load_closes(store, {D2: 2}, known_at=D5)
    assert listed(store, "change", "old", "new", "old_delivery") == [("correction", None, 2, 2)]
