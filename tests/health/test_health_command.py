import pytest
from builders import D2, D3, D4, D5
from cli_running import ok, refused, rows, run
from markets import load, sessions


@pytest.fixture(autouse=True)
def _two_markets(store, url, monkeypatch):
    monkeypatch.setenv("PIT_URL", url)
    load(store, "A", sessions(D2))
    load(store, "B", sessions(D4), 50.0, source="b")


def test_health_gives_the_banner_its_reasons_and_what_needs_a_look():
    now = f"--now {D5}T15:00Z"
    shown = ok(f"health {now}").splitlines()
    assert (shown[0], shown[1][:26]) == ("AMBER", "- History age is amber for")
    assert [line.split()[0] for line in shown if line.startswith(("A ", "B "))] == ["A"]
    assert rows(f"health {now}", "symbol", "history") == [("A", "amber"), ("B", "green")]
    assert rows(f"health A {now}", "measure", "value")[0] == ("age", 43)
    codes = [run(f"health {each} {now} --check").code for each in ("B", "A", "A --set stale_hours=40.5")]
    assert codes == [0, 3, 4]
    assert "not a number" in refused("health --set stale_hours=long")
    assert "Did you mean" in refused("health --set stale=3 --set stale_hour=3")


def test_splice_shows_the_join():
    assert rows(f"splice S --history A --tail B --as-of {D3}", "state", "price") == [("joined", 100)]
