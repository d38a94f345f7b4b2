"""When a replay's decisions are made."""

from datetime import timedelta

import pandas as pd
import pytest
from builders import D1, load_closes

import pit


def when(store, *span, **schedule):
    return [f"{time:%m-%d %H:%M}" for time in store.replay(*span, **schedule).times]


def test_times_of_day_follow_the_session(store):
    july = "2024-07-03", "2024-07-05"
    assert when(store, *july, calendar="XNYS") == ["07-03 23:59", "07-05 23:59"]
    assert when(store, *july, calendar="XNYS", at="open") == ["07-03 13:30", "07-05 13:30"]
    assert when(store, *july, calendar="XNYS", at=timedelta(minutes=-5)) == ["07-03 16:55", "07-05 19:55"]
    assert when(store, *july) == ["07-03 23:59", "07-04 23:59", "07-05 23:59"]


def test_a_period_ends_on_its_last_trading_day_and_not_where_the_replay_does(store):
    span = {"start": "2024-03-18", "end": "2024-04-03", "calendar": "XNYS", "at": "close"}
    assert when(store, every="week_end", **span) == ["03-22 20:00", "03-28 20:00"]
    assert when(store, every="month_end", **span) == ["03-28 20:00"]


def test_no_decision_is_after_the_end_or_in_the_future(store):
    hours = pd.date_range("2024-03-04 13:00", periods=8, freq="h", tz="UTC")
    assert when(store, "2024-03-04T15:00Z", "2024-03-04T16:00Z", every=hours) == ["03-04 15:00", "03-04 16:00"]
    assert when(store, "2024-03-04", "2024-03-05T12:00Z") == ["03-04 23:59"]
    assert when(store, every=["2024-03-05", "2199-01-01"], end="2200-01-01") == ["03-05 23:59"]


def test_holidays_from_before_the_recorded_calendar_are_still_holidays(store):
    load_closes(store, {D1: 1}, calendar="XNYS")
    assert when(store, "1985-12-24", "1985-12-26", calendar="XNYS") == ["12-24 23:59", "12-26 23:59"]
    with pytest.raises(pit.InputError, match=r"Whether XSAU traded on 2010-01-0. is unknown"):
        store.replay("2010-01-01", "2010-02-01", calendar="XSAU")


@pytest.mark.parametrize(
    "wrong", [{"every": 5}, {"every": "hour"}, {"at": "noon"}, {"at": "open"}, {"calendar": ["XNYS"]}]
)
def test_a_wrong_schedule_is_explained(store, wrong):
    with pytest.raises(pit.InputError, match=next(iter(wrong))):
        store.replay("2024-03-04", "2024-03-06", **wrong)
