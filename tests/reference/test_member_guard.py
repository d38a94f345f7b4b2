"""The guard against a list that was cut short or mixed up."""

from contextlib import nullcontext

import pytest
from builders import D1, D2, D3, LATER, csv, load_closes, load_members, members, tickers

import pit


def test_the_exact_bounds(store):
    cases = [  # members before, of them kept, newcomers, refused
        (100, 90, 0, False),
        (100, 89, 0, True),
        (99, 1, 0, False),
        (120, 80, 40, False),
        (120, 79, 41, True),
        (120, 79, 200, True),
        (100, 100, 200, False),
        (1, 0, 0, True),
    ]
    for number, (before, kept, newcomers, refused) in enumerate(cases):
        name, after = f"u{number}", tickers(newcomers, "N") + tickers(kept)
        load_members(store, tickers(before), D1, universe=name)
        with pytest.raises(pit.RefusedError, match="accept=True") if refused else nullcontext():
            load_members(store, after, D2, universe=name)
        assert store.as_of().universe(name).symbols() == (tickers(before) if refused else after)


def test_a_refusal_is_recorded_once_with_its_bytes_and_can_be_accepted(store):
    load_members(store, tickers(100), D1)
    short = csv("symbol", *tickers(50))
    for _ in range(2):
        with pytest.raises(pit.RefusedError, match="50 members"):
            load_members(store, short, D2)
    assert store.deliveries()["outcome"].tolist() == ["accepted", "refused"]
    assert store.audit.delivery(2).content == short
    receipt = load_members(store, short, D2, accept=True)
    assert (receipt.left, receipt.joined, members(store.as_of())) == (50, 0, tickers(50))
    assert store.audit.verify().ok


def test_an_accepted_empty_list_empties_the_universe(store):
    load_members(store, ["A"], D1)
    load_members(store, [], D2, accept=True)
    assert (members(store.as_of(D1)), members(store.as_of(D2))) == (["A"], [])


def test_a_refusal_outlives_the_batch_that_it_rolls_back(store):
    @store.batch(key="night")
    def job():
        load_closes(store, {D1: 10})
        load_members(store, [], D1)

    with pytest.raises(pit.RefusedError):
        job()
    assert store.deliveries()[["kind", "outcome"]].values.tolist() == [["members", "refused"]]
    with store.batch(key="night") as retry:
        assert not retry.done_before


def test_a_refusal_caught_inside_a_batch_is_recorded_and_the_rest_commits(store):
    with store.batch():
        load_members(store, tickers(100), D1)
        with pytest.raises(pit.RefusedError):
            load_members(store, ["NEW"], D2)
        load_members(store, tickers(99), D3)
    assert sorted(store.deliveries()["outcome"]) == ["accepted", "accepted", "refused"]
    assert (members(store.as_of(D2)), members(store.as_of())) == (tickers(100), tickers(99))
    assert "NEW" not in set(store.as_of().instruments().to_pandas()["symbol"])
    assert store.audit.verify().ok


def test_a_dry_run_is_refused_but_not_recorded(store):
    with pytest.raises(pit.RefusedError):
        load_members(store, [], D1, dry_run=True)
    assert store.head == 0


def test_one_short_list_in_a_folder_refuses_the_load_and_is_named(store, tmp_path):
    (folder := tmp_path / "lists").mkdir()
    for day, count in ((D1, 100), (D2, 50), (D3, 100)):
        (folder / f"{day}.csv").write_bytes(csv("symbol", *tickers(count)))
    with pytest.raises(pit.RefusedError, match=f"{D2}.csv"):
        load_members(store, folder, "filename")
    assert store.deliveries()[["file", "outcome"]].values.tolist() == [[f"{D2}.csv", "refused"]]


def test_a_cut_file_of_ranges_is_refused(store):
    lines = [f"{symbol},{D1}," for symbol in tickers(100)]
    load_members(store, csv("symbol,start,end", *lines), D2)
    with pytest.raises(pit.RefusedError):
        load_members(store, csv("symbol,start,end", *lines[:60]), LATER)


def test_ranges_with_a_far_end_for_still_in_pass(store):
    load_members(store, tickers(100), D1)
    receipt = load_members(store, csv("symbol,start,end", *(f"{each},{D1},2099-12-31" for each in tickers(100))), D2)
    assert (receipt.left, members(store.as_of())) == (0, tickers(100))


def test_an_old_list_is_held_against_the_one_of_its_day(store):
    load_members(store, tickers(100), D1)
    load_members(store, tickers(200), D3)
    load_members(store, tickers(101), D2)
    assert members(store.as_of(D2)) == tickers(101)
