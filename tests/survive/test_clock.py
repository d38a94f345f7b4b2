"""A clock that steps back breaks nothing."""

import time

import pandas as pd
import pytest
from builders import D1, closes, load_closes, sql
from sqlalchemy import make_url

import pit

pytestmark = pytest.mark.filterwarnings("ignore:Corporate actions are not covered")


@pytest.fixture
def set_back(url, backend, monkeypatch):
    """Sets back this process's clock, and the database's. PostgreSQL's is shadowed by a function of the same name."""
    real = time.time_ns

    def by(seconds):
        monkeypatch.setattr(time, "time_ns", lambda: real() - seconds * 10**9)
        if backend == "postgresql":
            with sql(url) as connection:
                connection.exec_driver_sql(
                    "CREATE OR REPLACE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql AS "
                    f"$$ SELECT pg_catalog.clock_timestamp() - interval '{seconds} seconds' $$;"
                    f"ALTER DATABASE {make_url(url).database} SET search_path = public, pg_catalog"
                )

    by(0)
    return by


@pytest.mark.parametrize("seconds", [60, 400 * 86_400])
def test_commits_and_corrections_keep_their_order(set_back, store, seconds):
    load_closes(store, {D1: 10}, known_at=None)
    before = store.as_of()
    set_back(seconds)
    for close in (11, 12):
        load_closes(store, {D1: close}, known_at=None)
        assert closes(store.as_of()) == [close]
    recorded = store.log()["recorded_at"]
    assert pd.Timedelta(0) < recorded.diff()[2:].min() <= recorded.diff()[2:].max() < pd.Timedelta("1ms")
    assert closes(store.as_of(before.ref)) == [10]
    assert [closes(store.as_of(commit=moment)) for moment in recorded[1:]] == [[10], [11], [12]]
    set_back(0)
    load_closes(store, {D1: 13}, known_at=None)
    assert (closes(store.as_of()), store.audit.verify().problems) == ([13], [])


def test_a_store_from_the_future_opens_and_is_read_whole(set_back, store, url):
    load_closes(store, {D1: 10}, known_at=None, backfill=False)
    set_back(400 * 86_400)
    with pit.connect(url, read_only=True) as reader:
        assert closes(reader.as_of()) == [10]
