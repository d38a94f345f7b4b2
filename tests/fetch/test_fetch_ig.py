import json

import pytest
from fetched import bars, every, outcomes, statuses
from local_vendors import Answer

pytestmark = pytest.mark.filterwarnings("error::pit.PitWarning")
EPIC, OTHER = "CS.D.EURUSD.MINI.IP", "CS.D.GBPUSD.MINI.IP"


def error(code, status=403):
    return Answer({"errorCode": code}, status)


@pytest.mark.parametrize(
    ("file", "interval", "count", "first"),
    [
        ("historic_prices", "1m", 10, "2020-10-12 20:50"),
        ("historic_prices_dates", "1d", 4, "2020-09-01 00:00"),
    ],
)
def test_recorded_prices_and_terms(store, server, ig, data, file, interval, count, first):
    server.play("/prices/", (data / f"ig/{file}.json").read_bytes())
    server.play("/markets/", (data / "ig/markets_epic.json").read_bytes())
    assert store.fetch.ig("CO.D.CFI.Month2.IP", interval=interval).ok
    found = bars(store, "CO.D.CFI.Month2.IP")
    assert (len(found), str(found["time"][0])[:16], "ask_close" in found) == (count, first, True)
    rules = json.loads((data / "ig/markets_epic.json").read_bytes())["dealingRules"]
    assert store.as_of().terms().to_pandas()["min_size"].tolist() == [rules["minDealSize"]["value"]]
    assert store.as_of().instrument("CO.D.CFI.Month2.IP").name == "Carbon Emissions"
    assert [each.headers["VERSION"] for each in server.asked] == ["2", "3", "3"]


def test_a_recorded_first_page_is_kept_when_the_second_never_comes(store, server, ig, data):
    server.play("/prices/", (data / "ig/mock_historic_price.json").read_bytes())
    (outcome,) = store.fetch.ig("KA.D.GSK.DAILY.IP", terms=False, errors="ignore").outcomes
    assert (outcome.status, outcome.new, len(server.queries("/prices/"))) == ("refused", 30, 2)


@pytest.mark.parametrize("hours_ahead", [0, 1, 11, -5])
def test_pages_leave_no_hole_on_any_accounts_clock_and_a_rerun_costs_little(store, ig, clock, hours_ahead):
    ig.hours_ahead, ig.page = hours_ahead, 400
    store.fetch.ig(EPIC, interval="1h", start="2025-01-01")
    clock.set("2025-03-15T03:30Z")
    ig.allowance = 30
    store.fetch.ig(EPIC, interval="1h")
    found = bars(store, EPIC)["time"]
    assert found[found >= "2025-01-01"].tolist() == every("2025-01-01", "2025-03-15T02:00", "h")


def test_a_first_fetch_is_modest_and_a_day_is_asked_for_once_it_is_over(store, ig):
    store.fetch.ig(EPIC)
    assert (10_000 - ig.allowance, str(bars(store, EPIC)["time"].max().date())) == (249, "2025-03-13")


def test_an_expired_session_is_renewed_once(store, server, ig):
    server.script(EPIC, error("error.security.client-token-invalid", 401))
    assert (store.fetch.ig([EPIC, OTHER]).ok, ig.logins) == (True, 2)
    server.script("/markets/", *[error("error.security.client-token-invalid", 401)] * 9)
    assert (store.fetch.ig([EPIC, OTHER], errors="ignore").ok, ig.logins) == (False, 4)


def test_a_wrong_password_is_tried_once(store, server, ig, monkeypatch):
    monkeypatch.setenv("IG_PASSWORD", "not-the-password")
    report = store.fetch.ig([EPIC, OTHER], errors="ignore")
    assert [each.status for each in report.outcomes] == ["refused", *["not asked"] * 3]
    assert ("IG_PASSWORD" in report.failed[0].reason, len(server.asked)) == (True, 1)


def test_the_minutes_limit_is_waited_for(store, server, ig, slept):
    server.script("/prices/", error("error.public-api.exceeded-api-key-allowance"))
    assert (store.fetch.ig(EPIC).ok, max(slept)) == (True, 60)


def test_the_weeks_allowance_is_not_retried_and_each_has_its_turn(store, server, ig):
    epics, served = [EPIC, OTHER, "THIRD"], []
    for _ in epics:
        ig.allowance = 300
        served.append(list(statuses(store.fetch.ig(epics, errors="ignore")).items()))
    assert served[0] == [(EPIC, "stored"), (OTHER, "refused"), ("THIRD", "not asked")]
    assert served[1] == [("THIRD", "stored"), (EPIC, "unchanged"), (OTHER, "refused")]
    assert (OTHER, "stored") in served[2]
    assert len(server.queries("/prices/")) == 8


def test_an_allowance_that_is_used_up_is_not_tested(store, server, ig):
    ig.allowance = 249
    report = store.fetch.ig([EPIC, OTHER], errors="ignore")
    assert "Ask again after 2025-03-17" in report.failed[0].reason
    assert len(server.queries("/prices/")) == 1


@pytest.mark.parametrize(
    "answer",
    [error("unauthorised.access.to.equity.exception"), error("error.invalid.epic", 404), error("error.odd", 200)],
)
def test_one_market_that_is_refused_stops_no_other(store, server, ig, answer):
    server.script(f"/prices/{EPIC}", answer)
    server.script("/prices/QUIET", Answer({"prices": [], "instrumentType": "SHARES"}))
    report = store.fetch.ig([EPIC, "QUIET", OTHER], errors="ignore")
    assert statuses(report) == {EPIC: "refused", "QUIET": "empty", OTHER: "stored"}
    assert outcomes(store, "bars") == ["refused", "empty", "accepted"]


def test_terms_alone_cost_no_allowance_and_are_not_stored_twice(store, ig):
    for _ in range(2):
        store.fetch.ig(EPIC, prices=False)
    assert (ig.allowance, outcomes(store, "terms")) == (10_000, ["accepted"])
