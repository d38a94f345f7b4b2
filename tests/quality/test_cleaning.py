"""The clean layer is raw plus the log, at every cut-off and pin."""

import numpy as np
import pandas as pd
import pytest
from builders import D1, D2, D3, D4, D5, LATER, closes, csv, days, load_actions, load_closes, load_symbols
from made_up import SESSIONS, daily, load

import pit

pytestmark = pytest.mark.filterwarnings("ignore:Corporate actions are not covered")
WHY = {"reason": "a test"}


def test_a_dropped_bar_is_in_quarantine_until_its_operation_is_undone(store):
    load_closes(store, {D1: 10, D2: 99, D3: 12}, calendar="XNYS")
    before = store.as_of()
    change = store.clean.drop("A", D2, reason="a test print", author="ada")
    dropped = store.as_of()
    assert (closes(dropped), closes(before)) == ([10, 12], [10, 99, 12])
    assert dropped.bars("A").raw().to_pandas()["close"].tolist() == [10, 99, 12]
    assert dropped.bars("A").coverage().iloc[0]["bars"] == 2
    assert store.clean.quarantine()[["operation", "close", "reason"]].values.tolist() == [[1, 99, "a test print"]]
    logged = store.clean.log("A").iloc[0]
    assert logged[["author", "bars", "max_before"]].tolist() == ["ada", 1, 99]
    assert logged[["largest_move_before", "largest_move_after"]].tolist() == pytest.approx([8.9, 0.2])
    store.clean.undo(change.number, reason="it was real")
    assert (closes(store.as_of()), closes(store.as_of(dropped.ref))) == ([10, 99, 12], [10, 12])
    assert store.clean.quarantine().empty
    assert "it was real" in store.clean.log()["undone"].item()
    assert store.audit.verify().ok


def test_a_preview_changes_nothing(store):
    head = load_closes(store, {D1: 500, D2: 5.02}).commit
    change = store.clean.rescale("A", D2, factor=100, dry_run=True, **WHY)
    assert change.to_pandas()[["field", "before", "after"]].values.tolist() == [["close", 5.02, 502]]
    assert (store.head, change.number) == (head, None)


def test_an_operation_follows_a_restatement_and_lapses_on_a_correction(store):
    load_closes(store, {D1: 500, D2: 5.02, D3: 504})
    store.clean.rescale("A", D2, factor=100, **WHY)
    load_actions(store, f"{D4},split,3")
    load_closes(store, {D1: 166.666667, D2: 1.673333, D3: 168}, basis="split", known_at=D5)
    assert closes(store.as_of(), mode="none") == pytest.approx([500, 502, 504], rel=1e-5)
    assert store.audit.trace("A", D2).operations["status"].tolist() == ["applied"]
    load_closes(store, {D2: 503}, known_at=LATER)
    assert [closes(store.as_of(at), mode="none")[1] for at in (D3, None)] == [502, 503]
    assert store.audit.trace("A", D2).operations["status"].tolist() == ["lapsed"]


def test_an_operation_outlasts_the_late_loading_of_a_split(local):
    load_closes(local, {D1: 50, D2: 0.5}, basis="split", known_at=D5)
    local.clean.rescale("A", D2, factor=100, **WHY)
    load_actions(local, f"{D4},split,2")
    assert closes(local.as_of(), mode="none") == [100, 100]


def test_a_dropped_correction_does_not_bring_back_what_it_replaced(local):
    load_closes(local, {D1: 10, D2: 11})
    load_closes(local, {D1: 99}, known_at=D4)
    local.clean.drop("A", D1, **WHY)
    assert (closes(local.as_of(D3)), closes(local.as_of(D4))) == ([10, 11], [11])


def test_dividends_replay_and_resampling_use_the_clean_close(local):
    load_closes(local, {D1: 100, D2: 1, D3: 98, D4: 99, D5: 97}, calendar="XNYS")
    load_actions(local, f"{D3},dividend,2")
    with pytest.raises(pit.LevelError):
        closes(local.as_of())
    local.clean.rescale("A", D2, factor=100, **WHY)
    assert closes(local.as_of()) == pytest.approx([98, 98, 98, 99, 97])
    replayed = local.replay(D1, D3, calendar="XNYS").bars("A")
    assert (replayed.panel()["A"].tolist(), replayed.raw().panel()["A"].tolist()) == ([100, 100, 98], [100, 1, 98])
    local.clean.drop("A", D5, **WHY)
    assert local.as_of().bars("A").resample("1w").to_pandas()["close"].tolist() == [99]


def test_undoing_one_operation_leaves_the_later_ones(local):
    local.load.bars(csv("time,high,low,close", f"{D1},5,2,4"), symbol="A", source="v", basis="raw", known_at=D5)
    first = local.clean.invert("A", D1, **WHY)
    local.clean.shift("A", D1, by="1d", **WHY)
    local.clean.blank("A", D2, fields="close", **WHY)

    def bar():
        found = local.as_of().bars("A").to_pandas().fillna(0)
        return [*days(found["time"]), *found.iloc[0][["high", "low", "close"]]]

    assert bar() == [D2, 0.5, 0.2, 0]
    local.clean.undo(first.number, **WHY)
    assert bar() == [D2, 5, 2, 0]
    assert local.audit.trace("A", D2).operations["status"].tolist() == ["undone", "applied", "applied"]


def test_a_shifted_bar_is_not_shown_before_it_closes(local):
    rows = csv("time,close", f"{D1}T14:00Z,1", f"{D1}T15:00Z,2")
    local.load.bars(rows, symbol="A", source="v", interval="1h", basis="raw", known_at=LATER)
    with pytest.raises(pit.InputError, match="onto its bar"):
        local.clean.shift("A", f"{D1}T14:00Z", by="1h", **WHY)
    local.clean.shift("A", D1, by="1h", **WHY)
    assert [closes(local.as_of(f"{D1}T{hour}:00Z")) for hour in (15, 16, 17)] == [[], [1], [1, 2]]


def test_a_taken_bar_is_not_shown_before_it_was_known_nor_after_its_delivery_is_void(store):
    load_closes(store, {D1: 10}, source="w")
    load_closes(store, {D1: 10, D2: 99})
    donor = load_closes(store, {D2: 11, D3: 12}, source="w", known_at=D5)
    assert store.clean.take("A", D2, D4, source="v", from_source="w", **WHY).bars == 2

    def read(at=None, **options):
        return store.as_of(at, **options).bars("A", "v").to_pandas()["close"].tolist()

    assert (read(D4), read(D4, backfill=False), read(D5), read()) == ([10], [10], [10, 11, 12], [10, 11, 12])
    load_closes(store, {D3: 13}, known_at="2024-06-08")
    assert (read(D5), read()) == ([10, 11, 12], [10, 11, 13])
    store.void(donor.delivery, reason="wrong file")
    assert read() == [10, 99, 13]


def test_a_donor_that_is_history_is_assumed_only_with_backfill(local):
    load_closes(local, {D1: 10, D2: 99})
    load_closes(local, {D2: 11}, source="w", known_at=LATER)
    local.clean.take("A", D2, source="v", from_source="w", **WHY)
    found = [local.as_of(D3, backfill=each).bars("A", "v").to_pandas() for each in (True, False)]
    assert [each[["close", "assumed"]].values.tolist() for each in found] == [[[10, False], [11, True]], [[10, False]]]


def test_an_operation_stays_with_its_bar_when_tickers_are_tied_anew(local):
    load_closes(local, {D1: 10, D2: 99})
    local.clean.drop("A", D2, **WHY)
    load_symbols(local, f"1,A,2020-01-01,{D4}", f"1,B,{D4},")
    assert closes(local.as_of(), "B") == [10]


def test_a_batch_of_operations_is_one_commit_or_none(store):
    head = load_closes(store, {D1: 10, D2: 11, D3: 12}).commit
    for _ in range(2):
        with store.batch(key="tidy"):
            store.clean.rescale("A", D1, D2, factor=2, **WHY)
            store.clean.drop("A", D2, **WHY)
    assert (closes(store.as_of()), store.head) == ([20, 12], head + 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda clean: clean.drop("A", D4, source="v", **WHY), "no bars from"),
        (lambda clean: clean.drop("A", D1, **WHY), "several datasets"),
        (lambda clean: clean.drop("A", D1, source="v"), "reason"),
        (lambda clean: clean.blank("A", D1, fields="clsoe", source="v", **WHY), "Did you mean close"),
        (lambda clean: clean.rescale("A", D1, factor=0, source="v", **WHY), "not a factor"),
        (lambda clean: clean.shift("A", D1, by="1h", source="v", **WHY), "whole days"),
        (lambda clean: clean.take("A", D2, source="v", from_source="w", **WHY), "no bars from"),
        (lambda clean: clean.take("A", D1, source="v", **WHY), "from itself"),
        (lambda clean: clean.undo(7, **WHY), "no operation 7"),
    ],
)
def test_a_mistake_is_refused(local, call, message):
    load_closes(local, {D1: 10, D2: 11})
    head = load_closes(local, {D1: 10}, source="w").commit
    with pytest.raises(pit.PitError, match=message):
        call(local.clean)
    assert local.head == head


@pytest.mark.parametrize("seed", range(2))
def test_every_view_agrees_with_a_model_as_deliveries_and_operations_interleave(local, seed):
    rng, bars = np.random.default_rng(seed), daily(40)[["time", "close"]]
    said, log = [], {}  # (known, day, close); by number, (day, close, factor)
    for today in range(40):
        rows = bars[today : today + 1]
        if today > 2 and rng.random() < 0.4:
            rows = pd.concat([bars.iloc[[rng.integers(today)]].assign(close=float(rng.integers(1, 4))), rows])
        load(local, rows, known_at=SESSIONS[today])
        said += [(today, day, close) for day, close in rows["close"].items()]
        day, raw = int(rng.integers(today + 1)), {day: close for _, day, close in said}
        if log and rng.random() < 0.2:
            local.clean.undo(number := int(rng.choice(list(log))), **WHY)
            del log[number]
        elif rng.random() < 0.5 and (day, raw[day], 0) not in log.values():
            factor = int(rng.choice([0, 2]))
            operate = local.clean.drop if factor == 0 else lambda *a, **k: local.clean.rescale(*a, factor=2, **k)
            log[operate("A", SESSIONS[day], **WHY).number] = day, raw[day], factor
        for at in (today, int(rng.integers(today + 1))):
            seen = sorted({day: close for known, day, close in said if known <= at}.items())
            expected = [bar[1] * np.prod([each[2] for each in log.values() if each[:2] == bar]) for bar in seen]
            assert closes(local.as_of(SESSIONS[at])) == pytest.approx([each for each in expected if each])


def test_series_without_operations_share_their_index_entry_with_raw(local):
    load(local, daily())
    load(local, daily(), "B")
    local.clean.drop("B", SESSIONS[3], **WHY)
    local.index.build()
    size = local.index.size()
    local.as_of().bars("A").raw().to_pandas()
    assert local.index.size() == size
