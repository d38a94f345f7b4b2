"""What the console's pages say, with no browser."""

import json
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from serving import AWKWARD, MARKUP, serving

import pit

SECTIONS = ("/", "/catalog", "/universe", "/rates", "/review", "/changes", "/jobs", "/ledger", "/api")


def page(client, address, **parameters):
    reply = client.get(address, params=parameters or None)
    assert reply.status_code == 200, (address, reply.text)
    return BeautifulSoup(reply.text, "html.parser")


def texts(soup, selector):
    return [" ".join(each.get_text().split()) for each in soup.select(selector)]


def test_links_and_searches_keep_the_as_of_time_and_lead_somewhere(demo):
    waiting, seen = [f"{path}?as_of=2023-05-26" for path in SECTIONS], set()
    while waiting:
        parts = urlsplit(address := waiting.pop())
        if (kind := (parts.path, *sorted(parse_qs(parts.query))[:4])) in seen:
            continue
        seen.add(kind)
        if parts.path.startswith("/api/"):
            assert demo.get(address).status_code == 200, address
            continue
        soup = page(demo, address)
        assert all(form.select("[name=as_of]") for form in soup.select("form:not(.trial)"))
        for link in soup.select("a[href^='/']"):
            if not link["href"].startswith("/api/") and link.text not in ("Reset", "The store at this commit"):
                assert "as_of=" in link["href"], (address, link)
            waiting += [link["href"]] if "as_of=2023-05-26" in link["href"] or "format=" in link["href"] else []
    assert {"/instrument", "/trace", "/rate", "/market", "/commit", "/api/bars"} < {kind[0] for kind in seen}


def test_a_page_hides_what_came_later_or_says_that_it_does_not(demo):
    early = {"as_of": "2023-03-31"}
    shown = page(demo, "/instrument", symbol="SIMA", bar="2023-03-31", **early)
    said = " ".join(texts(shown, "#heading, #trace, aside"))
    assert ("3,706.1" in said, "ohlc_order" in said) == (True, True)
    assert [each for each in ("370.61", "Split", "2023-04", "2023-05", "overdue") if each in said] == []
    assert "Delisted" not in page(demo, "/instrument", symbol="SIMC", **early).text
    assert "unit_jump" not in " ".join(texts(page(demo, "/instrument", symbol="SIMD", **early), "aside"))
    assert texts(page(demo, "/universe", **early), "#events tbody tr") == []
    assert texts(page(demo, "/rate", series="SIMGDP", as_of="2021-06-01"), "th")[1:] == ["2021-05-29", "2021-04-28"]
    for path in ("/", "/market?symbol=SIMA", "/catalog", "/review", "/changes", "/jobs", "/ledger", "/commit?number=9"):
        assert "Hindsight" in page(demo, f"{path}{'&' if '?' in path else '?'}as_of=2023-03-31").text
        assert "Hindsight" not in page(demo, path).text


def test_assumed_bars_are_said_to_be(demo):
    assert "Assumed. 2 bars" in " ".join(texts(page(demo, "/instrument", symbol="SIMA", as_of="2023-03-02"), "#notes"))
    assert "No bars were known" in page(demo, "/instrument", symbol="SIMA", as_of="2023-03-02", backfill="false").text


def test_each_page_has_the_demos_facts(demo):
    assert texts(page(demo, "/"), "tbody td:first-child")[:2] == ["SIMA.live", "SIMD"]
    assert texts(page(demo, "/", status="closed", q="simc"), "tbody td:first-child") == ["SIMC"]
    assert texts(page(demo, "/catalog", q="brew simulated"), "#instruments td:first-child") == ["SIMB"]
    assert texts(page(demo, "/universe"), "#events td")[1:8:5] == ["joined", "left"]
    assert len(page(demo, "/rate", series="SIMGDP").select("td .revised-cell")) >= 4
    review = page(demo, "/review")
    assert [texts(review, f"#{name} td")[0] for name in ("queue", "held", "dropped")] == ["SIMD", "SIMD", "SIMB"]
    assert texts(page(demo, "/changes"), "tbody td")[:4:3] == ["correction", "volume"]
    assert "verify" in texts(page(demo, "/jobs"), "#runs td:first-child")
    assert texts(page(demo, "/ledger", q="members"), "tbody td:first-child") == ["9", "4"]
    assert texts(page(demo, "/market", symbol="SIMA.live"), "h2") == ["History", "Blend", "Stream"]
    spliced = page(demo, page(demo, "/catalog").select_one("#series a")["href"] + "&bar=2023-03-31")
    assert (len(spliced.select("#chart")), texts(spliced, "#trace .badge")[0]) == (1, "served")
    assert "2023-04-14" in texts(page(demo, "/instrument", symbol="SIMC"), ".quote")[0]


def test_a_spliced_bar_is_traced_to_the_side_that_it_came_from(tmp_path):
    with pit.connect(tmp_path / "store.db", create=True) as store:
        store.load.bars(b"time,close\n2024-06-04,100\n", symbol="A", source="nyse", basis="raw")
        store.load.bars(b"time,close\n2024-06-04,10\n2024-06-05,10.2\n", symbol="B", source="ig", basis="raw")
        store.define.splice("S", history="A", tail="B")
        with serving(store) as client:
            soups = [page(client, "/trace", symbol="S", time=day) for day in ("2024-06-04", "2024-06-05")]
    assert [texts(soup, "#trace .origin code") for soup in soups] == [["2024-06-04,100"], ["2024-06-05,10.2"]]
    assert texts(soups[1], "#trace .hint") == ["It was made from B's bar of 2024-06-05."]


def test_a_ref_keeps_its_commit_when_the_time_moves(demo, demo_store):
    soup = page(demo, "/instrument", symbol="SIMA", as_of=demo_store.as_of("2023-03-31", commit=7).ref)
    slider = json.loads(soup.select_one("[data-slider]")["data-slider"])
    assert parse_qs(urlsplit(slider["address"]).query) == {"id": ["1"], "commit": ["7"]}
    assert [slider["stops"][at] for at in slider["events"]] == ["2023-03-31", "2023-04-03"]
    assert page(demo, soup.select_one("#later")["href"]).select_one("footer a").text.startswith("2023-04-03@7-")


@pytest.mark.parametrize(
    ("address", "status", "words"),
    [
        ("/catalog?asof=2023-04-03", 400, "Did you mean as_of?"),
        ("/catalog?as_of=soon", 400, "not a date or a time"),
        ("/catalog?as_of=1@2", 400, "ref"),
        ("/catalog?page=x", 400, "whole number"),
        ("/instrument", 400, "needs symbol="),
        ("/instrument?symbol=SIMZ", 404, "Did you mean"),
        ("/trace?symbol=SIMA&time=2023-04-01", 200, "nothing to trace"),
    ],
)
def test_a_bad_address_is_explained(demo, address, status, words):
    reply = demo.get(address)
    assert (reply.status_code, words in reply.text) == (status, True)


def test_vendor_text_stays_text(awkward):
    about = [("/instrument", {"symbol": MARKUP, "bar": "2024-06-03"}), ("/rate", {"series": MARKUP})]
    about += [("/commit", {"number": 1}), ("/market", {"symbol": MARKUP}), ("/catalog", {"q": MARKUP})]
    for path, parameters in about + [(path, {}) for path in SECTIONS if path not in ("/jobs", "/api")]:
        soup = page(awkward, path, **parameters)
        assert (MARKUP in soup.text, soup.select("[onerror]")) == (True, []), path
    links = {link.text: link["href"] for link in page(awkward, "/review").select("#held a")}
    links |= {link.text: link["href"] for link in page(awkward, "/changes").select("tbody td:nth-child(2) a")}
    for symbol in AWKWARD:
        assert texts(page(awkward, links[symbol]), "h1") == [symbol]
    for path, parameters in [*about[:2], ("/changes", {"symbol": "A,B"})]:
        for link in page(awkward, path, **parameters).select("a[href*='format=csv']"):
            assert awkward.get(link["href"]).text.count("\n") == 2


def test_an_empty_store_says_what_to_do_and_a_full_one_comes_in_pages(tmp_path):
    with pit.connect(tmp_path / "store.db", create=True) as store, serving(store) as client:
        for path in SECTIONS[:-2]:
            assert page(client, path).select(".empty"), path
        symbols = [f"S{number}" for number in range(120)]
        store.load.bars(pd.DataFrame({"symbol": symbols, "time": "2024-06-03", "close": 1}), source="vendor")
        address, found = "/catalog", []
        while address:
            soup = page(client, address)
            found.append(texts(soup, "#instruments td:first-child"))
            address = soup.select(".pager a")[1].get("href")
        assert (list(map(len, found)), sorted(sum(found, []))) == ([50, 50, 20], sorted(symbols))  # noqa: RUF017
        assert texts(page(client, "/catalog", q="s1"), "#instruments td:first-child")[:2] == ["S1", "S10"]
        store.load.actions(b"ex_date,type,value\n2024-06-04,split,2\n", source="vendor", symbol="S1")
        assert "would need a guess" in page(client, "/instrument", symbol="S1").text
        assert page(client, "/instrument", symbol="S1", adjusted="delivered").select("#chart")
