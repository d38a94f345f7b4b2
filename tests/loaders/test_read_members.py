import pandas as pd
import pytest

import pit

RANGES = "ticker,start_date,end_date\nNA,2020-01-02,\nOLD,2020-01-02,2020-06-22\nNEW,2020-06-22,\n"


def load(store, data, **options):
    store.load.members(data, universe="index", source="vendor", **options)


def members(store, day):
    return sorted(store.as_of().universe("index").on(day).symbols())


def assert_old_gave_way_to_new(store):
    assert members(store, "2020-06-21") == ["NA", "OLD"]
    assert members(store, "2020-06-22") == ["NA", "NEW"]


@pytest.mark.parametrize(
    "content",
    [
        RANGES,
        RANGES.replace(",\n", "\n"),
        RANGES.replace(",\n", ",9999-12-31\n"),
        f"```\n{RANGES}```\n",
        RANGES.replace("start_date,end_date", "Date added,Date removed"),
        RANGES.replace("start_date,end_date", "joined,left"),
        "ticker,from,thru\nNA,2020-01-02,\nOLD,2020-01-02,2020-06-21\nNEW,2020-06-22,\n",
        "date,symbol\n2020-01-02,NA\n2020-01-02,OLD\n2020-06-22,NA\n2020-06-22,NEW\n",
        ",symbol\n2020-01-02,NA\n2020-01-02,OLD\n2020-06-22,NA\n2020-06-22,NEW\n",
        'date,tickers\n2020-01-02,"NA,OLD"\n2020-06-22,"NA, NEW"\n',
    ],
)
def test_each_layout_gives_the_same_history(store, write, content):
    load(store, write(content))
    assert_old_gave_way_to_new(store)


@pytest.mark.parametrize(
    "content",
    ["date,add,remove\n2020-06-22,NEW,OLD\n", "date,symbol,action\n2020-06-22,NEW,Added\n2020-06-22,OLD,-\n"],
)
def test_changes_follow_a_list(store, write, content):
    load(store, ["NA", "OLD"], effective="2020-01-02")
    load(store, write(content))
    assert_old_gave_way_to_new(store)


def test_lists_in_a_folder_are_dated_by_their_names(store, write):
    write("Symbol,Name,Date added\nNA,Nano, Inc.,1999-01-04\nOLD,Old,1999-01-04\n", "2020-01-02.csv")
    load(store, write(",Ticker\n0,NA\n1,NEW\n", "2020-06-22.csv").parent)
    assert_old_gave_way_to_new(store)


def test_a_frame_is_dated_by_its_index(store):
    days = pd.to_datetime(["2020-01-02", "2020-06-22"]).repeat(2)
    load(store, pd.DataFrame({"symbol": ["NA", "OLD", "NA", "NEW"]}, days))
    assert_old_gave_way_to_new(store)


@pytest.mark.parametrize(
    ("row", "warning", "expected"),
    [(",Old", "without a symbol", ["TRUE"]), ("Old Co,Old", "line 3.*looks like a name", ["Old Co", "TRUE"])],
)
def test_a_doubtful_row_earns_a_warning(store, write, row, warning, expected):
    with pytest.warns(pit.PitWarning, match=warning):
        load(store, write(f"symbol,name\nTRUE,TrueCar\n{row}\n"), effective="2020-01-02")
    assert members(store, "2020-01-02") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Apple\nMicrosoft\n", "list.csv has no symbol column"),
        (RANGES + "X,2020-06-22,2020-06-22\n", "line 5: end_date '2020-06-22' is not after its start"),
        (RANGES + "X,soon,\n", "line 5: start_date 'soon' is not a date"),
        (RANGES + "X,2020-06-22", "line 5: the row that starts 'X' has fewer cells"),
        ("symbol,name\nAAPL,Apple\nMS", "line 3: the row that starts 'MS' has fewer cells"),
        ("symbol,added,removed\nX,2020-01-02,2020-06-22\n", "those may be dates"),
    ],
)
def test_bad_input_is_refused_with_its_cause(refusal, write, content, message):
    assert message in refusal("members", write(content, "list.csv"), universe="index")


def test_real_ranges(store, data):
    load(store, data / "members" / "sp500_ticker_start_end_2025-07-12.csv", known_at="filename")
    assert [len(members(store, day)) for day in ("2008-09-12", "2020-12-21")] == [496, 505]
