"""The console in headless Chromium."""

import json
import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import MARKUP, TOKEN, serving

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PAGES = [
    *("/", "/market?symbol=SIMB", "/catalog", "/instrument?symbol=SIMB&bar=2023-03-31", "/universe", "/rates"),
    *("/rate?series=SIMGDP", "/trace?symbol=SIMA&time=2023-03-31", "/review", "/changes", "/jobs", "/ledger"),
    *("/commit?number=5", "/api"),
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@contextmanager
def browsing(browser, client, **options):
    """Fails on any error in the page, and on any request to another host."""
    home, troubles = str(client.base_url).rstrip("/"), []
    with browser.new_context(base_url=home, **options) as context:
        page = context.new_page()
        page.on("pageerror", troubles.append)
        page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        page.on("request", lambda request: request.url.startswith(f"{home}/") or troubles.append(request.url))
        yield page
    assert troubles == []


@pytest.fixture
def page(browser, demo):
    with browsing(browser, demo) as opened:
        yield opened


def test_every_page_fits_a_laptop_and_a_phone(page):
    for address in PAGES:
        assert page.goto(address).status == 200
        expect(page.locator("#banner")).to_have_text(re.compile("amber|red"))
        for width in (360, 1366):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, (address, width)
        assert page.locator(".chart").count() == page.locator(".chart svg:has(path)").count()


def test_the_slider_moves_vintages_actions_and_findings(page):
    page.goto("/instrument?symbol=SIMA&as_of=2023-03-31")
    quote, vintages = page.locator(".quote b"), page.locator("#vintages li")
    expect(quote).to_have_text("3,706.1")
    expect(page.locator("#findings")).to_contain_text("ohlc_order")
    page.get_by_text("Later delivery").click()
    expect(vintages).to_have_count(2)
    expect(vintages.first).to_contain_text("1 corrected")
    expect(page.locator("#findings")).not_to_contain_text("ohlc_order")
    expect(page.locator("#actions")).to_contain_text("None was known")

    stops = json.loads(page.locator("[data-slider]").get_attribute("data-slider"))["stops"]
    page.locator("#slider").fill(str(stops.index("2023-05-26")))
    expect(vintages.first).to_contain_text("47 restated")
    expect(page.locator("#actions")).to_contain_text("Split 4 for 1")
    expect(page.locator("#chart .mark.action")).to_have_count(1)
    for _ in range(18):  # faster than the server answers
        page.keyboard.press("ArrowLeft")
    expect(page.locator("footer a")).to_contain_text("2023-05-08@")
    expect(page.locator("#known-at")).to_have_text("2023-05-08")
    page.reload()
    expect(vintages).to_have_count(3)
    page.locator("#slider").press("End")
    expect(page.locator("#as-of")).to_have_value("")
    page.locator("#slider").fill(str(stops.index("2023-04-03")))
    expect(vintages).to_have_count(2)
    page.get_by_role("link", name="Universes").click()
    expect(page.locator("#members td:first-child")).to_have_text(["SIMA", "SIMB", "SIMC"])


def test_a_click_or_the_keyboard_opens_a_bars_trace(page):
    page.goto("/instrument?symbol=SIMA&as_of=2023-04-03")
    page.locator("#chart .mark.correction").click()
    expect(page.locator("#trace h2")).to_contain_text("2023-03-31")
    expect(page.locator("#trace .badge")).to_have_text(["served", "superseded"])
    expect(page.locator("#trace")).to_contain_text("simulated_bars_2023-03-31.csv, line 24")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".readout")).to_contain_text("2023-03-30")
    page.keyboard.press("Enter")
    expect(page.locator("#trace .badge")).to_have_text(["served"])
    expect(page.locator("#chart")).to_be_focused()


def test_health_left_open_does_not_keep_its_colour_when_the_server_fails(browser, demo):
    with browser.new_context() as context:
        page = context.new_page()
        page.clock.install()
        page.goto(str(demo.base_url))
        expect(page.locator("#banner")).to_have_text(re.compile("amber|red"))
        page.route("**/*", lambda route: route.abort())
        page.clock.fast_forward(31_000)
        expect(page.locator("#banner")).to_have_text("unknown")
        expect(page.locator("h1")).to_contain_text("Unknown")


def test_the_forms_work(page):
    page.goto("/catalog")
    page.locator("#as-of").fill("2023-04-03")
    page.keyboard.press("Enter")
    page.wait_for_url("**as_of=2023-04-03")
    page.get_by_role("searchbox").fill("devices")
    page.keyboard.press("Enter")
    expect(page.locator("#instruments tbody tr")).to_have_count(1)
    page.get_by_role("link", name="SIMD").click()
    expect(page.locator("#known-at")).to_have_text("2023-04-03")
    page.get_by_role("link", name="API").click()
    page.wait_for_url("**/api?*")
    page.get_by_text("/api/universe").click()
    page.locator("details[open] [name=name]").fill("sim3")
    with page.expect_response("**/api/universe?*") as sent:
        page.keyboard.press("Enter")
    assert sent.value.headers["pit-ref"].startswith("2023-04-03@")


def test_the_console_works_with_a_token_and_keeps_vendor_text_as_text(browser, awkward_store):
    credentials = {"username": "anyone", "password": TOKEN}
    with serving(awkward_store, token=TOKEN) as client, browsing(browser, client, http_credentials=credentials) as page:
        page.goto("/review")
        page.locator("#held td a").click()
        page.wait_for_url("**/instrument?*")  # and so for its scripts
        page.locator("#chart").press("Enter")
        expect(page.locator("#trace code")).to_contain_text("<img src=x")
        expect(page.locator("h1")).to_contain_text(MARKUP)
        assert (page.locator("main img").count(), TOKEN in page.url + page.content()) == (0, False)
