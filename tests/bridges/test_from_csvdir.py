import gzip

import pandas as pd
import pytest

import pit

HEADER = "date,open,high,low,close,volume,dividend,split\n"
DAILY = HEADER + (
    "2024-06-05,100,100,100,100,10,0.0,1.0\n2024-06-06,0,0,0,0,0,0.0,1.0\n"
    "2024-06-07,0,100,100,100,10,0.0,1.0\n2024-06-10,24,24,24,24,40,4.0,4.0\n"
)
MINUTE = "when,open,high,low,close,volume\n2024-06-07 13:31:00,1,1,1,99,5\n2024-06-07 20:00:00,1,1,1,100,5\n"
TERMS = {"source": "zipline", "calendar": "XNYS", "known_at": "2024-07-01"}


@pytest.fixture
def csvdir(tmp_path):
    for name, content in {
        "daily/brk.b.csv": DAILY.encode(),
        "daily/NA.csv.gz": gzip.compress(f"{HEADER}2024-06-10,5,5,5,5,1,0,1\n".encode()),
        "daily/notes.txt": b"Not for zipline",
        "minute/brk.b.csv": MINUTE.encode(),
    }.items():
        (tmp_path / "csvdir" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "csvdir" / name).write_bytes(content)
    return tmp_path / "csvdir"


@pytest.mark.filterwarnings("error::pit.PitWarning")
def test_a_csvdir_is_read_by_ziplines_conventions_in_one_commit(store, csvdir):
    receipt = store.load.csvdir(csvdir, **TERMS)
    assert (receipt.commit, receipt.new, receipt.actions, receipt.ignored) == (1, 6, 2, ())
    view = store.as_of()
    assert view.bars("BRK.B").adjusted("none").to_pandas()["open"].fillna(-1).tolist() == [100, -1, 24]
    assert view.bars("BRK.B").to_pandas()["close"].tolist() == pytest.approx([24, 24, 24])
    assert view.bars("NA").coverage()["actions"].tolist() == ["none"]
    minutes = view.bars("BRK.B", interval="1m").to_pandas()
    assert minutes["time"].tolist() == [pd.Timestamp("2024-06-07T13:30Z"), pd.Timestamp("2024-06-07T19:59Z")]
    assert DAILY.encode() in [store.audit.delivery(number).content for number in receipt.deliveries]
    assert store.audit.verify(deep=True).ok

    again = store.load.csvdir(csvdir, **TERMS)
    assert (again.commit, again.skipped, store.head) == (1, 3, 1)


def test_a_fault_or_a_dry_run_stores_nothing(store, csvdir):
    assert store.load.csvdir(csvdir, dry_run=True, **TERMS).new == 6
    with pytest.raises(pit.InputError, match="holds daily/ or minute/"):
        store.load.csvdir(csvdir / "daily", **TERMS)
    with pytest.raises(pit.InputError, match="does not say its calendar"):
        store.load.csvdir(csvdir, source="zipline")
    (csvdir / "minute/X.csv").write_text(MINUTE.replace("99", "high"))
    with pytest.raises(pit.InputError, match=r"X\.csv, line 2"):
        store.load.csvdir(csvdir, **TERMS)
    assert store.head == 0


def test_it_reads_as_zipline_itself_does(needs_zipline, csvdir, tmp_path):
    from zipline.data import bundles
    from zipline.data.bundles.csvdir import csvdir_equities

    for frame in ("daily", "minute"):
        (csvdir / frame / "brk.b.csv").rename(csvdir / frame / "x.csv")  # zipline cannot find a name with a dot
        span = {"start_session": pd.Timestamp("2024-06-05"), "end_session": pd.Timestamp("2024-06-10")}
        bundles.register(f"own-{frame}", csvdir_equities([frame], str(csvdir)), **span)
        bundles.ingest(f"own-{frame}")
    store = pit.connect(tmp_path / "store.db", create=True)
    store.load.csvdir(csvdir, **TERMS)

    daily, minute = bundles.load("own-daily"), bundles.load("own-minute")
    sid = daily.asset_finder.lookup_symbol("X", None).sid
    (_, split), (_, cash) = (
        daily.adjustment_reader.get_adjustments_for_sid(n, sid)[0] for n in ("splits", "dividends")
    )
    assert store.as_of().bars("X").panel("close").iloc[0, 0] == pytest.approx(100 * split * cash)
    for bar in store.as_of().bars("X", interval="1m").adjusted("none").to_pandas().itertuples():
        assert minute.equity_minute_bar_reader.get_value(0, bar.time + pd.Timedelta("1min"), "close") == bar.close


def test_a_symbol_with_daily_and_minute_actions_is_loaded_once(store, csvdir):
    (csvdir / "minute/brk.b.csv").write_text(f"{HEADER}2024-06-07 13:31:00,1,1,1,99,5,0,1\n")
    first, again = (store.load.csvdir(csvdir, source="zipline", calendar="XNYS") for _ in range(2))
    assert (again.commit, again.skipped, store.head) == (first.commit, 3, 1)


def test_a_copy_of_a_file_does_not_correct_it(store, csvdir):
    (csvdir / "daily/brk.b.csv.bak").write_text(DAILY.replace("24,40", "25,40"))
    with pytest.warns(pit.PitWarning, match=r"not loaded.*brk\.b\.csv\.bak"):
        assert store.load.csvdir(csvdir, **TERMS).revised == 0
    (csvdir / "daily/NA.csv").write_text(DAILY)
    with pytest.raises(pit.InputError, match="both the bars of NA"):
        store.load.csvdir(csvdir, **TERMS)
