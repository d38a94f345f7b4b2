"""`query.lineage()`, and `audit.history`."""

import random

import pytest
from builders import D1, D2, D3, D4, D5, LATER, csv, days, load_actions, load_closes, load_members, load_symbols
from histories import DAYS, SYMBOLS, random_history

import pit


def used(lineage, *names, kind=None):
    rows = lineage.rows if kind is None else lineage.rows.query("kind == @kind")
    return [tuple(row) for row in rows[list(names)].astype(object).where(rows[list(names)].notna(), None).values]


@pytest.mark.parametrize("seed", [1, 2])
def test_each_bar_leads_to_the_line_that_gave_it(store, seed):
    said, chance, checked = random_history(store, seed), random.Random(seed), 0
    for _ in range(8):
        view = store.as_of(
            chance.choice(DAYS[7:]), commit=chance.randint(2, store.head), backfill=chance.random() < 0.6
        )
        query = view.bars(SYMBOLS).last(chance.randint(2, 12)).adjusted("delivered")
        result, lineage = query.to_pandas(), query.lineage()
        rows = lineage.rows.query("used_for == 'result'")
        assert (rows["symbol"].tolist(), days(rows["time"])) == (result["symbol"].tolist(), days(result["time"]))
        assert rows["assumed"].tolist() == result["assumed"].tolist()
        for row, close in zip(rows.itertuples(), result["close"], strict=True):
            times_rescaled = close / said[row.delivery][row.line]
            assert times_rescaled in ((2, 4) if row.operation in set(lineage.operations["operation"]) else (1,))
            checked += 1
        assert view.backfill or lineage.assumed.empty
    assert checked > 40


def test_a_repeat_only_confirms_but_a_value_that_comes_back_is_new(store):
    for known_at, close in ((D1, 10), (D2, 10), (D3, 11), (D4, 10)):
        load_closes(store, {D1: close}, known_at=known_at)
    assert [used(store.as_of(day).bars("A").lineage(), "delivery") for day in (D2, D3, D4)] == [[(1,)], [(3,)], [(4,)]]


def test_actions_adjust_or_only_decode_and_a_dividend_brings_its_close(store):
    load_closes(store, {D1: 25, D2: 26, D3: 27, D4: 28, D5: 29}, basis="split", known_at=LATER)
    load_actions(store, f"{D1},dividend,0.1", f"{D3},dividend,0.25", f"{D5},split,4", basis="split")
    query = store.as_of(D4).bars("A").between(D1, D1)
    lineage = query.lineage()
    assert lineage.actions[["type", "value", "used_for", "line"]].values.tolist() == [
        ["dividend", 1, "adjust", 3],
        ["split", 4, "decode", 4],
    ]
    assert used(lineage, "used_for", "line", kind="bars") == [("result", 2), ("dividend", 3)]
    assert lineage.deliveries[["delivery", "rows", "assumed"]].values.tolist() == [[1, 2, 2], [2, 2, 2]]
    assert query.adjusted("splits").lineage().actions["used_for"].tolist() == ["decode"]
    assert query.adjusted("delivered").lineage().actions.empty
    assert store.as_of(D5).bars("A").adjusted("splits").lineage().actions["used_for"].tolist() == ["adjust"]
    assert store.as_of(D4, backfill=False).bars("A").lineage().to_pandas().empty


def test_a_universe_brings_its_list_and_the_changes_since(store):
    load_members(store, ["A", "B"], D1, effective=D1)
    load_members(store, ["A", "B", "X"], D2, effective=D2)
    load_members(store, csv("date,add,remove", f"{D3},C,X", f"{D5},D,"), D3)
    for symbol in "ABC":
        load_closes(store, {D3: 1}, symbol)
    view = store.as_of(D4)
    lineage = view.bars(view.universe("u")).adjusted("none").lineage()
    assert sorted(lineage.members[["form", "delivery"]].values.tolist()) == [
        ["addition", 3],
        ["list", 2],
        ["removal", 3],
    ]
    assert lineage.deliveries["delivery"].tolist() == [2, 3, 4, 5, 6]
    assert set(view.universe("u").lineage().members["delivery"]) == {1, 2, 3}  # A's range opens in the first list
    replay = store.replay(D1, D2)
    assert replay.universe("u").lineage().members["delivery"].tolist() == [1, 2]
    assert replay.bars(replay.universe("u")).lineage().members["delivery"].tolist() == [1, 2]


def test_operations_checks_and_declarations_are_those_that_bear_on_it(store):
    load_closes(store, {D1: 10, D2: 0.11, D4: 99, D5: 13})
    load_closes(store, {D3: 12}, source="w")
    load_closes(store, {D1: 500, D2: 501}, known_at=D5)
    load_closes(store, {D1: 5}, "B")
    store.void(3, reason="another company's")
    store.declare(source="v", priority=1)
    store.declare(source="v", symbol="A", currency="USD")
    store.declare(source="v", symbol="B", currency="GBP")
    store.clean.rescale("A", D2, factor=100, source="v", reason="pounds")
    store.clean.take("A", D3, from_source="w", source="v", reason="a gap")
    store.clean.drop("A", D4, source="v", reason="a spike")
    query = store.as_of().bars("A").adjusted("none")
    lineage = query.between(D2, D4).lineage()
    assert used(lineage, "source", "delivery", "line", "operation") == [("v", 1, 3, 1), ("w", 2, 2, 2)]
    assert lineage.operations["operation"].tolist() == [1, 2, 3]
    assert lineage.declarations[["subject", "name", "value"]].values.tolist() == [
        ["3", "void", "another company's"],
        ["v", "priority", "1"],
        ["v A", "currency", "USD"],
    ]
    assert lineage.checks["status"].tolist() == ["not validated"]
    assert query.between(D1, D1).lineage().operations.empty
    assert query.raw().lineage().operations.empty
    store.quality.validate("A", source="v")
    checks = store.as_of().bars("A").adjusted("none").lineage().checks
    assert checks[["check", "status"]].equals(store.quality.results("A", source="v").to_pandas()[["check", "status"]])
    assert query.lineage().checks["status"].tolist() == ["not validated"]  # the earlier view's pin


def test_a_bar_that_is_missing_leads_to_what_withdrew_it(store):
    load_closes(store, {D1: 1, D2: 2, D3: 3})
    load_closes(store, {D1: 1, D3: 3}, known_at=D4, complete=True)
    assert ("withdrawal", 2, None) in used(store.as_of(D4).bars("A").lineage(), "used_for", "delivery", "line")
    assert {use for (use,) in used(store.as_of(D3).bars("A").lineage(), "used_for")} == {"result"}


def test_a_renamed_instrument_has_both_tickers_rows_and_its_listing(store):
    load_closes(store, {D1: 1}, "FB")
    load_closes(store, {D3: 2}, "META")
    load_symbols(store, f"1,FB,,{D2}", f"1,META,{D2},", "2,OTHER,,")
    assert used(store.as_of().bars("META").lineage(), "symbol", "used_for", "delivery", "line") == [
        ("META", "result", 1, 2),
        ("META", "result", 2, 2),
        ("META", "identity", 3, 2),
        ("META", "identity", 3, 3),
    ]


def test_a_replay_has_each_revision_that_any_decision_saw(store):
    load_closes(store, {D1: 10})
    load_closes(store, {D1: 11, D2: 12})
    store.load.rates(csv("date,value,known_at", f"{D1},1,{D1}", f"{D1},2,{D2}", f"{D1},3,{D5}"), series="R", source="v")
    replay = store.replay(D1, D2)
    assert used(replay.bars("A").lineage(), "delivery", "line") == [(1, 2), (2, 2), (2, 3)]
    assert used(replay.rates("R").lineage(), "line") == [(2,), (3,)]


@pytest.mark.filterwarnings("ignore::pit.PitWarning")
def test_every_query_has_one(filled):
    view = filled.as_of()
    kinds = {
        "actions": view.actions("B"),
        "members": view.universe("u"),
        "instruments": view.instruments(),
        "rates": view.rates("R"),
        "terms": view.terms(),
        "roots": view.roots(),
        "contracts": view.contracts("ES"),
        "observations": view.observations(),
        "rolls": view.continuous("ES", roll="given"),
        "sessions": view.calendar("XNYS").between(LATER, LATER),
        "forecasts": view.forecasts(),
        "identity": view.datasets(),
        "bars": view.bars(view.continuous("ES", roll="given")).resample("1w"),
    }
    for kind, query in kinds.items():
        lineage = query.lineage()
        assert kind in set(lineage.deliveries["kind"]), kind
        assert lineage.ref == lineage.to_pandas().attrs["ref"] == view.ref


def test_the_real_restated_close_rests_on_a_later_split(store, data):
    terms = {"source": "yahoo", "symbol": "AAPL", "basis": "split", "known_at": "2024-03-09"}
    store.load.bars(data / "bars/vintages/AAPL_2024-03-09.csv", calendar="XNYS", **terms)
    store.load.actions(data / "bars/vintages/AAPL_actions_2024-03-09.csv", **terms)
    lineage = store.as_of("2020-08-28").bars("AAPL").last(20).lineage()
    assert lineage.actions[["type", "value", "used_for"]].values.tolist() == [
        ["dividend", pytest.approx(0.82), "adjust"],
        ["split", 4, "decode"],
    ]
    last = lineage.rows.query("used_for == 'result'").iloc[-1]
    assert store.audit.delivery(int(last["delivery"])).lines([int(last["line"])])[0].startswith("2020-08-28,")


def test_the_history_of_each_kind_of_fact(store):
    load_closes(store, {D1: 10})
    load_closes(store, {D1: 11}, known_at=D2)
    load_actions(store, f"{D1},dividend,1", f"{D2},dividend,1", f"{D3},dividend,1", known_at=D3)
    load_actions(store, f"{D2},dividend,2", known_at=D4)
    load_actions(store, f"{D1},dividend,1", f"{D3},dividend,1", known_at=D5, complete=True)
    store.load.rates(csv("date,value,known_at", f"{D1},1,{D2}", f"{D1},2,{D3}", f"{D2},5,{D3}"), series="R", source="v")
    load_members(store, ["A"], D1)
    load_members(store, ["B"], D2)
    history = store.audit.history
    assert history("A", D1)["close"].tolist() == [10, 11]
    assert history("R", D1)["value"].tolist() == [1, 2]
    assert history("R", D1, as_of=D2)["value"].tolist() == [1]
    assert history("A", D2, kind="actions").fillna({"value": 0})[["value", "withdrawn"]].values.tolist() == [
        [1, False],
        [2, False],
        [0, True],
    ]
    assert history("A", D2, kind="actions", as_of=D3)["value"].tolist() == [1]
    assert history("A", universe="u")["event"].tolist() == ["joined", "left"]
    with pytest.raises(pit.NotFoundError, match="Did you mean rates"):
        history("R", kind="rate")
    with pytest.raises(pit.InputError, match="Which bar"):
        history("A", kind="bars")


def test_a_complete_file_withdraws_no_bar_that_only_comes_later(store):
    load_closes(store, {D1: 1, D3: 3}, complete=True)
    load_closes(store, {D2: 2}, known_at=D5)
    assert used(store.as_of(D4, backfill=False).bars("A").lineage(), "used_for") == [("result",)] * 2


def test_what_only_decodes_or_measures_is_behind_it_too(store):
    load_closes(store, {D1: 99, D2: 98, D3: 99, D4: 97}, basis="total", known_at=D5)
    load_actions(store, f"{D4},dividend,1")
    store.load.actions(None, symbol="B", source="v")
    load_closes(store, {D1: 1, D3: 3}, "B")
    load_closes(store, {D2: 25}, "B", source="w", basis="split", known_at=LATER)
    load_actions(store, f"{D5},split,4", symbol="B", source="w")
    store.clean.take("B", D2, from_source="w", source="v", reason="a gap")
    view = store.as_of()
    assert used(view.bars("A").between(D1, D1).adjusted("none").lineage(), "used_for", "line") == [
        ("result", 2),
        ("dividend", 4),
        ("decode", 2),
    ]
    assert view.bars("B", "v").lineage().actions[["value", "used_for", "source"]].values.tolist() == [
        [4, "decode", "w"]
    ]
    store.clean.drop("A", D3, reason="bad")
    assert store.as_of().bars("A").between(D1, D1).lineage().operations["operation"].tolist() == [2]


def test_an_answer_whose_only_bar_was_withdrawn_names_the_withdrawal(store):
    load_closes(store, {D1: 1, D2: 2, D3: 3})
    load_closes(store, {D1: 1, D3: 3}, complete=True, known_at=D4)
    rows = store.as_of().bars("A").between(D2, D2).lineage().rows
    assert rows[["used_for", "delivery"]].values.tolist() == [["withdrawal", 2]]


def test_the_close_that_undid_cash_is_named_where_a_session_opens_two_utc_days_early(store):
    store.define.calendar("EARLY", {"zone": "Pacific/Auckland", "open": "07:00", "close": "06:00"})
    bars = csv("time,close", *(f"{day}T20:00Z,10" for day in (D1, D2, D3, D4)))
    store.load.bars(bars, source="v", symbol="A", interval="1h", calendar="EARLY", basis="total", known_at=LATER)
    load_actions(store, f"{D4},dividend,1")
    lineage = store.as_of(D5).bars("A").adjusted("none").between(f"{D2}T20:00Z", f"{D2}T20:00Z").lineage()
    assert used(lineage, "used_for", "line", kind="bars") == [("result", 3)]  # it is that close itself
