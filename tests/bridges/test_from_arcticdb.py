"""Against real ArcticDB, on LMDB."""

import random
import traceback
from datetime import UTC, datetime
from time import sleep

import numpy as np
import pandas as pd
import pytest

import pit

pytestmark = pytest.mark.filterwarnings("error::pit.PitWarning")
DAYS = pd.bdate_range("2024-01-02", periods=200)
DAILY = {"source": "desk", "interval": "1d", "basis": "raw"}


@pytest.fixture
def library(needs_arcticdb, tmp_path):
    import arcticdb

    # Small segments, so that versions share some and rewrite others.
    options = arcticdb.LibraryOptions(rows_per_segment=3, columns_per_segment=2, dynamic_schema=False)
    return arcticdb.Arctic(f"lmdb://{tmp_path}/arctic?map_size=100MB").create_library("prices", options)


@pytest.fixture
def local(tmp_path):
    """For tests in which the database plays no part."""
    with pit.connect(tmp_path / "local.db", create=True) as store:
        yield store


def closes(*values, start=0):
    return pd.DataFrame({"close": np.array(values, float)}, DAYS[start : start + len(values)])


def when(item):
    return pd.Timestamp(item.timestamp, tz="UTC").ceil("us")


def ours(store, time=None, symbol="A", field="close", **pin):
    return store.as_of(time, **pin).bars(symbol).adjusted("none").quietly()[field].tolist()


def random_frame(rng, layout, days):
    def values(count):
        return [rng.choice([10.0, 10.0, 10.0, 11.0, 12.5, np.nan]) for _ in range(count)]

    if layout == "wide":
        return pd.DataFrame({ticker: values(len(days)) for ticker in "ABC"}, days)
    if layout == "each":
        return pd.DataFrame({"close": values(len(days)), "volume": values(len(days))}, days)
    frame = pd.DataFrame({"ticker": list("AB") * len(days), "close": values(2 * len(days))}, days.repeat(2))
    return frame.rename_axis("date").set_index("ticker", append=True) if layout == "levels" else frame


def change_at_random(rng, library, layout, symbol, zone):
    days = DAYS.tz_localize(zone)
    versions = sorted(key.version for key in library.list_versions(symbol))
    step = rng.choice(["append"] * 3 + ["update"] * 3 + ["write", "cut", "delete", "note"]) if versions else "write"
    start, count = rng.randrange(8), rng.randrange(1, 6)
    if step == "append":
        times = library.read(symbol).data.index.get_level_values(0)
        start = days.searchsorted(times.max()) + rng.randrange(3) if len(times) else 0  # at times, the same day again
        library.append(symbol, random_frame(rng, layout, days[start : start + count]))
    elif step == "update":
        library.update(symbol, random_frame(rng, layout, days[start : start + 2 * count : rng.choice([1, 2])]))
    elif step == "write":
        library.write(symbol, random_frame(rng, layout, days[start : start + 2 * count]))
    elif step == "cut":
        library.delete_data_in_range(symbol, (days[start], days[start + count]))
    elif step == "delete" and len(versions) > 1:
        library.delete(symbol, versions=rng.choice(versions[1:]))
    else:
        library.write_metadata(symbol, {"checked": True})


def theirs(library, layout, symbol, time):
    """By ticker, day and field."""
    frame = library.read(symbol, as_of=time).data
    frame = frame.reset_index("ticker") if layout == "levels" else frame
    bars = {}
    for day, row in zip(frame.index, frame.to_dict("records"), strict=True):
        if layout == "wide":
            found = {ticker: {symbol: value} for ticker, value in row.items()}
        else:
            found = {row.pop("ticker", symbol): row}
        bars |= {(ticker, day.date()): bar for ticker, bar in found.items() if not np.isnan([*bar.values()]).all()}
    return {(*key, field): value for key, bar in bars.items() for field, value in bar.items() if value == value}


@pytest.mark.parametrize(
    ("layout", "symbols", "zone"),
    [
        ("each", ["A", "B"], None),
        ("long", ["all"], "Asia/Tokyo"),
        ("levels", ["all"], None),
        ("wide", ["close", "volume"], "America/New_York"),
    ],
)
def test_a_view_as_of_any_time_equals_arcticdbs_own_read(local, library, layout, symbols, zone):
    rng = random.Random(layout)
    wide = {"wide": dict(zip(symbols, symbols, strict=True))} if layout == "wide" else {}
    times = [datetime.now(UTC)]
    for step in range(24):
        change_at_random(rng, library, layout, symbols[step % len(symbols)], zone)
        times.append(datetime.now(UTC))
        if step % 6 == 5:
            local.load.arcticdb(library, **DAILY, **wide)
    born = {symbol: min(each.date for each in library.list_versions(symbol).values()) for symbol in symbols}
    tickers, answers = local.as_of().instruments().to_pandas()["symbol"].tolist(), set()
    for time in times:
        expected = {}
        for symbol in (symbol for symbol in symbols if born[symbol] <= time):
            expected |= theirs(library, layout, symbol, time)
        found = {
            (row["symbol"], row["time"].date(), field): row[field]
            for row in local.as_of(time).bars(tickers).adjusted("none").quietly().to_dict("records")
            for field in ("close", "volume")
            if not np.isnan(row.get(field, np.nan))
        }
        assert found == expected
        answers.add(frozenset(found.items()))
    assert len(answers) > 7
    assert local.audit.verify(deep=True).ok


def test_a_version_is_known_from_its_own_timestamp_and_can_be_traced(local, library):
    first, second = library.write("A", closes(1, 2)), library.update("A", closes(3, start=1))
    receipt = local.load.arcticdb(library, **DAILY)
    assert (receipt.commit, receipt.rows, receipt.ignored) == (1, 3, ())
    tick = pd.Timedelta(microseconds=1)
    assert [ours(local, when(item) + shift) for item in (first, second) for shift in (-tick, 0 * tick)] == [
        [],
        [1, 2],
        [1, 2],
        [1, 3],
    ]
    assert "A v1" in local.audit.trace("A", "2024-01-03").revisions["text"].iloc[-1]


def test_running_it_again_adds_only_what_is_new(store, library):
    library.write("A", closes(1, 2))
    library.write("B", closes(5))
    assert store.load.arcticdb(library, dry_run=True, **DAILY).commit is None
    assert store.load.arcticdb(library, **DAILY).new == 3
    again = store.load.arcticdb(library, **DAILY)
    assert (again.commit, again.skipped, store.head) == (1, 2, 1)
    library.append("A", closes(3, start=2))
    more = store.load.arcticdb(library, **DAILY)
    assert (more.commit, more.rows, more.skipped, ours(store)) == (2, 1, 1, [1, 2, 3])


def test_pruning_keeps_the_history_that_was_imported(store, library):
    first = library.write("A", closes(1, 2, 3))
    store.load.arcticdb(library, **DAILY)
    library.write("A", closes(1, 4), prune_previous_versions=True)
    assert store.load.arcticdb(library, **DAILY).rows == 2
    assert (ours(store, when(first)), ours(store)) == ([1, 2, 3], [1, 4])


def test_a_deleted_version_leaves_new_views_but_not_old_pins(store, library):
    first = library.write("A", closes(1))
    library.write("A", closes(1, 2))
    wrong = library.write("A", closes(99, 2, 99))
    store.load.arcticdb(library, **DAILY)
    library.delete("A", versions=[0, 2])
    store.load.arcticdb(library, **DAILY)
    assert (ours(store, when(first)), ours(store, when(wrong)), ours(store)) == ([1], [1, 2], [1, 2])
    assert ours(store, when(wrong), commit=1) == [99, 2, 99]
    assert store.load.arcticdb(library, **DAILY).skipped == 1


def test_a_deleted_symbol_is_withdrawn_from_when_that_is_seen(store, library):
    first = library.write("A", closes(1, 2))
    store.load.arcticdb(library, **DAILY)
    library.delete("A")
    assert store.load.arcticdb(library, **DAILY).withdrawn == 2
    assert (ours(store, when(first)), ours(store)) == ([1, 2], [])
    assert store.load.arcticdb(library, **DAILY).skipped == 1
    library.write("A", closes(7, start=1))
    store.load.arcticdb(library, **DAILY)
    assert ours(store) == [7]


def test_versions_that_only_a_snapshot_keeps_are_reported(local, library):
    library.write("A", closes(1))
    library.snapshot("old")
    library.write("A", closes(2), prune_previous_versions=True)
    with pytest.warns(pit.PitWarning, match="Deleted versions of A survive in snapshots"):
        assert local.load.arcticdb(library, **DAILY).rows == 1


def test_appends_are_read_and_stored_once_each(local, library, monkeypatch):
    for day in range(40):
        library.append("A", closes(day + 1, start=day))
    read, sizes = library.read, []
    monkeypatch.setattr(library, "read", lambda *a, **k: (item := read(*a, **k), sizes.append(len(item.data)))[0])
    library.update("A", closes(0.5, start=30))
    assert local.load.arcticdb(library, **DAILY).rows == 41
    assert sum(sizes) <= 44


def test_a_bar_written_before_its_close_is_served_from_the_next_version(local, library):
    start = pd.Timestamp.now("UTC").floor("s")
    library.write("A", pd.DataFrame({"close": [1.0, 2.0]}, [start - pd.Timedelta(seconds=1), start]))
    how = DAILY | {"interval": "1s"}
    assert local.load.arcticdb(library, **how).new >= 1
    sleep(max(0, start.timestamp() + 1.001 - datetime.now(UTC).timestamp()))
    library.write_metadata("A", {})
    local.load.arcticdb(library, **how)
    assert ours(local) == [1, 2]


def test_intraday_times_need_a_zone(local, library):
    library.write("A", pd.DataFrame({"Close": [1.0]}, pd.to_datetime(["2024-01-02 09:30"])))
    with pytest.raises(pit.InputError, match=r"prices/A v0.*has no time zone"):
        local.load.arcticdb(library, **DAILY | {"interval": "1m"})
    local.load.arcticdb(library, zone="America/New_York", **DAILY | {"interval": "1m"})
    assert ours(local, field="time") == [pd.Timestamp("2024-01-02T14:30Z")]


def test_backfill_assumes_every_field_of_a_wide_table(local, library):
    library.write("px", closes(1, 2).rename(columns={"close": "A"}))
    library.write("shares", closes(10, 20).rename(columns={"close": "A"}))
    local.load.arcticdb(library, wide={"close": "px", "volume": "shares"}, backfill=True, **DAILY)
    assert (ours(local, "2024-01-02"), ours(local, "2024-01-02", field="volume")) == ([1], [10])


def test_a_real_restated_file_reads_as_traded(local, library, data):
    library.write(
        "AAPL",
        pd.read_csv(data / "bars/vintages/AAPL_2024-03-09.csv", index_col=0, parse_dates=True)["2020-08":"2020-09"],
    )
    receipt = local.load.arcticdb(library, backfill=True, calendar="XNYS", **DAILY | {"basis": "split"})
    assert receipt.ignored == ("Adj Close",)
    actions = data / "bars/vintages/AAPL_actions_2024-03-09.csv"
    local.load.actions(actions, source="desk", symbol="AAPL", basis="split")
    assert ours(local, "2020-08-28", "AAPL")[-1] == pytest.approx(499.23)


class Explosive:
    def __reduce__(self):
        return pytest.fail, ("A pickle was run",)


def test_what_cannot_be_imported_is_refused_and_nothing_is_stored(local, library):
    library.write("A", closes(1))
    library.write("all", closes(2).assign(symbol="A"))
    library.write_pickle("model", Explosive())
    for given, message in [
        ({"basis": None}, "never guessed"),
        ({"known_at": "2024-01-05"}, "known_at= does not apply"),
        ({"symbols": []}, "no symbols"),
        ({"symbols": "AA"}, "Did you mean A"),
        ({"symbols": ["A", "all"]}, "both have bars of one ticker"),
        ({"wide": {"close": "all"}}, "prices/all v0"),
        ({"wide": {"time": "A"}}, "not a field"),
        ({}, "could not read version 0 of 'model'"),
    ]:
        with pytest.raises(pit.PitError, match=message):
            local.load.arcticdb(library, **DAILY | given)
    assert local.head == 0
    local.load.arcticdb(library, symbols="A", **DAILY)
    with pytest.raises(pit.InputError, match="differs from 'raw'"):
        local.load.arcticdb(library, symbols="A", **DAILY | {"basis": "split"})


@pytest.mark.parametrize(
    "uri",
    ["s4://bucket?access=KEYKEYKEY&secret=hunter2/hunter2", "mongo://me:hunter2@", "lmdb://{folder}?secret=hunter2"],
)
def test_credentials_reach_no_error_or_log(needs_arcticdb, local, tmp_path, capfd, caplog, uri):
    uri = uri.format(folder=tmp_path)
    for arguments in ({"library": "prices", "uri": uri}, {"library": uri}, {"library": uri, "uri": uri}):
        with pytest.raises(pit.InputError) as caught:
            local.load.arcticdb(**arguments, **DAILY)
        assert caught.value.__context__ is None
        said = "".join([*traceback.format_exception(caught.value), *capfd.readouterr(), caplog.text])
        assert "hunter2" not in said
        assert "KEYKEYKEY" not in said


def test_another_library_of_the_same_name_is_refused(local, library, tmp_path):
    import arcticdb

    other = arcticdb.Arctic(f"lmdb://{tmp_path}/other?map_size=100MB").create_library("prices")
    for each, symbol, close in [(other, "A", 7), (library, "A", 1), (library, "B", 2), (other, "B", 7)]:
        each.write(symbol, closes(close))
    local.load.arcticdb(library, **DAILY)
    for symbol in "AB":  # the other's version is the older, and then the newer
        with pytest.raises(pit.InputError, match="another library of that name"):
            local.load.arcticdb(other, symbols=symbol, **DAILY)
        other.delete(symbol)
    other.write("C", closes(7))
    with pytest.raises(pit.InputError, match="none of the symbols"):
        local.load.arcticdb(other, **DAILY)
    assert (local.head, ours(local)) == (1, [1])


def test_an_import_that_others_build_on_cannot_be_void_without_them(local, library):
    for day in range(2):
        library.append("A", closes(day + 1, start=day))
        local.load.arcticdb(library, **DAILY)
    with pytest.raises(pit.InputError, match="Delivery 2 holds only the changes to delivery 1"):
        local.void(1, reason="By mistake")
    assert (local.head, ours(local)) == (2, [1, 2])
    for delivery in (2, 1):
        local.void(delivery, reason="To import it again")
    with pytest.raises(pit.InputError, match="Delivery 2 holds only"):
        local.restore(2)
    local.load.arcticdb(library, **DAILY)
    assert ours(local) == [1, 2]
