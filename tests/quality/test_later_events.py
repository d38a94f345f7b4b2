"""Operations, decisions and holds stay right through what happens after them."""

import pytest
from builders import D1, D2, D3, D4, D5, LATER, closes, csv, load_actions, load_closes
from made_up import PRICES, SESSIONS, changed, daily, failing, finding, load, scaled, state

import pit

pytestmark = pytest.mark.filterwarnings("ignore:Corporate actions are not covered", "ignore:Stale")
WHY = {"reason": "a test", "source": "v"}
BARS = daily(100)
FROZEN, SPIKED = changed(BARS, slice(60, None), PRICES, BARS["close"][59]), scaled(BARS, 30, 1.4)


def served(store, mode="none", time=None, symbol="A"):
    return store.as_of(time).bars(symbol, source="v").adjusted(mode).to_pandas()["close"].tolist()


def test_a_taken_bar_is_not_shown_before_its_donors_exchange_has_closed(store):
    load_closes(store, {D1: 10, D2: 99}, calendar="XTKS", known_at=LATER)
    load_closes(store, {D1: 10, D2: 11}, "B", calendar="XNYS", known_at=LATER)
    store.clean.take("A", D2, from_symbol="B", **WHY)
    assert (served(store, time=f"{D2}T08:00Z"), served(store, time=f"{D2}T20:00Z")) == ([10], [10, 11])


@pytest.mark.parametrize(("basis", "own"), [("split", {D1: 5, D2: 99, D3: 6}), ("raw", {D1: 10, D2: 99, D3: 12})])
def test_a_taken_bar_follows_a_split_that_was_loaded_late(store, basis, own):
    load_closes(store, own, basis=basis, known_at=LATER)
    load_closes(store, {D2: 5.5}, source="w", basis="split", known_at=LATER)
    load_actions(store)
    store.clean.take("A", D2, from_source="w", **WHY)
    assert served(store)[1] == 5.5
    load_actions(store, f"{D5},split,2")
    assert served(store) == [10, 11, 12]


def test_a_bar_taken_into_a_gap_is_on_its_neighbours_basis(store):
    load_closes(store, {D1: 10, D4: 12}, basis="split", known_at=LATER)
    load_actions(store, f"{D3},split,2")
    load_closes(store, {D2: 22, D3: 11.5}, source="w")
    store.clean.take("A", D2, D3, from_source="w", **WHY)
    assert (served(store, "delivered"), served(store)) == ([10, 11, 11.5, 12], [20, 22, 11.5, 12])


def test_a_take_outlasts_the_undoing_of_the_drop_before_it(store):
    load_closes(store, {D1: 10, D2: 99, D3: 12})
    load_closes(store, {D2: 11}, source="w")
    drop = store.clean.drop("A", D2, **WHY)
    assert store.clean.take("A", D2, from_source="w", **WHY).bars == 1
    store.clean.undo(drop.number, reason="a test")
    assert served(store) == [10, 11, 12]


def test_a_shifted_bar_and_the_one_that_filled_its_place_are_cleaned_apart(store):
    load_closes(store, {D1: 10, D2: 12}, known_at=LATER)
    load_closes(store, {D2: 12}, source="w")
    store.clean.shift("A", D2, by="1d", **WHY)
    store.clean.take("A", D2, from_source="w", **WHY)
    store.clean.rescale("A", D2, D3, factor=2, **WHY)
    store.clean.rescale("A", D2, factor=0.25, **WHY)
    assert served(store) == [10, 6, 24]


def test_restated_bars_that_are_shifted_across_an_ex_date_stay_smooth(store):
    load_closes(store, {D1: 50, D2: 51, D3: 52}, basis="split", known_at=LATER)
    load_actions(store, f"{D3},split,2")
    store.clean.shift("A", None, by="1d", **WHY)
    assert (served(store, "splits"), served(store)) == ([50, 51, 52], [100, 51, 52])


def test_a_shifted_bar_gives_way_to_a_delivered_one_and_is_reported(store):
    load_closes(store, {D1: 10, D2: 10.1}, known_at=D4)
    store.clean.shift("A", None, by="1d", **WHY)
    load_closes(store, {D3: 10.2}, known_at=LATER)
    assert served(store) == [10, 10.2]
    assert closes(store.as_of(D5, backfill=False)) == [10, 10.1]
    assert store.clean.quarantine()["close"].tolist() == [10.1]
    assert failing(store) == ["duplicate_stamps"]
    store.clean.shift("A", D3, by="1d", **WHY)
    assert failing(store) == []
    assert served(store) == [10, 10.1, 10.2]


@pytest.mark.parametrize("terms", [{"stamp": "end"}, {"zone": "America/New_York"}])
def test_an_operation_follows_its_bar_when_stamps_are_declared(store, terms):
    rows = csv("time,close", f"{D1} 14:00,10", f"{D1} 15:00,99", f"{D1} 16:00,12")
    store.load.bars(rows, symbol="A", source="v", basis="raw", interval="1h", zone="UTC")
    store.clean.drop("A", f"{D1}T15:00Z", **WHY)
    store.declare(source="v", symbol="A", **terms)
    assert served(store) == [10, 12]
    moved = store.clean.quarantine()["time"].item()
    assert moved.hour != 15
    assert store.audit.trace("A", moved).operations["status"].tolist() == ["applied"]


def hourly(store, source, *values):
    rows = csv("time,close", *(f"{D1} {hour}:00,{value}" for hour, value in enumerate(values, 14) if value))
    store.load.bars(rows, symbol="A", source=source, basis="raw", interval="1h", zone="UTC", known_at=LATER)


@pytest.mark.parametrize("own", [99, None])
def test_a_taken_bar_moves_with_declarations_and_is_never_early(store, own):
    hourly(store, "v", 10, own, 12)
    hourly(store, "w", 10, 11, 12)
    store.clean.take("A", f"{D1}T15:00Z", from_source="w", **WHY)
    store.declare(source="w", symbol="A", zone="America/New_York")
    assert 11 not in served(store, time=f"{D1}T19:59Z")
    store.declare(source="v", symbol="A", zone="America/New_York")
    assert (served(store, time=f"{D1}T19:59Z"), served(store)) == ([10], [10, 11, 12])


@pytest.mark.parametrize(("pence", "own", "theirs"), [("v", (1000, 9900), 11), ("w", (10, 99), 1100)])
def test_a_taken_bar_follows_a_unit_that_was_declared_late(store, pence, own, theirs):
    load_closes(store, dict(zip((D1, D2), own, strict=True)))
    load_closes(store, {D2: theirs}, source="w")
    store.clean.take("A", D2, from_source="w", **WHY)
    assert served(store)[1] == theirs
    store.declare(source=pence, symbol="A", unit=0.01)
    assert served(store) == pytest.approx([10, 11])


def test_a_bar_is_taken_only_from_the_source_that_delivered_it(store):
    for source, close in (("v", 99), ("w", 98), ("u", 11)):
        load_closes(store, {D2: close}, source=source)
    store.clean.take("A", D2, source="w", from_source="u", reason="a test")
    with pytest.raises(pit.InputError, match="itself taken, by operation 1"):
        store.clean.take("A", D2, from_source="w", **WHY)


def test_resampling_and_replay_read_the_clean_layer(store):
    load_closes(store, {D1: 10, D2: 11, D3: 12, D4: 1300, D5: 99}, calendar="XNYS", known_at=LATER)
    store.clean.rescale("A", D4, factor=0.01, **WHY)
    store.clean.drop("A", D5, **WHY)
    assert store.as_of().bars("A").resample("1w").panel()["A"].tolist() == [13]
    assert [closes(view) for view in store.replay(D4, D5)] == [[10, 11, 12, 13]] * 2


def test_a_factor_that_overflows_is_refused(store):
    load_closes(store, {D1: 500})
    with pytest.raises(pit.InputError, match="infinite"):
        store.clean.rescale("A", D1, factor=1e308, **WHY)
    assert store.head == 1


@pytest.mark.parametrize("value", [1.7976931348623157e308, 3.4e38, 999999])
@pytest.mark.parametrize("fields", [["close"], ["open"], ["high"], PRICES])
def test_a_vendors_sentinel_fails_its_own_series_and_does_not_stop_the_run(local, value, fields):
    load(local, changed(BARS, 30, fields, value))
    load(local, BARS, "B")
    assert local.quality.validate().states["state"].tolist() == ["quarantined", "clean"]


def test_a_move_too_large_for_a_float_is_a_spike(local):
    load(local, changed(BARS, 30, PRICES, 1e-310))
    assert failing(local) == ["spike"]


def test_a_confirmed_fault_stays_confirmed_as_it_grows(store):
    load(store, FROZEN[:90])
    store.quality.confirm(finding(store, "stale_feed").id, reason="a dead feed")
    load(store, FROZEN[90:91])
    assert store.quality.validate().states["held"].tolist() == ["corrupt"]
    store.quality.reopen(finding(store, "stale_feed").id, reason="a test")
    load(store, FROZEN[91:92])
    assert store.quality.validate().states["state"].tolist() == ["cleaning"]


@pytest.mark.parametrize(("decide", "held"), [("confirm", ["corrupt"]), ("dismiss", [])])
def test_a_decision_outlasts_a_rename(store, decide, held):
    load(store, SPIKED[95:], "NEW")
    load(store, SPIKED[:95])
    getattr(store.quality, decide)(finding(store, "spike").id, reason="a test")
    store.identity.rename("A", "NEW", on=SESSIONS[95])
    assert store.quality.validate().states["held"].dropna().tolist() == held


def test_both_parts_of_a_separated_series_are_held_until_they_are_validated(store):
    load(store, SPIKED)
    store.quality.validate()
    store.identity.separate("A", on=SESSIONS[20])
    with pytest.raises(pit.GateError):
        store.quality.gate(store.as_of(), ["A"])
    store.quality.validate()
    assert sorted(store.quality.states()["state"]) == ["clean", "quarantined"]
    assert state(store) == "quarantined"
    assert store.as_of(SESSIONS[10]).bars("A").coverage()["held"].isna().all()


def test_a_mark_holds_both_parts_until_it_is_taken_off_one(store):
    load(store, BARS)
    store.quality.mark("A", "corrupt", reason="a test")
    store.identity.separate("A", on=SESSIONS[20])
    assert store.quality.validate().states["held"].tolist() == ["corrupt", "corrupt"]
    store.quality.mark("A", None, reason="it was the older company's")
    assert store.quality.states()["held"].dropna().tolist() == ["corrupt"]
    assert state(store) == "clean"


def test_a_mark_on_one_part_passes_to_the_other_only_if_they_are_one_again(store):
    load(store, BARS)
    separation = store.identity.separate("A", on=SESSIONS[20])
    store.quality.mark("A", "corrupt", reason="a test")
    renaming = store.identity.rename("A", "Z", on=SESSIONS[60])
    assert store.quality.states()["held"].dropna().tolist() == ["corrupt"]
    for receipt in (renaming, separation):
        store.identity.undo(receipt.delivery, reason="a test")
    assert store.quality.states()["held"].tolist() == ["corrupt"]


def test_a_continuous_series_is_held_with_its_contract(store):
    rows = [f"ESM2024,{D1},99,9", f"ESM2024,{D2},100,1", *(f"ESU2024,{day},110,5" for day in (D1, D2, D3))]
    store.load.futures(csv("symbol,date,close,volume", *rows), source="v", known_at=LATER)
    store.define.continuous("ES.1", root="ES")
    before = store.as_of()
    store.quality.mark("ESM2024", "corrupt", reason="a test")
    with pytest.warns(pit.PitWarning, match=r"ES\.1 passed at the view's pin"):
        store.quality.gate(before, ["ES.1"])
    assert store.as_of().bars("ES.1").coverage()["held"].tolist() == ["corrupt"]


def test_another_sources_declaration_makes_a_dataset_due(store):
    load(store, BARS)
    load(store, BARS, source="w")
    store.quality.validate()
    store.declare(source="w", symbol="A", unit=0.5)
    assert store.quality.validate().findings.query("check == 'source_disagreement'")["source"].tolist() == ["v", "w"]
