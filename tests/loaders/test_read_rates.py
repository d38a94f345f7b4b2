import pandas as pd
import pytest
from reading import column, read, refused, table, workbook

OPEN = "9999-12-31"
REVISIONS = ("date", "known", "value")


def reply(*ranges, **more):
    keys = ("date", "realtime_start", "realtime_end", "value")
    observations = [dict(zip(keys, each, strict=True)) for each in ranges]
    return {"realtime_start": "1776-07-04", "realtime_end": OPEN, "units": "lin", "observations": observations} | more


ENDED = ("2013-10-01", "2014-01-30", "2014-02-27", "5")
FIRST = ("2013-10-01", "2014-01-30T23:59", 5)
DAYS = pd.to_datetime(["2020-01-01", "2020-04-01"])


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("observation_date,GDP\n2020-01-01,5\n2020-04-01,.\n", {}),
        ("DATE;gdp\n2020Q1;5,0\n2020Q2;\n", {"symbol": "GDP"}),
        ("series,date,value\nGDP,2020-01,5\nGDP,2020-04,.\n", {}),
        ("DATE,VALUE\n2020-01-01,5\n2020-04-01,.\n", {}),
        (pd.Series([5, None], DAYS, name="GDP"), {}),
        (pd.Series([5, None], DAYS), {"symbol": "GDP"}),
        (pd.Series([5, None], DAYS.to_period("Q")), {"symbol": "GDP"}),
    ],
)
def test_a_plain_series(data, options):
    rows = read("rates", data, "GDP_download.csv", **options)
    assert table(rows, "symbol", "date", "value", "withdrawn") == [
        ("GDP", "2020-01-01", 5, False),
        ("GDP", "2020-04-01", None, True),
    ]
    assert "known" not in rows.columns


def test_each_column_is_a_series():
    content = "observation_date,DFF,GDP\n2020-01-01,1.5,21\n2020-01-02,1.6,\n"
    assert table(read("rates", content), "symbol", "value") == [("DFF", 1.5), ("DFF", 1.6), ("GDP", 21)]
    assert table(read("rates", content, symbol="GDP"), "symbol", "value")[0] == ("GDP", 21)


def test_a_range_that_ends_with_no_successor_is_withdrawn_the_next_day():
    returns = ("2013-10-01", "2014-03-27", OPEN, "6")
    long = "observation_date,realtime_start_date,realtime_end_date,GDP\n" + "\n".join(map(",".join, [ENDED, returns]))
    for data in (reply(ENDED, returns), long):
        assert table(read("rates", data, "GDP.json"), *REVISIONS) == [
            FIRST,
            ("2013-10-01", "2014-02-28T23:59", None),
            ("2013-10-01", "2014-03-27T23:59", 6),
        ]


@pytest.mark.parametrize("more", [{"output_type": 4}, {"realtime_end": "2014-02-27"}, {"count": 2, "offset": 0}])
def test_an_end_that_the_request_made_withdraws_nothing(more):
    assert table(read("rates", reply(ENDED, **more), "GDP.json"), *REVISIONS) == [FIRST]


def test_a_reply_of_one_day_has_no_vintages():
    day = "2024-10-30"
    rows = read("rates", reply(("2013-10-01", day, day, "5"), realtime_start=day, realtime_end=day), "GDP.json")
    assert "known" not in rows.columns
    assert pd.Timestamp(rows.known_at, unit="us") == pd.Timestamp(f"{day} 23:59:59.999999")


@pytest.mark.parametrize("space", ["_", " "])
def test_a_column_for_each_vintage_gives_only_changes(space):
    content = "observation_date,GDP_20140228,GDP_20140130,GDP_20140327\n2013-10-01,5,5,\n2014-01-01,,,7\n"
    assert table(read("rates", content.replace("_", space)), *REVISIONS) == [
        FIRST,
        ("2013-10-01", "2014-03-27T23:59", None),
        ("2014-01-01", "2014-03-27T23:59", 7),
    ]


def test_in_a_reply_of_revisions_only_a_gap_is_no_withdrawal():
    observations = [{"date": "2013-10-01", "GDP_20140130": "5"}, {"date": "2014-01-01", "GDP_20140430": "7"}]
    assert column(read("rates", reply(observations=observations, output_type=3)), "value") == [5, 7]


def test_a_philadelphia_fed_vintage_is_known_when_its_period_ends():
    sheet = [["DATE", "ROUTPUT99Q4", "ROUTPUT09Q1"], ["1998:Q4", 5.5, 5.5], ["2008:Q4", "#N/A", 7]]
    assert table(read("rates", workbook(routput=sheet)), "symbol", *REVISIONS) == [
        ("ROUTPUT", "1998-10-01", "1999-12-31T23:59", 5.5),
        ("ROUTPUT", "2008-10-01", "2009-03-31T23:59", 7),
    ]
    assert table(read("rates", "DATE,M109M2\n2008:12,3\n"), "symbol", *REVISIONS) == [
        ("M1", "2008-12-01", "2009-02-28T23:59", 3)
    ]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (reply(ENDED, units="pch"), {}, "units='pch'"),
        ({"error_code": 400, "error_message": "The series does not exist."}, {}, "The series does not exist."),
        ({"realtime_start": OPEN, "realtime_end": OPEN, "vintage_dates": []}, {}, "not of observations"),
        ("observation_date,DFF\n2020-01-01,1\n", {"symbol": "GDP"}, "contradicts 'GDP'"),
        ("date,country,value\n2020-01-01,US,1\n2020-01-01,UK,2\n", {}, "columns={'symbol': 'country'}"),
        ("date,open,high,low,close\n2020-01-01,1,1,1,1\n", {}, "has no value column"),
        ("date,GDP_20140130,GDP_2014\n2013-10-01,1,1\n", {}, "'GDP_2014' is not a vintage"),
    ],
)
def test_what_is_not_a_series_is_refused(data, options, message):
    assert message in refused("rates", data, **options)
