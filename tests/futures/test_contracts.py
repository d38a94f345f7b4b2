import pandas as pd
import pytest
from builders import D1, D2, D3, D4, LATER, csv, days

import pit


def contracts(store, header, *lines, **options):
    return store.load.contracts(csv(header, *lines), **{"source": "cme", "known_at": D1} | options)


def test_each_date_says_whose_it_is_and_an_approximate_one_is_blank_unless_asked_for(store):
    contracts(store, "symbol,last_trade,first_notice,first_notice_status", "CLU2024,2024-08-20,2024-08-22,approximate")
    query = store.as_of().contracts("CL")
    (row,) = query.to_pandas().itertuples()
    assert (row.last_trade_status, row.first_notice_status, row.expiry_status) == ("exchange", "approximate", "unknown")
    assert days([row.month, row.last_trade, row.first_notice, row.expiry]) == ["2024-09-01", "2024-08-20", None, None]
    assert days(query.approximate().to_pandas()["first_notice"]) == ["2024-08-22"]


def test_symbols_are_read_as_vendors_write_them(store):
    contracts(
        store,
        "symbol,root,month,expiry",
        "2024ESU,,,",
        "ESZ4,,,2024-12-20",
        "ESH25,,,2025-03-21",
        ",ES,2025-06,",
        "X,ES,202509,",
    )
    found = store.as_of().contracts("ES").to_pandas()
    assert found["symbol"].tolist() == ["ESU2024", "ESZ4", "ESH25", "ESM2025", "X"]
    assert [month[:7] for month in days(found["month"])] == ["2024-09", "2024-12", "2025-03", "2025-06", "2025-09"]
    assert store.as_of().contracts("ES").on("2024-12-15").to_pandas()["symbol"].tolist() == ["ESZ4"]
    for header, line, message in (
        ("symbol", "ESZ4", "does not say"),
        ("symbol,expiry_status", "ESZ2024,exchange", "expiry is empty"),
    ):
        with pytest.raises(pit.InputError, match=f"line 2.*{message}"):
            contracts(store, header, line)


def test_a_record_is_put_together_from_deliveries_sources_and_its_root(store):
    store.load.roots(csv("root,tick_size,contract_size,months", "ES,0.25,50,h m u z"), source="cme", known_at=LATER)
    contracts(store, "symbol,expiry", "ESH2015,2015-03-19", source="guess", approximate=True)
    contracts(store, "symbol,expiry", "ESH2015,2015-03-20")
    contracts(store, "symbol,last_trade,contract_size", "ESH2015,2015-03-20,5", known_at=LATER)
    for view in (store.as_of(), store.as_of("2015-01-02")):
        (row,) = view.contracts("ES").to_pandas().itertuples()
        assert (days([row.expiry, row.last_trade]), row.tick_size, row.contract_size) == (["2015-03-20"] * 2, 0.25, 5)
    assert row.assumed
    assert store.as_of("2015-01-02", backfill=False).contracts("ES").to_pandas().empty
    assert store.as_of().roots("ES").to_pandas()["months"].tolist() == ["HMUZ"]
    contracts(store, "symbol,expiry", "ESH2015,2015-03-23", source="other")
    with pytest.raises(pit.AmbiguousError, match="disagree on the expiry of ESH2015"):
        store.as_of().contracts("ES").to_pandas()


def test_a_new_contract_and_a_corrected_date_are_not_seen_before_they_were_known(store):
    contracts(store, "symbol,expiry", "ESU2024,2024-09-19")
    contracts(store, "symbol,expiry", "ESU2024,2024-09-20", "ESZ2024,2024-12-20", known_at=D3)
    assert days(store.as_of(D2).contracts("ES").to_pandas()["expiry"]) == ["2024-09-19"]
    assert days(store.as_of(D3).contracts("ES").to_pandas()["expiry"]) == ["2024-09-20", "2024-12-20"]
    assert store.as_of().contracts("ES").trace()["status"].tolist() == ["superseded", "served", "served"]


def test_observations_are_published_with_a_lag_and_revised_one_by_one(store):
    def known(day):
        found = store.as_of(day).observations("ESU2024").to_pandas()
        return dict(zip(found["field"], found["value"], strict=True))

    rows = csv("date,settle,volume,open_interest", "2024-06-07,5000,10,70")  # a Friday
    store.load.observations(rows, symbol="ESU2024", source="cme", known_at=LATER)
    store.load.observations(csv("date,volume", "2024-06-07,12"), symbol="ESU2024", source="cme", known_at="2024-10-01")
    assert known("2024-06-07T23:00Z") == {}
    assert known("2024-06-09") == {"settlement": 5000, "volume": 10}
    assert known("2024-06-10")["open_interest"] == 70
    assert known("2024-10-01") == {"settlement": 5000, "volume": 12, "open_interest": 70}
    store.declare(source="cme", lag="1d")
    assert (known("2024-06-07"), len(known("2024-06-10")), len(known("2024-06-11"))) == ({}, 2, 3)
    assert store.as_of().observations().panel("volume").to_dict("list") == {"ESU2024": [12]}


def test_a_daily_file_is_one_commit_and_one_void(store):
    receipt = store.load.futures(csv("symbol,date,close,volume", f"ESU24,{D4},5000,10"), source="q")
    assert store.deliveries()[["commit", "kind"]].values.tolist() == [
        [1, "bars"],
        [1, "observations"],
        [1, "contracts"],
    ]
    assert days(store.as_of().contracts("ES").to_pandas()["month"]) == ["2024-09-01"]
    store.void(receipt.delivery, reason="wrong file")
    assert store.catalog().empty
    with pytest.raises(pit.InputError, match="not a contract's symbol"):
        store.load.futures(csv("symbol,date,close", f"AAPL,{D4},5"), source="q")


def test_the_real_tables_of_dates_and_specifications(store, data):
    store.load.contracts(data / "futures/contract_dates.csv", source="strategy")
    store.load.contracts(data / "futures/expiry_table.csv", source="rtl")
    store.load.roots(data / "futures/symbol-properties-database.csv", source="lean")
    found = store.as_of().contracts(["ES", "CL"]).to_pandas().set_index("symbol")
    assert (found.loc["ESZ2015", "last_trade"], found.loc["ESZ2015", "contract_size"]) == (
        pd.Timestamp("2015-12-18"),
        50,
    )
    assert days(found.loc["CLZ2016", ["last_trade", "first_notice"]]) == ["2016-11-21", "2016-11-23"]
    assert store.audit.verify().ok


@pytest.mark.filterwarnings("error::pit.PitWarning")
def test_what_a_daily_file_implies_follows_its_bars_and_its_source(store):
    store.load.futures(csv("symbol,date,close,volume", "CLZ1,2014-06-02,90,1"), source="q")
    store.declare(source="q", known_at="2014-06-03")
    view = store.as_of("2014-06-03", backfill=False)
    assert days(view.contracts("CL").to_pandas()["month"]) == ["2021-12-01"]
    assert view.bars("CLZ1").to_pandas()["close"].tolist() == [90]  # and no warning of its actions
