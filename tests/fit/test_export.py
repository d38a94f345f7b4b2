import json

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from blake3 import blake3
from builders import D1, D2, D5, load_actions, load_closes, load_members

import pit


def read(folder, table, columns="*"):
    files = str(folder / table / "**" / "*.parquet")
    return duckdb.connect().execute(f"select {columns} from read_parquet(?) order by all", [files]).fetchall()


def test_duckdb_reads_what_the_view_knew(each_market, tmp_path):
    view, folder = each_market.as_of(D2), tmp_path / "new" / "out"
    files = view.export(folder).to_pandas()
    assert [name for name in files["file"] if "traded" not in name and name.startswith("bars")] == [
        "bars/year=2023/part-0.parquet",
        "bars/year=2024/part-0.parquet",
        "bars_5m/year=2024/month=6/part-0.parquet",
    ]
    assert read(folder, "bars", "symbol, year, close") == [
        *[("A", 2023, 90), ("A", 2024, 100), ("A", 2024, 102)],
        *[("B", 2024, 50), ("B", 2024, 510), ("OLD", 2024, 7)],
    ]
    assert read(folder, "rates", "value") == [(1.5,)]
    assert read(folder, "members", "symbol, current") == [("A", True), ("B", True), ("OLD", True)]
    manifest = json.loads((folder / "_manifest.json").read_text())
    assert (manifest["ref"], manifest["files"]) == (view.ref, files.to_dict("records"))
    assert sorted(folder.rglob("*.parquet")) == sorted(folder / name for name in files["file"])
    spark_takes = {
        pa.string(),
        pa.float64(),
        pa.int32(),
        pa.int64(),
        pa.bool_(),
        pa.date32(),
        pa.timestamp("us", "UTC"),
    }
    for each in manifest["files"]:
        file = pq.ParquetFile(folder / each["file"])
        assert (file.metadata.metadata[b"ref"].decode(), file.metadata.num_rows) == (view.ref, each["rows"])
        assert blake3((folder / each["file"]).read_bytes()).hexdigest() == each["hash"]
        assert set(file.schema_arrow.types) <= spark_takes


def test_tables_can_be_chosen(market, tmp_path):
    market.as_of(D5).export(tmp_path, tables=["bars_split_adjusted", "bars_as_traded"])
    assert sorted(each.name for each in tmp_path.iterdir()) == [
        "_manifest.json",
        "bars_as_traded",
        "bars_split_adjusted",
    ]
    assert [read(tmp_path, name, "time, close")[0][1] for name in ("bars_as_traded", "bars_split_adjusted")] == [90, 45]
    with pytest.raises(pit.NotFoundError, match="no table"):
        market.as_of(D5).export(tmp_path / "other", tables="../bars")


def test_an_export_says_how_many_files_it_has(market, tmp_path):
    assert "export of 1 file in" in repr(market.as_of(D5).export(tmp_path, tables="rates"))


def test_awkward_names_stay_out_of_paths(store, tmp_path):
    symbol, source = "../../A=1", "../up"
    load_closes(store, {D1: 10}, symbol, source=source)
    load_actions(store, symbol=symbol, source=source)
    load_members(store, [symbol], D1, effective=D1, universe="/root", source=source)
    files = store.as_of().export(tmp_path / "out").to_pandas()["file"]
    assert files.str.fullmatch(r"[a-z_]+/(year=2024/)?part-0\.parquet").all()
    assert read(tmp_path / "out", "bars", "symbol, source") == [(symbol, source)]


def test_nothing_is_replaced(market, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    for target in (tmp_path, tmp_path / "mine.txt", tmp_path / "mine.txt" / "below"):
        with pytest.raises(pit.InputError, match=r"in use|Cannot write"):
            market.as_of(D2).export(target)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("mine.txt", "mine")]


def test_a_refusal_leaves_nothing(store, tmp_path):
    load_closes(store, {"2023-12-29": 9, D1: 10}, basis="split")
    with pytest.warns(pit.PitWarning) as warned, pytest.raises(pit.LevelError, match="without bars_as_traded"):
        store.as_of().export(tmp_path / "exports" / "out")
    assert (len(warned), list((tmp_path / "exports").iterdir())) == (1, [])
