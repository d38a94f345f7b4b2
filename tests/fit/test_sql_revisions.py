import pytest
from builders import D1, D2, D3, D4, D5, csv, load_actions, load_closes

import pit


def rows(store, statement, **options):
    return [tuple(row.values()) for row in store.audit.sql(statement, **options).to_arrow().to_pylist()]


def test_every_delivered_bar_agrees_with_its_trace(each_market):
    shared = ["close", "known_at", "recorded_at", "commit", "delivery", "line"]
    for symbol in ("A", "B"):  # a repeat, and a correction
        statement = f"select {', '.join(shared)} from bars where symbol = ? and time = ? order by delivery"
        found = each_market.audit.sql(statement, [symbol, D2]).to_pandas()
        assert len(found) == 2
        assert found.equals(each_market.audit.trace(symbol, D2).deliveries[shared])
    assert rows(each_market, "select interval, count(*) from bars group by all order by all") == [("1d", 10), ("5m", 2)]


def test_every_table_answers(each_market, store):
    for each, expected in ((each_market, [2, 5, 1, 2]), (store, [0, 0, 0, 0])):
        names = [name for (name,) in rows(each, "show tables")]
        counts = dict(rows(each, " union all ".join(f"select '{name}', count(*) from {name}" for name in names)))
        assert [counts[name] for name in ("rates", "members", "actions", "terms")] == expected
        assert (counts["commits"], counts["deliveries"]) == (each.head + 1, len(each.deliveries()))
    assert rows(each_market, "select distinct effective::text from members order by all") == [(D1,), (D3,)]


def test_voids_and_later_commits_follow_the_pin(store):
    load_closes(store, {D1: 10})
    wrong = load_closes(store, {D1: 99}, "WRONG")
    load_actions(store, f"{D2},split,2")
    store.void(wrong.delivery, reason="wrong symbol")
    statement = "select symbol, void, reason from bars join deliveries using (delivery) order by symbol"
    assert rows(store, statement) == [("A", False, None), ("WRONG", True, "wrong symbol")]
    assert rows(store, statement, commit=wrong.commit) == [("A", False, None), ("WRONG", False, None)]
    counts = "select (select count(*) from actions), (select count(*) from declarations where name = 'void')"
    assert (rows(store, counts, commit=wrong.commit), rows(store, counts)) == ([(0, 0)], [(1, 1)])
    assert store.audit.sql(counts, commit=1).to_pandas().attrs["ref"] == store.as_of(commit=1).ref


@pytest.mark.parametrize("order", [1, -1])
def test_withdrawals_show_in_any_load_order(store, order):
    for days, known in [((D1, D2, D3), D4), ((D1, D3), D5)][::order]:
        load_closes(store, dict.fromkeys(days, 10), known_at=known, complete=True)
        rates = csv("date,value", *(f"{day},1" for day in days))
        store.load.rates(rates, series="R", source="v", known_at=known, complete=True)
        load_actions(store, *(f"{day},dividend,1" for day in days), known_at=known, complete=True)
    for table, time, value in (("bars", "time", "close"), ("rates", "date", "value"), ("actions", "ex_date", "value")):
        statement = f"select known_at::date::text, withdrawn, {value}, line from {table} where {time} = '{D2}'"
        expected = [(D4, False, 10 if table == "bars" else 1, 3), (D5, True, None, None)]
        assert rows(store, f"{statement} order by known_at") == expected


def test_a_bar_delivered_before_its_close_is_marked(store):
    load_closes(store, {D1: 10, D2: 11}, known_at=f"{D2}T15:00Z", calendar="XNYS")
    assert rows(store, "select close, unfinished, basis from bars") == [(10, False, "raw"), (11, True, "raw")]


def test_it_is_sealed_too(market):
    with pytest.raises(pit.InputError, match="nothing else"):
        rows(market, f"select * from read_text('{__file__}')")
