import pytest
from fetched import all_that_is_kept, closes, outcomes, statuses
from local_vendors import Answer, Share

import pit

pytestmark = pytest.mark.filterwarnings("error::pit.PitWarning")


def listing(*symbols):
    return "\n".join(["Symbol", *symbols, ""]).encode()


def asked_for(server):
    names = {each.path.rpartition("/")[2] for each in server.asked if "/chart/" in each.path}
    server.asked.clear()
    return names


def test_a_joiner_is_fetched_by_itself_and_a_leaver_is_followed_for_a_while(store, server, shares, clock):
    server.play("/list.csv", listing("A", "B"))
    store.fetch.universe("index", f"{server.url}/list.csv", source="maker", subscribe=True)
    store.fetch.subscribe("yahoo", universe="index")
    store.fetch.all()
    assert asked_for(server) == {"A", "B"}
    server.play("/list.csv", listing("A", "C"))
    shares["C"].dividends["2024-05-01"] = 1
    clock.set("2025-03-17T22:00Z")
    report = store.fetch.all()
    assert (report.outcomes[0].joined, report.outcomes[0].left, asked_for(server)) == (1, 1, {"A", "B", "C"})
    assert (min(closes(store, "C")), len(store.as_of().actions("C").to_pandas())) == ("2024-01-02", 1)
    clock.set("2025-12-01T22:00Z")  # the job was down, and the leaver's time has run out since
    store.fetch.all()
    assert (asked_for(server), max(closes(store, "B"))) == ({"A", "B", "C"}, "2025-06-13")
    store.fetch.all()
    assert asked_for(server) == {"A", "C"}


def test_a_start_brings_past_members_and_one_that_is_gone_is_asked_for_once(store, server, shares):
    ranges = b"symbol,start,end\nA,2020-01-02,\nB,2020-01-02,2024-06-03\nDEAD,2020-01-02,2024-06-03\n"
    ranges += b"C,2020-01-02,2021-01-04\n"
    store.load.members(ranges, universe="index", source="maker", known_at="2025-03-01")
    assert statuses(store.fetch.yahoo(universe="index")) == {"A": "stored"}
    server.script("/B", Answer(status=503))
    wanted = {"universe": "index", "start": "2024-01-02", "linger": "2d", "attempts": 1, "errors": "ignore"}
    assert statuses(store.fetch.yahoo(**wanted)) == {"A": "unchanged", "B": "refused", "DEAD": "refused"}
    assert statuses(store.fetch.yahoo(**wanted)) == {"A": "unchanged", "B": "stored"}
    assert max(closes(store, "B")) == "2024-06-04"


def test_a_leavers_ticker_that_another_company_has_taken_is_not_fetched_for_it(store, shares):
    store.load.instruments(b"symbol,id,start,end\nB,old,2020-01-02,2024-07-01\nB,new,2024-09-02,\n", source="exchange")
    ranges = b"symbol,start,end\nA,2020-01-02,\nB,2020-01-02,2024-06-03\n"
    store.load.members(ranges, universe="index", source="maker", known_at="2025-03-01")
    assert statuses(store.fetch.yahoo(universe="index", start="2024-01-02")) == {"A": "stored"}


def test_a_renamed_member_goes_on_under_its_new_ticker(store, server, shares, clock):
    store.load.members(["A"], universe="index", source="maker", known_at="2025-03-01")
    store.fetch.yahoo(universe="index")
    store.identity.rename("A", "B", on="2025-03-17")
    clock.set("2025-03-18T22:00Z")
    (outcome,) = store.fetch.yahoo(universe="index").outcomes
    assert (outcome.name, int(server.asked[-1].query["period1"]) > 0) == ("B", True)
    assert (min(closes(store, "B")), max(closes(store, "B"))) == ("2024-01-02", "2025-03-18")


def test_members_get_the_bars_of_their_vendors_spelling(store, server, shares, clock):
    shares |= {"BRK-B": Share("2025-03-03"), "BT-A.L": Share("2025-03-03"), "BP.L": Share("2025-03-03")}
    store.load.members(["BRK.B", "BF.B"], universe="us", source="maker", known_at="2025-03-01")
    store.load.members(["BT.A", "BP."], universe="uk", source="maker", known_at="2025-03-01")
    assert statuses(store.fetch.yahoo(universe="us", errors="ignore")) == {"BF.B": "refused", "BRK.B": "stored"}
    store.fetch.yahoo(universe="uk", suffix=".L")
    view = store.as_of()
    assert view.bars(view.universe("uk")).panel("close").count().to_dict() == {"BP.": 10, "BT.A": 10}
    covered = view.bars(view.universe("us")).coverage()
    assert (covered["bars"].tolist(), covered["refused"].notna().tolist()) == ([0, 10], [True, False])
    clock.set("2025-03-17T22:00Z")
    store.load.members(["BRK-B"], universe="us", source="maker", known_at="2025-03-17")
    assert [(o.name, o.new) for o in store.fetch.yahoo(universe="us", match="BR*").outcomes] == [("BRK.B", 1)]


def test_a_merger_that_was_undone_or_that_would_mix_two_series_is_not_made(store, shares):
    shares |= {"A.L": Share(), "B.L": Share()}
    store.fetch.yahoo("A")
    with pytest.warns(pit.PitWarning, match="may be two securities"):
        store.fetch.yahoo(["A", "B"], suffix=".L")
    store.identity.undo(int(store.identity.log()["delivery"][0]))
    store.fetch.yahoo("B", suffix=".L")
    assert store.identity.log()[["symbol", "undone"]].to_numpy().tolist() == [["B.L", True]]


@pytest.mark.usefixtures("backend")
def test_real_lists_pass_through_the_guard(store, server, data, clock):
    address, good = f"{server.url}/sp500.csv", max((data / "members/sp500_lists").iterdir()).read_bytes()
    server.play("/sp500.csv", good)
    store.fetch.universe("sp500", address, subscribe=True)
    assert (statuses(store.fetch.universe("sp500")), store.head) == ({"sp500": "unchanged"}, 2)
    members = store.as_of().universe("sp500").symbols()
    clock.set("2025-03-17T22:00Z")
    short = b"".join(good.splitlines(keepends=True)[:300])
    for body, said in [(b"<html>Log in</html>", "web page"), (b"", "empty"), (short, "over a tenth fewer")]:
        server.play("/sp500.csv", body)
        assert said in store.fetch.all(errors="ignore").failed[0].reason
    assert (store.as_of().universe("sp500").symbols(), len(members) > 500) == (members, True)
    assert outcomes(store, "members") == ["accepted", *["refused"] * 3]
    store.fetch.universe("sp500", accept=True)
    assert len(store.as_of().universe("sp500").symbols()) == 299


def test_a_universe_from_a_file(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (file := tmp_path / "mine.csv").write_bytes(listing("A"))
    store.fetch.universe("mine", "mine.csv", subscribe=True)
    monkeypatch.chdir(tmp_path.parent)
    assert statuses(store.fetch.all()) == {"mine": "unchanged"}
    file.write_bytes(listing("A", "B"))
    assert store.fetch.all().outcomes[0].joined == 1
    file.unlink()
    assert "Cannot read" in store.fetch.all(errors="ignore").failed[0].reason


def test_a_universe_from_binances_recorded_listings(store, server, binance, data):
    server.play("/api/v3/exchangeInfo", (data / "binance/exchangeInfo_2018.json").read_bytes())
    store.fetch.universe("spot", "binance", subscribe=True)
    store.fetch.subscribe("binance", universe="spot", match="BTCUSD?", start="2025-03-01")
    assert statuses(store.fetch.all("binance")) == {"spot": "unchanged", "BTCUSDT": "stored"}
    assert len(store.as_of().universe("spot").symbols()) == 265


def test_a_ban_met_while_listing_keeps_the_klines_from_being_asked_for(store, server, binance):
    store.fetch.universe("spot", "binance", subscribe=True)
    store.fetch.subscribe("binance", universe="spot")
    server.script("exchangeInfo", Answer(status=451))
    assert [each.status for each in store.fetch.all(errors="ignore").outcomes] == ["refused", "not asked", "not asked"]


def test_all_runs_every_vendor_and_one_failure_stops_no_other(
    store, url, server, shares, binance, fred, ig, monkeypatch
):
    for vendor, symbol in {"yahoo": "A", "fred": "gdp", "binance": "ETHBTC", "ig": "EPIC"}.items():
        assert [store.fetch.subscribe(vendor, symbol) for _ in range(2)] == [1, 0]
    store.fetch.subscribe("yahoo", universe="unlisted")
    monkeypatch.delenv("FRED_API_KEY")
    with pit.connect(url) as later:
        report = later.fetch.all(errors="ignore")
    assert statuses(report) == dict.fromkeys(("unlisted", "GDP"), "not asked") | dict.fromkeys(
        ("A", "ETHBTC", "EPIC"), "stored"
    )
    assert "FRED_API_KEY" in report.failed[1].reason
    assert report.to_pandas()["new"].sum() == sum(each.new for each in report.outcomes) > 500
    with pytest.raises(pit.InputError, match="every vendor's keys"):
        store.fetch.all(url=server.url)
    assert store.audit.verify().ok


def test_a_series_that_is_subscribed_twice_is_asked_for_once_from_the_earlier_start(store, server, binance):
    store.load.members(["BTCUSDT"], universe="coins", source="me", known_at="2025-03-01")
    store.fetch.subscribe("binance", universe="coins", start="2025-03-01")
    store.fetch.subscribe("binance", "BTCUSDT", start="2025-02-01")
    store.fetch.all(url={"binance": server.url})
    assert (len(server.queries("klines")), min(closes(store, "BTCUSDT"))) == (1, "2025-02-01")


@pytest.mark.usefixtures("backend")
def test_subscriptions_are_listed_changed_and_ended(store):
    store.fetch.subscribe("yahoo", ["A", "B"])
    store.fetch.subscribe("yahoo", "A", interval="60m")
    assert store.fetch.subscribe("yahoo", "B", start="2020-01-02", overlap="30d") == 1
    assert store.fetch.unsubscribe("yahoo", "a", interval="1h") == 1
    found = store.fetch.subscriptions()
    assert (found["name"].tolist(), found["terms"][1], found["start"][1].year) == (
        ["A", "B"],
        "overlap=30 days, 0:00:00",
        2020,
    )
    with pytest.raises(pit.NotFoundError, match="no subscription to C"):
        store.fetch.unsubscribe("yahoo", ["A", "C"])
    with pytest.raises(pit.NotFoundError, match="Did you mean yahoo"):
        store.fetch.subscribe("yaho", "A")
    with pytest.raises(pit.InputError, match="fred has no bars"):
        store.fetch.subscribe("fred", "GDP", interval="1d")
    assert store.fetch.unsubscribe("yahoo", ["A", "B"]) == 2
    assert store.fetch.all().summary == "There was nothing to fetch."


@pytest.mark.parametrize("form", ["http://me:{}@{}/l.csv", "http://{}@{}/l.csv", "http://{1}/l.csv?fmt=csv&apiKey={0}"])
def test_an_address_with_credentials_is_used_but_never_stored(store, server, monkeypatch, form):
    secret, host = "s3cr3t-value", server.url.removeprefix("http://")
    server.routes["/l.csv"] = lambda asked: Answer(
        f"symbol,name\nA,{asked.query}{asked.headers['Authorization']}{secret}\n".replace(", ", " ").encode()
    )
    store.fetch.universe("one", form.format(secret, host))
    with pytest.raises(pit.InputError, match="PIT_SECRET_NAME") as raised:
        store.fetch.universe("two", form.format(secret, host), subscribe=True)
    monkeypatch.setenv("PIT_SECRET_LIST", secret)
    store.fetch.universe("two", form.format("${PIT_SECRET_LIST}", host), subscribe=True)
    assert len({(str(each.query), each.headers["Authorization"]) for each in server.asked}) == 1
    assert secret not in all_that_is_kept(store) + str(raised.value) + store.fetch.subscriptions().to_csv()
    monkeypatch.delenv("PIT_SECRET_LIST")
    assert "PIT_SECRET_LIST is not set" in store.fetch.all(errors="ignore").failed[0].reason


@pytest.mark.parametrize("subscribe", [False, True])
def test_an_address_cannot_name_any_other_variable(store, server, subscribe):
    with pytest.raises(pit.InputError, match="only variables that start with PIT_SECRET_"):
        store.fetch.universe("one", server.url + "/l.csv?k=${FRED_API_KEY}", subscribe=subscribe)
    assert (server.asked, store.head) == ([], 0)


def test_ordinary_parameters_are_not_taken_for_secrets(store, server):
    server.play("/l.csv", listing("SPY"))
    store.fetch.universe("one", f"{server.url}/l.csv?sortKey=Symbol&code=SPY", subscribe=True)
    assert store.as_of().universe("one").symbols() == ["SPY"]
