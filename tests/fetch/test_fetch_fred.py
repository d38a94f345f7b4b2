import json

import pandas as pd
import pytest
from fetched import outcomes, statuses
from local_vendors import Answer, fred_error

import pit

pytestmark = pytest.mark.filterwarnings("error::pit.PitWarning")


def pulled(data, day):
    return data / f"rates/GDP_all_releases_pulled_{day}.json"


def history(store, series):
    return store.as_of().rates(series).history()[["date", "value", "known_at"]]


def value(store, as_of, date):
    return store.as_of(as_of).rates("GDP").between(date, date).to_pandas()["value"].tolist()


@pytest.mark.usefixtures("backend")
def test_recorded_pulls(store, server, data):
    server.play("/fred/series/observations", first := pulled(data, "2024-11-03").read_bytes())
    store.fetch.fred("gdp")
    assert store.audit.delivery(1).content == first
    days = ("2014-01-29", "2014-01-30", "2014-03-01")
    assert [value(store, day, "2013-10-01") for day in days] == [[], [17102.5], [17080.7]]
    assert (statuses(store.fetch.fred("GDP")), store.head) == ({"GDP": "unchanged"}, 1)
    server.play("/fred/series/observations", pulled(data, "2025-01-20").read_bytes())
    (outcome,) = store.fetch.fred("GDP").outcomes
    assert (outcome.new, outcome.revised) == (0, 2)


@pytest.mark.parametrize("page", [100_000, 700])
def test_pages_and_increments_add_up_to_the_whole_file(store, new_url, server, fred, data, page):
    fred.page = page
    for day in ("2024-11-03", "2025-01-20"):
        fred.series["GDP"] = json.loads(pulled(data, day).read_bytes())["observations"]
        store.fetch.fred("GDP")
    assert server.asked[-1].query["realtime_start"] == "2024-10-23"
    with pit.connect(new_url(), create=True) as whole:
        whole.load.rates(pulled(data, "2025-01-20"), source="fred", series="GDP")
        pd.testing.assert_frame_equal(history(store, "GDP"), history(whole, "GDP"))


def test_a_withdrawal_at_the_cut_of_a_page_is_seen(store, fred):
    fred.page = 2
    ends = {"2024-01-01": "9999-12-31", "2024-04-01": "2025-01-31", "2024-07-01": "9999-12-31"}
    fred.series["GDP"] = [
        {"realtime_start": "2025-01-02", "realtime_end": end, "date": date, "value": "1"} for date, end in ends.items()
    ]
    store.fetch.fred("GDP")
    assert [value(store, day, "2024-04-01") for day in ("2025-01-31", "2025-02-01")] == [[1], []]


@pytest.mark.parametrize("fails_at", [None, 3, 4])
def test_thousands_of_vintages_come_in_windows_and_survive_an_interruption(store, server, fred, fails_at):
    days = pd.date_range("2012-01-01", periods=4500).strftime("%Y-%m-%d")
    fred.page, fred.series["DFF"] = (
        3000,
        [
            {"realtime_start": day, "realtime_end": "9999-12-31", "date": day, "value": str(n)}
            for n, day in enumerate(days)
        ],
    )
    if fails_at:
        server.script("observations", *[None] * fails_at, Answer(status=500))
        assert not store.fetch.fred("DFF", attempts=1, errors="ignore").ok
        server.asked.clear()
    store.fetch.fred("DFF")
    assert (server.asked[0].query["realtime_start"] == "1776-07-04") == (fails_at is None)
    found = history(store, "DFF")
    assert found["known_at"].dt.strftime("%Y-%m-%d").tolist() == days.tolist()


def test_a_series_with_no_vintages_is_known_from_its_receipt(store, server, data):
    latest = Answer((data / "rates/GDP_latest_pulled_2025-01-20.json").read_bytes())
    no_vintages = fred_error("The series does not exist in ALFRED but may exist in FRED.")
    server.routes["/fred/"] = lambda asked: no_vintages if "realtime_start" in asked.query else latest
    assert [statuses(store.fetch.fred("GDP"))["GDP"] for _ in range(2)] == ["stored", "unchanged"]
    assert set(history(store, "GDP")["known_at"].dt.strftime("%Y-%m-%d")) == {"2025-03-14"}


def test_an_unknown_series_is_refused_and_one_without_rows_is_empty(store, server, fred):
    fred.series["BARE"] = []
    server.script("QUIET", fred_error("No vintage dates exist for the specified real-time period."))
    report = store.fetch.fred(["NOPE", "BARE", "QUIET", "GDP"], errors="ignore")
    assert statuses(report) == {"NOPE": "refused", "BARE": "empty", "QUIET": "empty", "GDP": "stored"}
    assert outcomes(store, "rates") == ["refused", "empty", "empty", "accepted"]
    assert "The series does not exist" in store.deliveries()["reason"][0]


def test_a_bad_key_stops_the_run_and_a_missing_one_asks_nothing(store, server, fred, monkeypatch):
    monkeypatch.setenv("FRED_API_KEY", "f" * 32)
    report = store.fetch.fred(["GDP", "DFF"], errors="ignore")
    assert statuses(report) == {"GDP": "refused", "DFF": "not asked"}
    assert "Check FRED_API_KEY" in report.failed[0].reason
    monkeypatch.delenv("FRED_API_KEY")
    with pytest.raises(pit.InputError, match="FRED_API_KEY is not set"):
        store.fetch.fred("GDP")
    assert len(server.asked) == 1
