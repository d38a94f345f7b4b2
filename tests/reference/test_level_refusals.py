"""A read never guesses a level. It names the instrument, the delivery and a command, which settles it."""

import pytest
from builders import D1, D2, D3, D4, D5, LATER, closes, load_actions, load_closes

import pit

pytestmark = pytest.mark.filterwarnings("ignore::pit.PitWarning")


def test_undeclared_basis(store):
    load_closes(store, {D1: 100, D2: 25}, basis=None)
    load_actions(store, f"{D2},split,4")
    with pytest.raises(pit.LevelError, match=r"A: delivery 1 .*pit declare --delivery 1 --basis"):
        closes(store.as_of())
    assert closes(store.as_of(), mode="delivered") == [100, 25]
    store.declare(delivery=1, basis="raw")
    assert closes(store.as_of()) == [25, 25]


def test_undeclared_basis_of_cash(store):
    load_closes(store, {D1: 100, D2: 96, D3: 24})
    load_actions(store, f"{D2},dividend,1", f"{D3},split,4", basis=None)
    for query in (store.as_of().bars("A"), store.as_of().actions("A")):
        with pytest.raises(pit.LevelError, match=r"A: delivery 2 .*pit declare --delivery 2 --basis"):
            query.to_pandas()
    store.declare(delivery=2, basis="split")
    assert closes(store.as_of()) == pytest.approx([24, 24, 24])


@pytest.mark.parametrize(("term", "day", "traded"), [("known_at", D2, 25), ("basis_date", D4, 100)])
def test_missing_basis_date(store, term, day, traded):
    load_closes(store, {D1: 25}, basis="split", known_at=None)
    load_actions(store, f"{D3},split,4")
    with pytest.raises(pit.LevelError, match=r"A: delivery 1 .*pit declare --delivery 1 --known-at"):
        closes(store.as_of())
    store.declare(delivery=1, **{term: day})
    assert closes(store.as_of(), mode="none") == [traded]


def test_impossible_cash(store):
    load_closes(store, {D1: 10, D2: 9})
    load_actions(store, f"{D2},dividend,10", known_at=D2)
    with pytest.raises(pit.LevelError, match=r"A: .* delivery 2 .*pit load actions"):
        closes(store.as_of())
    load_actions(store, f"{D2},dividend,1", known_at=D3)
    assert closes(store.as_of()) == pytest.approx([9, 9])


def test_doubled_split(store):
    load_closes(store, {D1: 100, D2: 50, D3: 51})
    load_actions(store, f"{D2},split,2")
    load_actions(store, f"{D3},split,2")
    with pytest.raises(pit.LevelError, match=r"A: .* delivery 3 .*pit void 3"):
        closes(store.as_of())
    store.void(3, reason="doubled split")
    assert closes(store.as_of()) == [50, 50, 51]


def test_unexplained_ratio(store):
    load_closes(store, {D1: 100, D2: 104, D3: 108, D4: 112}, basis="split")
    load_closes(store, {D2: 26, D3: 27, D4: 28, D5: 29}, basis="split")
    with pytest.raises(pit.LevelError, match=r"A: delivery 1 .* delivery 2 .*pit load actions"):
        closes(store.as_of())
    load_actions(store, f"{D5},split,4")
    assert closes(store.as_of()) == [25, 26, 27, 28, 29]


def test_as_traded_without_actions(store):
    load_closes(store, {D1: 25}, basis="split", known_at=LATER)
    load_actions(store, refused="HTTP 429")
    assert closes(store.as_of()) == [25]
    with pytest.raises(pit.LevelError, match=r"A: delivery 1 .*pit load actions FILE --symbol A --source v"):
        closes(store.as_of(), mode="none")
    load_actions(store)
    assert closes(store.as_of(), mode="none") == [25]
