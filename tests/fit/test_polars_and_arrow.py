import sys
from datetime import UTC, date, datetime
from importlib import import_module

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from builders import D1, D2, D5, closes, members

import pit
from pit.bars.reading import Reading

DAY, KNOWN = date(2024, 6, 3), {"source": "v", "known_at": D5}
BARS = pl.DataFrame({"symbol": ["A"], "time": [DAY], "close": [10.5], "volume": [100]})
FORMS = {
    "eager": lambda frame: frame,
    "lazy": lambda frame: frame.lazy(),
    "duckdb": lambda frame: duckdb.connect().from_arrow(frame.to_arrow()),
    "table": pa.table,
    "stream": lambda frame: pa.RecordBatchReader.from_stream(frame),  # with Polars' own string views
}


@pytest.fixture
def local(tmp_path):
    with pit.connect(tmp_path / "store.db", create=True) as store:
        yield store


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_kind_loads_from_a_frame(local, form):
    def frame(**columns):
        made = pl.DataFrame({name: [value] for name, value in columns.items()})
        return form(made.with_columns(pl.selectors.by_name("symbol", "type", require_all=False).cast(pl.Categorical)))

    load = local.load
    load.bars(form(BARS), basis="raw", calendar="XNYS", **KNOWN)
    load.actions(frame(symbol="A", ex_date=date(2024, 6, 4), type="split", value=2), basis="raw", **KNOWN)
    load.members(frame(symbol="A", start=DAY, end=None), universe="u", **KNOWN)
    load.instruments(frame(symbol="A", name="Acme", listed=DAY), **KNOWN)
    load.rates(frame(date=DAY, value=1.5, known_at=datetime(2024, 6, 4, tzinfo=UTC)), series="R", source="v")
    load.terms(frame(symbol="A.CFD", min_size=0.5), **KNOWN)
    load.roots(frame(root="ES", tick_size=0.25), **KNOWN)
    load.contracts(frame(symbol="ESU2024", last_trade=date(2024, 9, 20)), **KNOWN)
    load.futures(frame(date=DAY, close=5000, settle=5001), symbol="ESU2024", **KNOWN)
    load.rolls(frame(date=DAY, contract="ESU2024"), root="ES", **KNOWN)
    load.sessions(frame(date=date(2024, 6, 6), status="closed"), calendar="XNYS", **KNOWN)
    load.forecasts(frame(symbol="A", value=0.25), model="m", inputs=local.as_of(D1).bars("A"))
    view = local.as_of()
    assert (closes(view), members(view), view.instrument("A").name) == ([5.25], ["A"], "Acme")
    assert view.calendar("XNYS").status("2024-06-06") == "holiday"
    found = {"rates": "value", "terms": "min_size", "roots": "tick_size", "observations": "value"}
    found |= {"forecasts": "value", "contracts": "last_trade", "rolls": "contract"}
    assert [getattr(view, kind)().to_polars()[column].item() for kind, column in found.items()] == [
        *(1.5, 0.5, 0.25, 5001, 0.25, datetime(2024, 9, 20), "ESU2024")
    ]


@pytest.mark.parametrize("column", [pl.Series, pa.array, lambda names: pa.chunked_array([names])])
def test_a_column_of_tickers_is_a_list_of_members(local, column):
    local.load.members(column(["A", "B"]), universe="u", **KNOWN)
    assert members(local.as_of()) == ["A", "B"]


def test_every_usual_dtype_loads(local):
    kinds = {
        "symbol": [pl.Categorical, pl.Enum(["B", "A"])],
        "time": [pl.String, pl.Datetime("ms"), pl.Datetime("ns"), pl.Datetime("us", "UTC")],
        "close": [pl.Float32, pl.Decimal(10, 2), pl.String],
        "volume": [pl.Int8, pl.UInt16, pl.UInt32, pl.UInt64, pl.Int128, pl.Decimal(38, 0)],
    }
    for number, (column, kind) in enumerate((name, each) for name in kinds for each in kinds[name]):
        frame = BARS.with_columns(pl.col(column).cast(kind), empty=None)
        local.load.bars(frame, basis="raw", source=f"s{number}", known_at=D5)
        found = local.as_of().bars("A", f"s{number}").adjusted("none").to_polars()
        assert found.select(BARS.columns).rows() == [("A", datetime(2024, 6, 3), 10.5, 100)], kind


def test_a_series_is_a_list_of_members(local):
    local.load.members(pl.Series(["B", "A"]), universe="u", effective=D1, **KNOWN)
    assert members(local.as_of()) == ["A", "B"]


def test_a_frame_that_cannot_be_made_is_an_input_error(local):
    failing = BARS.lazy().with_columns(pl.col("symbol").cast(pl.Int64))
    for data in (failing, duckdb.connect().sql("select error('no') as close"), pa.chunked_array([[1.5]])):
        with pytest.raises(pit.InputError, match="cannot be read"):
            local.load.bars(data, **KNOWN)
    assert local.head == 0


def test_every_result_leaves_as_polars_and_as_a_stream(market):
    view, replay = market.as_of(D5), market.replay(D1, D2)
    bars = view.bars(["A", "B"])
    for result in (
        *(bars, view.universe("u"), view.actions("A"), view.rates(), view.instruments(), replay.bars("A")),
        *(view.sql("from rates"), market.audit.trace("B", D2), bars.lineage(), market.audit.diff(D2, D5)),
    ):
        table = result.to_arrow()
        assert len(table)
        assert pa.table(result).equals(table, check_metadata=True)
        assert result.to_polars().to_dicts() == pl.DataFrame(result).to_dicts() == table.to_pylist()
    assert duckdb.connect().sql("select max(close) from bars").fetchall() == [(52,)]


def test_a_stream_of_bars_is_never_held_whole(market, monkeypatch):
    monkeypatch.delattr(Reading, "long")
    assert len(pa.RecordBatchReader.from_stream(market.as_of(D5).bars("A")).read_all()) == 4


@pytest.mark.parametrize(
    ("library", "use"),
    [
        ("polars", lambda view: view.rates().to_polars()),
        ("duckdb", lambda view: view.sql("select 1").to_arrow()),
        ("matplotlib", lambda view: view.rates().plot()),
        ("fastapi", lambda _: import_module("pit.web")),
    ],
)
def test_a_missing_extra_says_how_to_install_it(market, monkeypatch, library, use):
    monkeypatch.setitem(sys.modules, library, None)
    for module in ("pit.sql.engine", "pit.plotting", "pit.web"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    with pytest.raises(pit.MissingExtraError, match=f"pip install '{library}>="):
        use(market.as_of(D5))
