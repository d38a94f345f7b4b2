import exchange_calendars
import pandas as pd
import pytest
from builders import csv, days, load_closes

import pit
from pit.reference import calendar_records

DESK = {"zone": "Europe/London", "open": "08:00", "close": "16:00", "holidays": ["2024-06-05"]}


def revise(store, header, *lines, calendar="XNYS", **options):
    return store.load.sessions(csv(header, *lines), calendar=calendar, source="notice", **options)


def hours(view, name, start, end=None):
    found = view.calendar(name).between(start, end or start).to_pandas()
    return [f"{row.open:%d %H:%M} {row.close:%d %H:%M}" for row in found.itertuples()]


@pytest.mark.parametrize(
    ("name", "time", "status"),
    [
        ("XNYS", "2000-01-03", "open"),
        ("XNYS", "2024-06-03T13:29Z", "closed"),
        ("XNYS", "2024-06-03T13:30Z", "open"),
        ("XNYS", "2024-06-03T20:00Z", "closed"),
        ("XNYS", "2024-06-08", "closed"),
        ("XNYS", "2024-07-03T17:30Z", "closed"),
        ("NYSE", "2024-07-04T15:00Z", "holiday"),
        ("XNYS", "1985-06-03", "open"),
        ("XNYS", "2100-01-04", "unknown"),
        ("XNYS", "2100-01-04T15:00Z", "unknown"),
        ("XHKG", "2024-06-03T04:30Z", "break"),
        ("CMES", "2024-06-02T22:30Z", "open"),
        ("FX", "2024-06-02T20:59Z", "closed"),
        ("FX", "2024-06-02T21:00Z", "open"),
        ("FX", "2024-06-04T21:00Z", "open"),
        ("FX", "2024-01-05T21:59Z", "open"),
        ("FX", "2024-01-05T22:00Z", "closed"),
        ("CRYPTO", "2024-12-25T00:00Z", "open"),
        ("ICE_COFFEE", "2024-06-19", "holiday"),
        ("ICE_COTTON", "2025-06-02T01:30Z", "open"),
    ],
)
def test_market_status(store, name, time, status):
    assert store.as_of().calendar(name).status(time) == status


def test_ice_softs_open_by_londons_clock_and_mark_unconfirmed_hours(store):
    view = store.as_of()
    assert hours(view, "ICE_COFFEE", "2016-03-11", "2016-03-14") == ["11 09:15 11 18:30", "14 09:15 14 17:30"]
    assert hours(view, "ICE_COCOA", "2024-06-03") == ["03 08:45 03 17:30"]
    assert hours(view, "ICE_SUGAR", "2024-06-03") == ["03 07:30 03 17:00"]
    assert view.calendar("ICE_SUGAR").between("2014-02-13", "2014-02-14").to_pandas()["confirmed"].tolist() == [
        False,
        True,
    ]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
@pytest.mark.parametrize("name", ["XLON", "XTKS", "XTAE", "24/5"])
def test_sessions_and_breaks_are_the_librarys(store, name):
    expected = exchange_calendars.get_calendar(name, start="2024-01-01", end="2024-12-31").schedule
    found = store.as_of().calendar(name).between("2024-01-01", "2024-12-31").to_pandas().set_index("date")
    for column in expected:
        assert found[column].dropna().tolist() == expected[column].dropna().tolist()


def test_holidays_and_days_beyond_the_bounds(store):
    calendar = store.as_of().calendar("XNYS")
    assert days(calendar.between("2024-11-01", "2024-12-31").holidays()) == ["2024-11-28", "2024-12-25"]
    with pytest.raises(pit.InputError, match="is unknown"):
        calendar.between("2024-01-01", "2100-01-01").to_pandas()
    with pytest.raises(pit.InputError, match=r"Did you mean .*XNYS"):
        store.as_of().calendar("XNYZ").status()


def test_a_shipped_sudden_closure_is_open_until_it_was_announced(store):
    load_closes(store, {"2025-01-08": 1, "2025-01-10": 2}, calendar="XNYS")
    assert hours(store.as_of("2024-12-20"), "XNYS", "2025-01-09") == ["09 14:30 09 21:00"]
    assert store.as_of("2025-01-02").calendar("XNYS").status("2025-01-09") == "holiday"
    assert store.as_of("2025-01-10").bars("A").coverage()["gaps"].tolist() == [0]


def test_a_loaded_closure_is_a_dated_revision_and_no_gap(store):
    load_closes(store, {"2024-06-03": 1, "2024-06-05": 2}, calendar="NYSE")
    before = store.as_of("2024-06-05")
    receipt = revise(store, "date,status,reason", "2024-06-04,closed,storm", known_at="2024-06-01")
    assert [store.as_of(day).calendar("XNYS").status("2024-06-04") for day in ("2024-05-31", "2024-06-01")] == [
        "open",
        "holiday",
    ]
    assert [view.bars("A").coverage()["gaps"][0] for view in (before, store.as_of("2024-06-05"))] == [1, 0]
    assert store.as_of().calendar("NYSE").trace()["text"].tolist() == ["2024-06-04,closed,storm"]
    store.void(receipt.delivery, reason="false alarm")
    assert store.as_of().calendar("XNYS").status("2024-06-04") == "open"


def test_a_loaded_closure_dates_one_that_the_library_has_but_not_a_regular_holiday(store):
    revise(store, "date,status", "2022-09-19,closed", "2022-12-26,closed", calendar="XLON", known_at="2022-09-10")
    calendar = store.as_of("2022-09-01").calendar("XLON")
    assert (calendar.status("2022-09-19T12:00Z"), calendar.status("2022-12-26")) == ("open", "holiday")


def test_changed_hours_move_a_bars_close_and_spare_half_days(store):
    load_closes(store, {"2024-06-03": 1}, calendar="XNYS", known_at="2024-06-04")
    revise(store, "date,end,close", "2024-06-03,,13:00", "2024-07-02,9999-12-31,17:00", known_at="2024-06-01")
    assert len(store.as_of("2024-06-03T17:00Z").bars("A").adjusted("none").to_pandas()) == 1
    assert hours(store.as_of("2024-05-31"), "XNYS", "2024-06-03") == ["03 13:30 03 20:00"]
    assert hours(store.as_of(), "XNYS", "2024-07-02", "2024-07-06") == [
        "02 13:30 02 21:00",
        "03 13:30 03 17:00",
        "05 13:30 05 21:00",
    ]


def test_a_users_calendar_follows_the_pin(store):
    store.define.calendar("DESK", DESK | {"break_start": "12:00", "break_end": "13:00"})
    load_closes(store, {"2024-06-04": 1, "2024-06-06": 2}, calendar="DESK")
    first = store.as_of("2024-06-06")
    assert first.calendar("DESK").status("2024-06-04T11:30Z") == "break"
    assert store.define.calendar("DESK", DESK | {"holidays": []}) == first.commit + 1
    assert [view.bars("A").coverage()["gaps"][0] for view in (first, store.as_of("2024-06-06"))] == [0, 1]
    assert store.replay("2024-06-03", "2024-06-09", calendar="DESK", at="open").times[0] == pd.Timestamp(
        "2024-06-03T07:00Z"
    )


@pytest.mark.parametrize(
    ("name", "rules", "message"),
    [
        ("XNYS", DESK, "already"),
        ("DESK", DESK | {"zone": "London"}, "not a time zone"),
        ("DESK", DESK | {"close": "4pm"}, "close"),
        ("DESK", DESK | {"holiday": []}, "holiday"),
        ("DESK", DESK | {"weekdays": []}, "no sessions"),
    ],
)
def test_bad_rules_are_refused(store, name, rules, message):
    with pytest.raises(pit.InputError, match=message):
        store.define.calendar(name, rules)
    assert store.head == 0


def test_an_upgraded_library_never_moves_a_pinned_answer(store, monkeypatch):
    store.define.calendar("XNYS")
    ref, installed = store.as_of().ref, calendar_records.installed_calendar
    assert store.as_of(ref).calendar("XLON").status("2024-07-04") == "open"
    # In the new version, every calendar has other days.
    monkeypatch.setattr(calendar_records, "installed_version", lambda: "99.0.0.1")
    monkeypatch.setattr(calendar_records, "installed_calendar", lambda name, *years: installed("24/7", *years))
    store.define.calendar("XNYS")
    assert [view.calendar("XNYS").status("2024-07-04") for view in (store.as_of(ref), store.as_of())] == [
        "holiday",
        "open",
    ]
    with pytest.raises(pit.NotFoundError, match="pit define calendar XLON"):
        store.as_of(ref).calendar("XLON").status("2024-07-04")
    with pytest.raises(pit.NotFoundError, match="library has changed"):
        store.replay("2024-07-01", "2024-07-05", calendar="XLON")


def test_a_close_before_the_open_is_refused(store):
    with pytest.raises(pit.InputError, match="close before it opens on 2024-06-03"):
        revise(store, "date,close", "2024-06-03,1:00")
    assert store.head == 0


def test_holidays_of_another_calendar_include_those_that_follow_no_rule(store):
    store.define.calendar("DESK", DESK | {"holidays": [], "holidays_of": "XHKG"})
    own, theirs = (
        store.as_of().calendar(name).between("2024-01-01", "2024-12-31").holidays() for name in ("DESK", "XHKG")
    )
    assert own.tolist() == theirs.tolist()
