import pytest
from bs4 import BeautifulSoup
from builders import D1, D2, D3, D4, D5, LATER, csv, load_actions, load_closes
from matplotlib.figure import Figure
from postgres_server import fresh_database
from sqlalchemy import make_url

import pit
from pit.bars.query import BarsQuery

MARKUP = "<img src=x>"


def shown(thing) -> BeautifulSoup:
    return BeautifulSoup(thing._repr_html_(), "html.parser")


def lines(query, *field):
    axes = query.plot(*field, ax=Figure().subplots())
    return {line.get_label(): list(line.get_ydata()) for line in axes.lines}


def test_vendors_text_stays_text(store):
    terms = {"symbol": MARKUP, "source": MARKUP, "basis": "raw"}
    receipt = store.load.bars(csv(f"time,close,{MARKUP}", f"{D1},10,words"), known_at=D1, **terms)
    load_actions(store, **terms)
    view = store.as_of(D2)
    query, trace, diff = view.bars(MARKUP), store.audit.trace(MARKUP, D1), store.audit.diff(0, 1)
    for thing in (receipt, query, trace, query.lineage(), diff, view.sql(f"select '{MARKUP}'")):
        assert MARKUP in shown(thing).text
        assert shown(thing).find("img") is None
    assert all(view.ref in shown(thing).text for thing in (view, query, query.lineage()))
    assert f"{D1},10,words" in shown(trace).text


def test_a_store_shows_no_password(server_url):
    with fresh_database(server_url) as address:
        password = make_url(address).password or "hunter2"
        with pit.connect(make_url(address).set(password=password).render_as_string(False), create=True) as store:
            assert make_url(address).database in shown(store).text
            assert f":{password}@" not in store._repr_html_()


def test_showing_a_query_reads_nothing(market, monkeypatch):
    monkeypatch.delattr(BarsQuery, "_read")
    view = market.as_of(D5)
    assert "last 5" in shown(view.bars("A").last(5)).text
    assert "from bars" in shown(view.sql("from bars")).text
    assert "For its rows" in shown(market.replay(D1, D2).bars("A")).text


def test_a_plot_has_a_line_for_each_vintage_up_to_the_view(market):
    assert lines(market.as_of(D5).rates("GDP")) == {D1: [1.5], D4: [1.7]}
    assert lines(market.as_of(D3).rates("GDP")) == {D1: [1.5]}
    assert lines(market.as_of(D5).bars("B")) == {D2: [50, 510], D5: [50, 51]}
    assert lines(market.as_of(D3).bars("B")) == {D3: [50, 510]}
    assert lines(market.as_of(D5).bars("B").between(D1, D1), "volume") == {D5: [5]}
    assert lines(market.as_of(D5).bars("A").between(D1)) == {D5: [50, 51, 52]}  # a repeat is no revision


def test_an_old_vintage_has_only_the_bars_that_had_come(store):
    load_closes(store, {D1: 40, D2: 44}, basis="split")
    load_closes(store, {D1: 10, D2: 11, D3: 12}, basis="split", known_at=LATER)
    assert lines(store.as_of(LATER).bars("A").adjusted("delivered")) == {D2: [40, 44], LATER: [10, 11, 12]}


def test_a_plot_of_many_vintages_keeps_the_first_and_the_last(tmp_path):
    days = [f"2024-06-{day:02}" for day in range(1, 21)]
    with pit.connect(tmp_path / "store.db", create=True) as store:
        rows = csv("date,value,known_at", *(f"2024-01-01,{at},{day}" for at, day in enumerate(days)))
        store.load.rates(rows, series=r"$\broken$", source="v")
        axes = store.as_of().rates().plot(ax=Figure().subplots())
    axes.figure.savefig(tmp_path / "plot.png", dpi=20)
    assert [axes.lines[at].get_label() for at in (0, -1)] == [days[0], days[-1]]
    assert axes.get_legend().get_title().get_text() == "Known at (8 of 20)"


def test_a_plot_is_of_one_series_with_rows(market):
    view = market.as_of(D5)
    for query in (view.bars(["A", "B"]), view.universe("u")):
        with pytest.raises(pit.InputError, match="one stored series"):
            query.plot()
    with pytest.raises(pit.InputError, match="one field"):
        view.bars("A").plot(["close", "open"])
    for query in (view.bars("A").between("2020-01-01", "2020-02-01"), market.as_of("2020-01-01").rates("GDP")):
        with pytest.raises(pit.NotFoundError, match="no rows"):
            query.plot()
