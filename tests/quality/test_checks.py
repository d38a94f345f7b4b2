"""Each check passes a sound series and finds the fault that it is for. Futures have their own file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import PRICES, act, changed, daily, failing, finding, half_hours, load, scaled, statuses, walk
from test_futures_checks import FAULTS as FUTURES_FAULTS

import pit
from pit.quality import Finding, Fix, check, unregister

BARS, INTRADAY = daily(), half_hours()
QUARTERLY = [(20, "dividend", 0.5), (83, "dividend", 0.5), (140, "dividend", 0.5)]
HOUR = pd.Timedelta(hours=1)
PAGE = Path(__file__).parents[2] / "docs/checks.md"


def bars(frame, *actions, **options):
    def deliver(store):
        load(store, frame, **options)
        act(store, *actions)

    return deliver


def described(frame, **details):
    def deliver(store):
        store.load.instruments(pd.DataFrame([{"symbol": "A", **details}]), source="master")
        load(store, frame)

    return deliver


def twice(second, first=BARS, **options):
    return lambda store: (load(store, first), load(store, second, **options))


def yahoo(adjusted):
    cash = np.where(BARS.index == 20, 1.0, 0)
    return lambda store: load(
        store, BARS.assign(**{"Adj Close": adjusted, "Dividends": cash, "Stock Splits": 0.0}), basis="split"
    )


def moved(frame, rows, by):
    return changed(frame, rows, "time", frame.loc[rows, "time"] + by)


def quotes(spread):
    return bars(BARS[["time"]].assign(bid=BARS["close"], ask=BARS["close"] + np.where(BARS.index == 9, spread, 0.02)))


def recent(days_ago):
    today = pd.Timestamp.now("UTC").tz_localize(None).normalize()
    times = pd.date_range(end=today - pd.Timedelta(days=days_ago), periods=9)
    return lambda store: store.load.bars(walk(times), symbol="A", source="v", calendar="24/7")


SOUND, SPLIT = bars(BARS, *QUARTERLY), (70, "split", 4)
BEFORE_SPLIT = scaled(BARS, slice(69), 4)
TURNED = changed(BARS, slice(50, 59), PRICES, 1 / BARS.loc[50:59, ["open", "low", "high", "close"]].to_numpy())
RESTATED = {"basis": "split", "known_at": "2024-07-01"}
# For each check: a series that passes it, and then those that do not.
CASES = {
    "unit_jump": [
        SOUND,
        bars(scaled(BARS, slice(40, 60), 0.01)),
        bars(scaled(BARS, slice(100, None), 1000)),
        bars(scaled(BARS, 9, 100, ["high"])),
    ],
    "false_basis": [
        bars(BEFORE_SPLIT, SPLIT),
        bars(BARS, SPLIT),
        bars(BEFORE_SPLIT, SPLIT, **RESTATED),
        bars(scaled(BEFORE_SPLIT, slice(30, 35), 0.25), SPLIT),
        bars(scaled(BARS, slice(30, 35), 0.1)),
        bars(BEFORE_SPLIT, SPLIT, (72, "split", 4)),
        bars(BEFORE_SPLIT, SPLIT, basis=None),
    ],
    "inverted_quote": [SOUND, bars(TURNED), twice(BARS[["time"]].assign(close=1 / BARS["close"]), source="w")],
    "spike": [
        SOUND,
        bars(scaled(BARS, 50, 1.3)),
        bars(scaled(scaled(BARS, 50, 1.5, ["close", "high"]), 51, 1.5, ["open", "high"])),
        bars(scaled(BARS, slice(50, 51), 0.7)),
        bars(scaled(BARS, 50, 0.1, ["low"])),
    ],
    "ohlc_order": [SOUND, *(bars(scaled(BARS, 9, 1.05, [name])) for name in ("open", "low", "close"))],
    "non_positive_price": [SOUND, bars(scaled(BARS, 9, -1)), bars(scaled(BARS, 9, 0))],
    "missing_field": [
        SOUND,
        *(bars(changed(BARS, 9, *each)) for each in (("open", 0), ("close", np.nan), ("volume", np.nan))),
    ],
    "negative_volume": [SOUND, bars(changed(BARS, 9, "volume", -5))],
    "duplicate_stamps": [twice(BARS, known_at="2024-07-02"), bars(pd.concat([BARS, BARS[9:10]]))],
    "closed_day": [SOUND, bars(changed(BARS, 8, "time", pd.Timestamp("2023-01-16"))), bars(BARS, calendar="XTKS")],
    "off_grid": [bars(INTRADAY), bars(moved(INTRADAY, 9, pd.Timedelta(minutes=7)))],
    "shifted_stamps": [
        bars(INTRADAY),
        bars(moved(INTRADAY, slice(26, 51), HOUR)),
        bars(moved(INTRADAY, slice(None), -HOUR)),
        lambda store: (
            load(store, moved(INTRADAY, slice(None), HOUR), calendar=None),
            load(store, INTRADAY, source="w"),
        ),
    ],
    "stale_feed": [
        SOUND,
        bars(changed(BARS, slice(50, 57), PRICES, BARS["close"][49])),
        bars(changed(BARS, slice(50, 57), PRICES, BARS.loc[50:57, ["close"] * 4].to_numpy())),
    ],
    "crushed_adjustment": [
        bars(BARS, (149, "split", 20), **RESTATED),
        bars(scaled(BARS, slice(None), 0.001).round(dict.fromkeys(PRICES, 2)), (149, "split", 1000), **RESTATED),
    ],
    "tick_grid": [
        described(BARS, tick_size=0.01),
        described(scaled(BARS, 9, 1.00003, ["high"]), tick_size=0.01),
        described(BARS, tick_size=0.25),
    ],
    "restatement": [
        twice(BARS, known_at="2024-07-02"),
        twice(scaled(BARS, slice(None), 1.1)[40:60], known_at="2024-07-02"),
        twice(scaled(BARS, slice(None), 0.5), known_at="2024-07-02"),
        twice(scaled(BARS, 40, 1.2)[40:41], known_at="2024-07-02"),
    ],
    "bad_dividend": [
        SOUND,
        *(bars(BARS, *QUARTERLY[::2], (83, "dividend", cash)) for cash in (500, 50, 0.005)),
        bars(BARS, *QUARTERLY, (85, "dividend", 0.5)),
    ],
    "adjusted_close": [
        yahoo(BARS["close"] * np.where(BARS.index < 20, 1 - 1 / BARS["close"][19], 1)),
        yahoo(BARS["close"]),
    ],
    "split_like_jump": [bars(BEFORE_SPLIT, SPLIT), bars(BEFORE_SPLIT)],
    "calendar_gaps": [SOUND, bars(BARS.drop(9)), bars(INTRADAY.drop(30))],
    "thin_density": [SOUND, bars(BARS.drop(range(42, 58))), bars(INTRADAY.drop(range(28, 37)))],
    "overdue": [recent(1), recent(4)],
    "zero_volume": [SOUND, bars(changed(BARS, slice(9, 14), "volume", 0))],
    "volume_spike": [SOUND, bars(scaled(BARS, 50, 100, ["volume"]))],
    "source_disagreement": [twice(BARS, source="w"), twice(scaled(BARS, 9, 1.03), source="w")],
    "crossed_quotes": [quotes(0.02), quotes(-0.02)],
    "outside_listing": [
        described(BARS, listed="2023-01-03"),
        described(BARS, listed="2023-02-01"),
        described(BARS, delisted="2023-02-01"),
    ],
    "missing_declarations": [SOUND, bars(BARS, currency=None)],
}


@pytest.mark.parametrize(("name", "case"), [(name, at) for name, cases in CASES.items() for at in range(len(cases))])
def test_a_check_passes_what_is_sound_and_finds_its_fault(local, name, case):
    CASES[name][case](local)
    result = local.quality.validate("A", source="v").to_pandas().set_index("check").loc[name]
    assert result["status"] == ("pass" if case == 0 else "warn" if result["level"] == "advisory" else "fail")


def test_every_check_has_its_cases(local):
    assert sorted(local.quality.checks()["check"]) == sorted([*CASES, *FUTURES_FAULTS])


@pytest.mark.parametrize(
    ("name", "case", "sound"),
    [
        *(("unit_jump", case, BARS) for case in (1, 3)),
        ("false_basis", 3, BEFORE_SPLIT),
        ("false_basis", 4, BARS),
        ("inverted_quote", 1, BARS),
        ("off_grid", 1, INTRADAY),
        *(("shifted_stamps", case, INTRADAY) for case in (1, 2)),
        ("spike", 1, BARS.drop(50)),
        ("stale_feed", 1, BARS.drop(range(50, 58))),
        ("negative_volume", 1, changed(BARS, 9, "volume", np.nan)),
        ("missing_field", 1, changed(BARS, 9, "open", np.nan)),
    ],
)
def test_the_proposed_fix_gives_back_the_sound_series(local, name, case, sound):
    CASES[name][case](local)
    assert failing(local) == [name]
    local.quality.fix(finding(local, name).id)
    found = local.as_of().bars("A").adjusted("none").to_pandas()
    assert found["time"].tolist() == sound["time"].tolist()
    np.testing.assert_allclose(found[[*PRICES, "volume"]], sound[[*PRICES, "volume"]])
    assert local.quality.validate("A").ok


def test_a_spike_is_replaced_from_a_second_source_if_there_is_one(local):
    twice(BARS, first=scaled(BARS, 50, 1.3), source="w")(local)
    assert [change.operation for change in local.quality.fix_all("A")] == ["take from w"]
    assert local.as_of().bars("A", "v").adjusted("none").to_pandas()["close"].tolist() == BARS["close"].tolist()


@pytest.mark.parametrize(
    ("name", "case"),
    [("false_basis", 1), ("false_basis", 2), ("closed_day", 2), ("tick_grid", 2), ("shifted_stamps", 2)],
)
def test_a_wrong_declaration_is_a_fault_of_reference_data(local, name, case):
    CASES[name][case](local)
    assert finding(local, name).fault == "reference"


def test_a_real_crash_of_a_splits_size_and_a_large_dividend_are_no_faults(local):
    crashed = scaled(scaled(BARS, slice(40, None), 0.5), 40, 8, ["volume"])
    load(local, scaled(scaled(crashed, slice(99), 2), slice(120, None), 0.7))
    act(local, (100, "split", 2), (120, "dividend", round(0.3 * crashed["close"][119], 2)))
    assert failing(local) == []


def test_a_vendors_repair_of_its_own_fault_is_no_restatement(local):
    twice(BARS[40:61], first=scaled(BARS, slice(40, 60), 0.01), known_at="2024-07-02")(local)
    assert (failing(local), statuses(local)["restatement"]) == ([], "warn")


def test_a_check_is_skipped_or_too_short_when_it_cannot_judge(local):
    load(local, BARS[:2], calendar=None)
    found = statuses(local)
    assert (found["closed_day"], found["spike"], found["unit_jump"]) == ("skip", "too_short", "pass")


def test_a_penny_share_bounces_without_fault(local):
    load(
        local,
        BARS[["time"]].assign(close=np.random.default_rng(1).choice([0.01, 0.02, 0.03], len(BARS))),
        basis="split",
    )
    assert failing(local) == []


def test_a_rate_may_be_negative(local):
    described(BARS[["time"]].assign(close=np.linspace(0.5, -0.5, len(BARS)).round(2)), asset_class="rate")(local)
    assert failing(local) == []


def test_a_users_own_check_quarantines_and_its_failure_outlives_it(local):
    load(local, BARS)
    assert local.quality.validate().ok

    @check("bar", needs=["volume"])
    def busy(series):
        yield Finding("Too busy.", series["volume"] == BARS["volume"].max(), Fix("drop"))

    try:
        assert failing(local) == ["busy"]
        assert local.quality.preview(finding(local, "busy").id).bars == 1
    finally:
        unregister("busy")
    assert failing(local) == ["busy"]
    assert local.quality.validate(full=True).ok


def test_a_check_that_raises_records_nothing(local):
    head = load(local, BARS).commit

    @check("series")
    def broken(series):
        raise KeyError("oops")

    try:
        with pytest.raises(pit.PitError, match=r"broken raised KeyError.* on A"):
            local.quality.validate()
    finally:
        unregister("broken")
    assert local.head == head


def page(store) -> str:
    titles = {"bar": "Bar level", "series": "Series level", "futures": "Futures", "advisory": "Advisory"}
    checks, text = store.quality.checks().fillna(""), PAGE.read_text().partition("\n## ")[0]
    for level, title in titles.items():
        text += f"\n## {title}\n\n| Check | Finds | Needs |\n|---|---|---|\n"
        for row in checks[checks["level"] == level].itertuples():
            needs = ", ".join(filter(None, (row.needs, f"{row.least_bars} bars" * bool(row.least_bars > 1))))
            text += f"| `{row.check}` | {row.finds} | {needs[:1].upper()}{needs[1:]} |\n"
    return text


def test_the_page_of_checks_is_current(local):
    assert PAGE.read_text() == page(local), "Run: python tests/quality/test_checks.py"


if __name__ == "__main__":
    import tempfile

    with tempfile.TemporaryDirectory() as folder, pit.connect(f"{folder}/store.db", create=True) as made:
        PAGE.write_text(page(made))
