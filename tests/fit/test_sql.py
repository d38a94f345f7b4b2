import random
from datetime import date

import pandas as pd
import pyarrow as pa
import pytest
from builders import D1, D2, D3, D4, D5, LATER, csv, load_actions, load_closes, load_members, load_symbols

import pit
from pit.bars.reading import Reading


def rows(view, statement, *parameters, **options):
    return [tuple(row.values()) for row in view.sql(statement, *parameters, **options).to_arrow().to_pylist()]


@pytest.mark.parametrize("backfill", [True, False])
@pytest.mark.parametrize("day", [D2, D5])
def test_bars_are_those_of_the_views_own_query(market, day, backfill):
    view = market.as_of(day, backfill=backfill)
    symbols = view.instruments().to_pandas()["symbol"]
    modes = {"bars": "all", "bars_as_traded": "none", "bars_5m_split_adjusted": "splits"}
    for table, mode in modes.items():
        found = view.sql(f"select * exclude (source, id) from {table} order by symbol, time")
        own = view.bars(symbols, interval="5m" if "5m" in table else "1d").adjusted(mode).quiet_table()
        with pit.errors.collected_warnings():
            assert found.to_arrow().equals(own, check_metadata=True)


def test_no_table_sees_past_the_views_time(each_market):
    early, late = each_market.as_of(D2), each_market.as_of(D5)
    for statement, then, now in [
        (f"select close from bars where time = '{D2}' order by symbol", [102, 510], [51, 51]),
        ("select count(*) from bars", [6], [8]),
        ("select symbol from instruments", ["A", "B", "OLD"], ["A", "B", "NEW", "OLD"]),
        ("select distinct symbol from datasets where symbol like 'N%'", [], ["NEW"]),
        ("select value from actions", [], [2]),
        ("select symbol from members where current", ["A", "B", "OLD"], ["A", "B"]),
        ('select count("end") from members', [0], [1]),
        ("select value from rates", [1.5], [1.7]),
        ("select min_size from terms", [0.5], [2]),
    ]:
        assert [[value for (value,) in rows(view, statement)] for view in (early, late)] == [then, now], statement


def test_every_table_answers_on_an_empty_store_and_a_full_one(each_market, store):
    for view in (store.as_of(), each_market.as_of(D5)):
        names = [name for (name,) in rows(view, "show tables")]
        counts = dict(rows(view, " union all ".join(f"select '{name}', count(*) from {name}" for name in names)))
        assert counts.keys() >= {"bars", "contracts", "observations", "rolls", "roots", "forecasts"}
        assert (counts["members"], counts["calendars"] > 5000) == ((3, True) if view.commit else (0, False))


def test_futures_and_forecasts_are_tables_too(store):
    prices = csv("date,close,settle", "2015-12-10,2050,2051", "2015-12-11,2010,2011")
    store.load.futures(prices, symbol="ESZ2015", source="cme", known_at="2015-12-12")
    load_closes(store, {D1: 10}, source="cme")
    load_actions(store, source="cme")
    store.load.forecasts(csv("symbol,value", "A,0.01"), model="m", inputs=store.as_of(D1).bars("A"))
    joined = "select root, value, close from contracts join observations using (symbol) join bars_as_traded using (id)"
    assert rows(store.as_of(), f"{joined} where date = time and field = 'settlement' order by time")[0] == (
        ("ES", 2051, 2050)
    )
    assert rows(store.as_of(), "select symbol, model, value from forecasts") == [("A", "m", 0.01)]


def test_a_statement_reaches_nothing_but_its_tables(market, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".tmp").mkdir()  # where DuckDB would spill, and so allow reading
    for name in ("later.csv", ".tmp/later.csv"):
        (tmp_path / name).write_text("close\n1\n")
    pit.connect("other.db", create=True).close()
    before, view = sorted(tmp_path.rglob("*")), market.as_of(D2)
    in_python = pa.table({"close": [1]})  # noqa: F841
    for statement in [
        "select * from 'later.csv'",
        "select * from read_text('.tmp/later.csv')",
        "select * from read_blob('other.db')",
        "select * from glob('*')",
        "select * from sqlite_scan('other.db', 'block')",
        "select * from query('from read_csv(''later.csv'')')",
        "select * from in_python",
        "select * from statement",
        "select getenv('HOME')",
        "attach 'other.db'",
        "copy bars to 'out.csv'",
        "explain analyze copy bars to 'out.csv'",
        "copy (pivot bars on symbol using sum(close)) to 'out.csv'",
        "load json",
        "set enable_external_access = true",
        "explain analyze set enable_external_access = true",
        "select 1; select 2",
        "create table kept as select 1",
        "",
    ]:
        with pytest.raises(pit.InputError):
            view.sql(statement).to_arrow()
    assert sorted(tmp_path.rglob("*")) == before
    settings = "select current_setting('lock_configuration'), current_setting('python_enable_replacements')"
    assert rows(view, settings) == [(True, False)]


def test_parameters_are_bound_and_stay_text(market):
    view, given = market.as_of(D2), ["A", date(2024, 6, 4)]
    query = view.sql("select close from bars where symbol = ? and time >= ?", given)
    given[0] = "B"
    assert query.to_pandas()["close"].tolist() == [102]
    assert query.to_pandas().attrs == {"ref": view.ref}
    assert rows(view, "select close from bars where symbol = $s", {"s": "A' or '1' = '1"}) == []


@pytest.mark.parametrize(
    ("statement", "parameters", "said"),
    [
        ("selec 1", None, "syntax error"),
        ("select clos from bars", None, "close"),
        ("select * from prices", None, "nothing else: bars, "),
        ("select ?", None, "parameter"),
        ("select ?", "A", "Give a list"),
        ("select ?", [object()], "object"),
        ("select symbol::int from bars", None, "Conversion"),
        ("select if(i < 900000, i, error('late')) from range(1000000) t(i)", None, "late"),
        ("select '\ud800'", None, "SQL"),
        (None, None, "is not SQL"),
    ],
)
def test_a_bad_statement_is_an_input_error(market, statement, parameters, said):
    with pytest.raises(pit.InputError, match=said):
        market.as_of(D2).sql(statement, parameters).to_arrow()


def test_each_interval_is_from_the_first_named_source_that_has_it(store):
    for source, close in (("daily", 10), ("both", 11)):
        load_closes(store, {D1: close}, source=source)
    for source, interval in (("both", "1m"), ("unnamed", "5m")):
        load_closes(store, {f"{D1}T14:00Z": 12}, source=source, interval=interval, known_at=D1)
    view, named = store.as_of(D2), ["daily", "both"]
    each = "select close, source from bars_as_traded union all select close, source from bars_1m_as_traded order by 1"
    assert rows(view, each, source=named) == [(10, "daily"), (12, "both")]
    assert ("bars_5m",) not in rows(view, "show tables", source=named)


def test_sources_are_never_mixed_silently(store):
    for source, close in (("v", 10), ("w", 11)):
        load_closes(store, {D1: close}, source=source)
        load_members(store, ["A"], D1, effective=D1, source=f"{source}-lists")
    view, closes = store.as_of(D2), "select close, source from bars_as_traded"
    for statement in (closes, "select count(*) from members"):
        with pytest.raises(pit.AmbiguousError, match="several sources"):
            rows(view, statement)
    assert rows(view, "select count(*) as members, 1 as bars from instruments") == [(1, 1)]
    both = "select b.source, m.source from bars_as_traded b join members m using (id)"
    assert rows(view, both, source=["w", "v-lists"]) == [("w", "v-lists")]
    with pytest.raises(pit.NotFoundError, match="source called 'x'"):
        view.sql(closes, source="x")
    store.declare(source="v", priority=1)
    assert rows(store.as_of(D2), closes) == [(10, "v")]


def test_a_reads_refusals_and_warnings_come_through(store):
    load_closes(store, {D1: 10}, basis="split")
    with pytest.raises(pit.LevelError):
        rows(store.as_of(), "select close from bars_as_traded")
    with pytest.warns(pit.PitWarning, match="not covered for A") as warned:
        rows(store.as_of(), "select a.close from bars a join bars b using (time)")
    assert len(warned) == 1


def test_a_reused_ticker_is_one_instrument_in_every_table(store):
    load_symbols(store, "1,X,2020-01-01,2024-06-04", "2,X,2024-06-05,")
    load_closes(store, {D1: 10}, "X")
    load_closes(store, {D5: 99}, "X")
    load_members(store, ["X"], D1, effective=D1)
    assert rows(store.as_of(LATER), "select close from members join bars_as_traded using (symbol)") == [(10,)]


def test_a_field_may_have_the_name_of_another_column(store):
    store.load.bars(csv("time,close,year", f"{D1},10,7"), symbol="A", source="v", basis="raw", known_at=D1)
    assert rows(store.as_of(), "select year_ from bars_as_traded") == [(7,)]


def test_a_filter_narrows_the_read(market, monkeypatch):
    read, parts = [], Reading.parts

    def counted(reading, fields, *others):
        for part in parts(reading, fields, *others):
            read.append((len(part.time), *fields))
            yield part

    monkeypatch.setattr(Reading, "parts", counted)
    for statement, expected in [
        ("select close from bars where symbol = 'B'", (2, "close")),
        (f"with b as (from bars) select volume from b where symbol in ('A', 'OLD') and time = '{D1}'", (2, "volume")),
        (f"select count(*) from bars where time > '{D2}'", (2,)),
        (f"select count(*) from bars_5m where time >= '{D2} 12:00:00+00'", (1,)),
    ]:
        read.clear()
        rows(market.as_of(D5), statement)
        assert read == [expected], statement


def test_narrowing_never_changes_an_answer(market):
    tests = ["symbol = 'A'", "symbol <> 'B'", "symbol in ('B', 'NEW', 'none')", "symbol > 'B'", "id < 3"]
    tests += [
        f"time {sign} '{day}'" for sign, day in zip(("<", "<=", "=", ">", ">="), (D2, D2, D4, D1, D5), strict=True)
    ]
    tests += ["time > '2030-01-01'", f"time in ('{D1}', '{D5}')", "volume is null", "close > 50", "year(time) = 2023"]
    choose, view = random.Random(1), market.as_of(D5)
    conditions = [
        *tests,
        *(
            choose.choice(["{} and {}", "{} or {}", "not ({}) and {}"]).format(*choose.sample(tests, 2))
            for _ in range(25)
        ),
    ]
    # A select list is never pushed down.
    plain = ", ".join(f"coalesce(sum(close) filter ({each}), 0)" for each in conditions)
    narrowed = ", ".join(f"(select coalesce(sum(close), 0) from bars where {each})" for each in conditions)
    assert rows(view, f"select {narrowed}") == rows(view, f"select {plain} from bars")


def test_results_stream(market):
    statement = "select if(i < ?, i, error('it ran to the end')) from range(50000000) t(i)"
    reader = market.as_of(D2).sql(statement, [49_000_000]).batches(2048)
    assert [len(reader.read_next_batch()) for _ in range(2)] == [2048, 2048]


def test_results_have_the_usual_types(market):
    statement = "select min(time) as day, sum(1) as count, 0.1 + 0.2 as sum, 1 as sum from bars"
    frame = market.as_of(D3).sql(statement).to_pandas()
    assert frame.to_dict("records") == [{"day": pd.Timestamp("2023-12-29"), "count": 6, "sum": 0.3, "sum_": 1}]
    wide = market.as_of(D3).sql("pivot bars on symbol using max(close) group by source").to_pandas()
    assert wide[["A", "B"]].to_numpy().tolist() == [[102, 510]]


def test_a_gap_between_times_is_a_duration_in_every_form(market):
    view = market.as_of(D2)
    gaps = view.sql("select time - lag(time) over (order by time) as gap from bars_5m_as_traded order by time")
    gap = pd.Timedelta(days=1, hours=6, minutes=25)
    assert (gaps.to_polars()["gap"].to_list(), gaps.to_pandas()["gap"].max()) == ([None, gap], gap)
    with pytest.raises(pit.InputError, match="no fixed length"):
        rows(view, "select interval 1 month")


def test_a_parameter_may_be_any_collection_of_symbols(market):
    view, counted = market.as_of(D2), "select count(*) from instruments where symbol in ?"
    for symbols in (pd.Index(["A", "B"]), pd.Series(["A", "B"]), {"A", "B"}, ("A", "B")):
        assert rows(view, counted, [symbols]) == [(2,)]
    with pytest.raises(pit.InputError, match="BarsQuery"):
        rows(view, counted, [view.bars("A")])


def test_a_statement_says_where_its_lineage_is(market):
    with pytest.raises(pit.InputError, match=r"\.bars\('AAPL'\)\.lineage"):
        market.as_of(D2).sql("from bars").lineage()
