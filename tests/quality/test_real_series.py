"""The checks on real vendors' files."""

import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::pit.PitWarning")
FAULTY = {
    "4063-T-1d-bad-div": "bad_dividend",
    "4063-T-1d-bad-stock-split": "false_basis",
    "8TRA-DE-1d-missing-div-adjust": "adjusted_close",
    "AET-L-1d-100x-error": "unit_jump",
    "ASAI-L-1h-bad-unit": "unit_jump",
    "CNE-L-1d-bad-stock-split": "false_basis",
    "DODFX-1d-cg-double-count": "bad_dividend",
    "LA-V-1d-bad-stock-split": "false_basis",
    "REL-L-1d-bad-div": "bad_dividend",
}


def failures(store):
    found = store.quality.validate().to_pandas().query("status == 'fail'")
    return list(zip(found["symbol"], found["check"], strict=True))


@pytest.mark.parametrize(("name", "check"), FAULTY.items())
def test_each_faulty_file_is_flagged_and_its_jumps_are_fixed(local, data, name, check):
    local.load.bars(
        data / f"bars/faulty/{name}.csv", symbol="A", source="yahoo", interval="1h" if "1h" in name else "1d"
    )
    assert ("A", check) in failures(local)
    if check in ("unit_jump", "false_basis"):
        local.quality.fix_all("A")
        query = local.as_of().bars("A")
        raw, clean = (np.abs(np.diff(np.log(each.to_pandas()["close"]))).max() for each in (query.raw(), query))
        assert raw > 0.7 > 0.2 > clean
        assert failures(local) == []


def test_the_controls_pass(local, data):
    local.load.bars(data / "bars/sound/CALM-1d-no-bad-divs.csv", symbol="CALM", source="yahoo", calendar="XNYS")
    local.load.bars(
        data / "bars/sound/EA-15m-no-bad-divs.csv", symbol="EA", source="yahoo", calendar="XNYS", interval="15m"
    )
    assert failures(local) == []


def test_of_501_tickers_only_an_impossible_bar_and_a_repeated_dividend_fail(local, data):
    with local.batch():
        for file in (data / "bars/sp500_2020_2021").iterdir():
            local.load.bars(file, symbol=file.stem, source="yahoo", calendar="XNYS", known_at="2022-05-11")
    # CHRW's Adj Close counts one quarter's dividend on both 10 and 14 December 2021.
    assert failures(local) == [("CHRW", "bad_dividend"), ("UA", "ohlc_order")]
    assert "2021-05-05" in local.quality.findings("UA").query("status == 'fail'")["detail"].item()


def test_the_quirks_of_real_futures_do_not_fail(local, data):
    for root in ("ES", "CL", "VX"):
        local.load.futures(data / "futures" / root, source="quandl")
    local.load.bars(data / "futures/cl.csv", symbol="CL1", source="bbg", basis="raw", date_format="%m/%d/%Y")
    local.load.contracts(data / "futures/expiry_table.csv", source="rtl")
    local.load.roots(data / "futures/symbol-properties-database.csv", source="lean")
    assert failures(local) == []
    results = local.quality.results("ESZ2015").to_pandas().set_index("check")["status"]
    assert results[["tick_grid", "roll_coverage", "roll_spread", "roll_migration"]].tolist() == ["pass"] * 4


def test_two_vintages_are_an_unexplained_restatement_until_the_split_is_loaded(local, data):
    for name in ("AAPL_2018-04-28", "AAPL_2024-03-09"):
        local.load.bars(data / f"bars/vintages/{name}.csv", symbol="AAPL", source="yahoo", known_at="filename")
    assert failures(local) == [("AAPL", "restatement")]
    actions = data / "bars/vintages/AAPL_actions_2024-03-09.csv"
    local.load.actions(actions, symbol="AAPL", source="yahoo", basis="split", known_at="filename")
    assert failures(local) == []  # the crash of September 2000 halved the price, between two splits of 2
