"""Files that could pass for something else, and forms in which people save them."""

import numpy as np
import pandas as pd
import pytest
from reading import column, read, refused, table, zipped

import pit

OLD_YAHOO = "Date,Open,High,Low,Close,Volume,Adj Close\n"
DAYS = ["2014-06-02", "2014-06-03", "2014-06-04", "2014-06-05"]


def old_yahoo(closes, adjusted, newest_first=False):
    rows = [f"{day},{c},{c},{c},{c},100,{a:.6f}\n" for day, c, a in zip(DAYS, closes, adjusted, strict=True)]
    return OLD_YAHOO + "".join(rows[::-1] if newest_first else rows)


def spaced(days):
    return pd.DataFrame({"symbol": "A", "time": days, "high": 2.0, "low": 1.0, "close": 1.5})


@pytest.mark.parametrize(("step", "period"), [("W-MON", "week"), ("MS", "month"), ("BME", "month"), ("QS", "quarter")])
def test_longer_bars_do_not_pass_for_daily_ones(step, period):
    days = pd.date_range("2020-01-01", periods=6, freq=step)
    frame = spaced([*days, days[-1] + pd.Timedelta(days=2)])  # Yahoo adds the latest day
    assert f"a {period} apart" in refused("bars", frame)
    assert len(read("bars", frame, daily=True)) == len(read("bars", frame.drop(columns=["high", "low"]))) == 7


def test_a_share_that_seldom_trades_has_daily_bars():
    days = pd.Timestamp("2020-01-06") + pd.to_timedelta([0, 7, 9, 21, 28, 58, 59], "D")
    assert len(read("bars", spaced(days))) == 7


@pytest.mark.filterwarnings("ignore::pit.PitWarning")
@pytest.mark.parametrize("newest_first", [True, False])
@pytest.mark.parametrize("ratio", [7, 1.5, 0.1])
def test_an_old_yahoo_download_reads_back_as_its_adj_close(store, write, rows, ratio, newest_first):
    closes = [210, 208, 205.5 / ratio, 209 / ratio]
    adjusted = [210 * 0.99 / ratio, 208 / ratio, *closes[2:]]
    with pytest.warns(pit.PitWarning, match="volume"):
        store.load.bars(write(old_yahoo(np.round(closes, 6), adjusted, newest_first)), source="yahoo")
    view = store.as_of()
    assert view.bars("AAPL").to_pandas()["close"].tolist() == pytest.approx(adjusted)
    assert view.bars("AAPL").adjusted("none").to_pandas()["close"].tolist() == pytest.approx(closes)
    assert store.as_of(DAYS[1]).bars("AAPL").to_pandas()["close"].tolist() == pytest.approx([207.9, 208])
    assert rows(view.actions("AAPL"), "ex_date", "type", "value", "implied") == [
        (DAYS[1], "dividend", pytest.approx(2.1, abs=1e-4), True),
        (DAYS[2], "split", ratio, True),
    ]


@pytest.mark.parametrize("adjusted", [[10, 10, 10, 10], [8.91, 9, 9, 9]])
def test_the_old_columns_alone_give_no_basis(adjusted):
    content = old_yahoo([10] * 4, adjusted)
    with pytest.warns(pit.PitWarning, match="layout='yahoo-2016' or layout='yahoo'"):
        assert read("bars", content).basis is None
    assert [read("bars", content, format=name).basis for name in ("yahoo-2016", "yahoo")] == ["raw", "split"]
    assert read("bars", old_yahoo([10] * 4, adjusted, newest_first=True)).basis == "raw"


def test_an_adj_close_that_ends_at_the_close_dates_an_old_download():
    bars = read("bars", old_yahoo([10] * 4, [9.87654, 10, 10, 10]))
    assert (bars.basis, column(bars.implied, "value")) == ("raw", [0.12346])


def test_yahoos_splits_with_a_slash_may_be_either_way_round():
    assert "line 2: Stock Splits '1/7' is ambiguous" in refused("actions", "Date,Stock Splits\n2014-06-09,1/7\n")
    assert column(read("actions", "Date,Stock Splits\n2014-06-09,7:1\n"), "value") == [7]
    assert column(read("actions", "Date,Stock Splits\n2020-08-31,4/1\n"), "value") == [4]


def test_nasdaqs_dividends_are_as_paid():
    actions = read("actions", "Ex/EFF Date,Type,Cash Amount,Record Date\n08/07/2020,Cash,$0.82,08/10/2020\n")
    assert (table(actions, "ex_date", "type", "value"), actions.basis) == ([("2020-08-07", "dividend", 0.82)], "raw")


@pytest.mark.parametrize("header", ["Adjusted_close", "adjusted", "Adj High", "adjVolume", "close_adj"])
def test_an_adjusted_column_is_a_field_only_if_it_is_asked_for(header):
    content = f"date,close,{header},adj_factor\n2020-08-28,5,4,2\n"
    bars = read("bars", content)
    assert (set(bars.columns), bars.ignored) == ({"symbol", "time", "close", "adj_factor", "line"}, (header,))
    assert column(read("bars", content, columns={"theirs": header}), "theirs") == [4]


def dated(*days):
    return "date;close\n" + "".join(f"{day};1\n" for day in days)


@pytest.mark.parametrize("mark", "-/.")
def test_a_short_year_that_comes_first_is_not_taken_for_the_day(mark):
    year_first, day_first = (
        dated(*(form.format(day).replace("-", mark) for day in (15, 16, 17))) for form in ("21-03-{}", "{}-03-21")
    )
    assert f"'%y{mark}%m{mark}%d'" in refused("bars", year_first)
    assert "date_format=" in refused("bars", dated(f"00{mark}03{mark}15"))  # although no other form fits
    for bars in (read("bars", year_first, date_format=f"%y{mark}%m{mark}%d"), read("bars", day_first)):
        assert column(bars, "time") == ["2021-03-15", "2021-03-16", "2021-03-17"]


@pytest.mark.parametrize("day", ["2020年8月28日", "2020년 8월 28일", "2020. 8. 28.", "28. 8. 2020"])
def test_dates_of_other_locales(day):
    assert column(read("bars", dated(day)), "time") == ["2020-08-28"]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("(37.63)", -37.63),
        ("($1,037.63)", -1037.63),
        ("1.2 M", 1.2e6),
        ("21 098,827", 21098.827),
        ("CHF 1'234.50", 1234.5),
        ("12,5 zł", 12.5),
    ],
)
def test_numbers_as_spreadsheets_show_them(written, value):
    assert column(read("bars", f"date;close\n2020-08-28;{written}\n"), "close") == [value]


@pytest.mark.parametrize("header", ["date,close", ",close", '"date","close"'])
def test_a_file_that_was_appended_to_with_its_header(header):
    bars = read("bars", f"{header}\n2020-08-27,5\n{header}\n2020-08-28,6\n")
    assert table(bars, "close", "line") == [(5, 2), (6, 4)]


def test_a_repeated_header_is_not_a_member():
    assert read("members", "Symbol,Name\nA,Agilent\nSymbol,Name\nB,Barnes\n").symbols == ["A", "B"]


@pytest.mark.parametrize("name", ["investing_AAPL.csv", "nasdaqcom_AAPL_2024-03.csv", "yahoo-AAPL_2024-03-09.csv"])
def test_a_vendors_name_may_come_before_the_ticker(name):
    assert read("bars", dated("2020-08-28"), name).symbols == ["AAPL"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("meta.json", '{"files": 1}'),
        ("notes.txt", "to do"),
        ("code.zip", zipped({"a.py": "", "b.py": ""})),
        ("all.csv", dated("2020-08-28")),
    ],
)
def test_a_stray_file_is_named_with_the_way_out(refusal, write, name, content):
    write(dated("2020-08-28"))
    stray = write(content, name)
    message = refusal("bars", stray.parent)
    assert message.startswith(name)
    assert message.endswith("name only the others, as in prices/*.csv.")
    assert "others" not in refusal("bars", stray)
