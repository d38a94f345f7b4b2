"""States, decisions, incremental runs, the gate and the trace."""

import io
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from builders import load_actions, load_members
from made_up import PRICES, SESSIONS, act, changed, daily, failing, finding, load, scaled, state

import pit
from pit.cli import main
from pit.quality import Finding, check, unregister

pytestmark = pytest.mark.filterwarnings("ignore:Corporate actions are not covered")
WHY = {"reason": "a test"}
BARS = daily(80)
SPIKED, STALE = scaled(BARS, 30, 1.4), changed(BARS, slice(30, 37), PRICES, BARS["close"][29])
END = SESSIONS[79]


def read_quietly(store, symbol="A"):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "In the bars")
        return store.as_of().bars(symbol).to_pandas()


def test_each_step_from_unclean_to_clean_is_recorded(store):
    load(store, SPIKED)
    assert state(store) == "unclean"
    report = store.quality.validate(author="ada")
    assert (report.ok, report.commit, state(store)) == (False, store.head, "quarantined")
    assert report.to_pandas().query("check == 'spike'")[["status", "bars", "pin"]].values.tolist() == [
        ["fail", 1, store.head - 1]
    ]
    store.quality.fix(finding(store, "spike").id)
    steps = ["unclean", "validating", "quarantined", "cleaning", "validating", "clean"]
    assert store.quality.history("A")["state"].tolist() == steps
    assert store.quality.states(commit=report.commit)["state"].tolist() == ["quarantined"]
    assert store.audit.verify().ok


def test_only_what_has_changed_is_due(store):
    for symbol in "AB":
        load(store, BARS[:70], symbol)
    assert [store.quality.validate().judged for _ in range(2)] == [2, 0]
    changes = [
        lambda: load(store, BARS[70:], known_at="2024-07-02"),
        lambda: load(store, scaled(BARS, 5, 1.001)[5:6], known_at="2024-07-03"),
        lambda: act(store, (9, "dividend", 0.1)),
        lambda: store.declare(source="v", symbol="A", calendar="XNAS"),
        lambda: store.void(3, reason="a test"),
    ]
    for change in changes:
        change()
        assert store.quality.states()["state"].tolist() == ["unclean", "clean"]
        assert store.quality.validate().judged == 1
    head = store.head
    assert (store.quality.validate(full=True, dry_run=True).judged, store.head) == (2, head)


def test_daily_runs_find_what_a_full_run_finds(local):
    rng, frames = np.random.default_rng(1), []
    spoilers = [
        lambda bars, at: scaled(bars, at, 1.4),
        lambda bars, at: scaled(bars, slice(at, None), 100),
        lambda bars, at: scaled(bars, slice(at, None), 0.5),
        lambda bars, at: changed(bars, slice(at, at + 6), PRICES, bars["close"][at - 1]),
        lambda bars, at: changed(bars, slice(at, at + 5), "volume", 0),
        lambda bars, at: scaled(bars, at, 50, ["volume"]),
        lambda bars, at: changed(bars, at, "open", np.nan),
        lambda bars, at: bars.drop(at),
        lambda bars, at: pd.concat([bars, bars[at : at + 1]]),
        lambda bars, at: bars,
    ]
    for number, spoil in enumerate(spoilers):
        frames.append(spoil(daily(112, number), int(rng.integers(100, 104))).assign(symbol=f"S{number}"))
    bars = pd.concat(frames)
    load(local, bars[bars["time"] < SESSIONS[100]], None, known_at=SESSIONS[99])
    act(local, (10, "dividend", 0.3), (60, "dividend", 0.3), (105, "dividend", 30), symbol="S9")
    assert local.quality.validate().ok
    for day in SESSIONS[100:112]:
        load(local, bars[bars["time"] == day], None, known_at=day)
        daily_run, full = local.quality.validate(), local.quality.validate(full=True, dry_run=True)
        pd.testing.assert_frame_equal(*(each.findings.drop(columns="pin") for each in (daily_run, full)))
    assert daily_run.findings["check"].nunique() >= 11


def test_results_outlast_many_small_runs_and_a_new_connection(url):
    with pit.connect(url, create=True) as store:
        load(store, pd.concat([(SPIKED if at == 0 else BARS).assign(symbol=f"S{at}") for at in range(7)]), None)
        for at in (0, 1, 2, 3, 4, 5, 6, 6, 6):
            store.quality.validate(f"S{at}", full=True)
    with pit.connect(url, read_only=True) as store:
        assert store.quality.states()["state"].tolist() == ["quarantined", *["clean"] * 6]


def test_a_read_of_a_quarantined_series_warns_until_a_run_clears_it(store):
    load(store, SPIKED)
    before = store.as_of()
    store.quality.validate()
    load(store, BARS, known_at="2024-07-02")
    for read in (
        store.as_of().bars("A").to_pandas,
        store.as_of().bars("A").panel,
        store.replay(END, END).bars("A").panel,
    ):
        with pytest.warns(pit.PitWarning, match=r"A is quarantined \(it fails spike\)"):
            read()
    assert store.as_of().bars("A").coverage()["held"].tolist() == ["quarantined"]
    assert before.bars("A").coverage()["held"].isna().all()
    assert store.quality.validate().ok
    assert len(read_quietly(store)) == len(BARS)


def test_a_dismissed_finding_stays_dismissed_until_its_data_changes(store):
    load(store, SPIKED[:70])
    found = finding(store, "spike")
    assert store.quality.dismiss(found.id, **WHY) == "clean"
    read_quietly(store)
    act(store, (75, "split", 3))
    load(
        store,
        scaled(SPIKED, slice(None), 1 / 3).round(dict.fromkeys(PRICES, 6)).assign(volume=SPIKED["volume"] * 3),
        basis="split",
        known_at="2024-07-02",
    )
    assert store.quality.validate(full=True).ok
    assert store.quality.reopen(found.id, **WHY) == "quarantined"
    store.quality.dismiss(found.id, **WHY)
    load(store, scaled(BARS, 30, 1.41)[30:31], known_at="2024-07-03")
    assert failing(store) == ["spike"]


def test_a_series_under_review_is_served_until_a_person_confirms_its_fault(store):
    load(store, STALE)
    found = finding(store, "stale_feed")
    assert state(store) == "cleaning"
    read_quietly(store)
    assert store.quality.confirm(found.id, reason="the feed froze") == "quarantined"
    with pytest.warns(pit.PitWarning, match="A is corrupt.*the feed froze"):
        store.as_of().bars("A").to_pandas()
    store.quality.fix(found.id)
    assert state(store) == "clean"


def test_a_fix_is_refused_if_its_series_has_changed_or_it_has_none(local):
    load(local, SPIKED)
    with pytest.raises(pit.InputError, match="No operation can fix"):
        local.quality.fix(finding(local, "overdue").id)
    found = finding(local, "spike")
    load(local, BARS[30:31], known_at="2024-07-02")
    with pytest.raises(pit.InputError, match="has changed since"):
        local.quality.fix(found.id)


@pytest.fixture
def mixed(store):
    frames = {"GOOD": BARS, "BAD": SPIKED, "ODD": STALE, "OLD": BARS[:60], "MARKED": BARS}
    load(store, pd.concat([bars.assign(symbol=symbol) for symbol, bars in frames.items()]), None)
    load_members(store, [*frames, "NONE"], "2023-01-02")
    store.quality.validate()
    store.quality.mark("MARKED", "misderived", reason="built from the wrong feed")
    return store


def test_the_gate_drops_alerts_and_records(mixed):
    view = mixed.as_of(END)
    with pytest.warns(pit.PitWarning, match=r"Stale.*OLD \(last bar 2023-03-29\)"):
        gate = mixed.quality.gate(view, view.universe("u"), name="momentum")
    assert (gate.symbols, gate.stale) == (["GOOD", "ODD", "OLD"], ["OLD"])
    assert gate.dropped == {
        "BAD": "quarantined: it fails spike",
        "MARKED": "misderived: built from the wrong feed",
        "NONE": "it has no bars",
    }
    assert view.bars(gate).panel().columns.tolist() == gate.bars().panel().columns.tolist() == gate.symbols
    assert mixed.quality.runs()[["name", "ref", "passed", "dropped"]].values.tolist() == [["momentum", view.ref, 3, 3]]
    pd.testing.assert_frame_equal(mixed.quality.runs(gate.run), gate.to_pandas())
    assert mixed.quality.gate(view, ["GOOD", "ODD"], require_clean=True).symbols == ["GOOD"]
    assert mixed.quality.gate(view, "OLD", stale_after="60d").stale == []


def test_the_gate_refuses_a_run_with_nothing_left_and_follows_the_pin(mixed):
    view = mixed.as_of(END)
    with pytest.raises(pit.GateError, match=r"BAD \(quarantined"):
        mixed.quality.gate(view, ["BAD", "MARKED"])
    assert mixed.quality.runs()["passed"].tolist() == [0]
    mixed.quality.mark("MARKED", None, **WHY)
    mixed.quality.mark("GOOD", "corrupt", **WHY)
    assert mixed.quality.gate(mixed.as_of(END), ["GOOD", "MARKED"]).symbols == ["MARKED"]
    with pytest.warns(pit.PitWarning, match="GOOD passed at the view's pin"):
        assert mixed.quality.gate(view, ["GOOD", "MARKED"]).symbols == ["GOOD"]


def test_a_trace_shows_a_bars_checks_and_operations(local):
    load(local, scaled(BARS, 30, 100))
    found = finding(local, "unit_jump")
    traced = [local.audit.trace("A", SESSIONS[at]).checks.query("this_bar")["check"].tolist() for at in (29, 30)]
    assert traced == [[], ["unit_jump"]]
    local.quality.fix(found.id, reason="pence")
    operations = local.audit.trace("A", SESSIONS[30]).operations
    assert operations[["status", "as_traded", "reason"]].values.tolist() == [["applied", BARS["close"][30], "pence"]]
    assert local.audit.trace("A", SESSIONS[29]).operations.empty


def test_the_exit_status_says_the_worst_state_whether_or_not_it_was_due(mixed, url, capsys):
    def run(line):
        return main([*line.split(), "--store", url])

    assert [run(f"validate {symbols}") for symbols in ("GOOD", "GOOD ODD", "", "NOBODY")] == [0, 3, 4, 1]
    assert "BAD spike: The price moves" in capsys.readouterr().out
    assert run("validate BAD --format csv") == 4
    assert pd.read_csv(io.StringIO(capsys.readouterr().out)).columns[:4].tolist() == [
        "symbol",
        "check",
        "status",
        "detail",
    ]
    assert (run("gate BAD"), run("quality fix-all BAD"), run("gate BAD")) == (1, 0, 0)
    assert run(f"trace BAD {SESSIONS[30].date()}") == 0
    assert "Operation 1 (applied): drop" in capsys.readouterr().out


def test_the_command_runs_a_check_that_a_package_names_as_an_entry_point(local, tmp_path):
    load(local, BARS)
    (tmp_path / "house_rules.py").write_text(
        "from pit.quality import Finding, check\n"
        "@check('series')\n"
        "def house_rule(series):\n"
        "    yield Finding('The house says no.')\n"
    )
    (about := tmp_path / "house_rules-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: house_rules\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[pit.checks]\nhouse = house_rules\n")
    command = [sys.executable, "-m", "pit", "validate", "--store", str(tmp_path / "store.db")]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, "house_rule: The house says no." in done.stdout) == (3, True)


def test_a_slow_run_does_not_lift_the_quarantine_that_a_later_one_placed(local):
    load(local, BARS)

    @check("advisory")
    def overtaken(series):
        unregister("overtaken")
        load(local, SPIKED[30:31], known_at="2024-07-03")
        local.quality.validate()

    slow = local.quality.validate()
    assert (slow.ok, slow.commit, state(local)) == (True, None, "quarantined")


@pytest.mark.parametrize("backfill", [True, False])
def test_a_delisting_that_was_not_yet_known_does_not_decide_what_is_stale(local, backfill):
    load(local, BARS[:75], known_at=SESSIONS[74])
    load_actions(local, known_at=SESSIONS[0])
    load_actions(local, f"{SESSIONS[75]:%Y-%m-%d},delisting,", known_at=SESSIONS[78])
    with pytest.warns(pit.PitWarning, match="Stale"):
        assert local.quality.gate(local.as_of(SESSIONS[77], backfill=backfill), "A").stale == ["A"]
    assert local.quality.gate(local.as_of(SESSIONS[78], backfill=backfill), "A").stale == []


def test_a_finding_about_a_bar_that_the_series_lacks_is_refused(local):
    load(local, BARS)

    @check("series")
    def beyond(series):
        yield Finding("Past the end.", np.array([len(series)]))

    try:
        with pytest.raises(pit.PitError, match="The check beyond raised IndexError"):
            local.quality.validate()
    finally:
        unregister("beyond")


@pytest.mark.parametrize("number", [[1], True, "1", 1.0])
def test_a_run_or_an_operation_goes_by_its_number(local, number):
    with pytest.raises(pit.InputError, match="whole number"):
        local.quality.runs(number)
    with pytest.raises(pit.InputError, match="whole number"):
        local.clean.undo(number, **WHY)
