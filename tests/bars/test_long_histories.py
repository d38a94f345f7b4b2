"""Months of daily deliveries, with every kind of late change, against the naive model."""

import random
from datetime import date, timedelta

import pandas as pd
import pytest
from modelled_store import ModelledStore, assert_same, quietly
from naive_model import Delivery, end_of

SYMBOLS = list("ABCDEF")
BACKFILLED, LIVED = 90, 45


def day(number):
    return date(2020, 1, 1) + timedelta(days=number)


class Vendor:
    """Delivers a history, and then each day: new bars, repeats, corrections, late bars and restatements."""

    def __init__(self, url, seed):
        self.random, self.both = random.Random(seed), ModelledStore(url, SYMBOLS)
        self.splits = {symbol: self.random.randrange(40, BACKFILLED + LIVED) for symbol in SYMBOLS[:3]}
        self.closes = {
            (symbol, number): round(self.random.uniform(90, 110), 2)
            for at, symbol in enumerate(SYMBOLS)
            for number in range(at % 3 * 7, BACKFILLED + LIVED - (at == 4) * 60)
            if at != 5 or self.random.random() < 0.9
        }

    def deliver(self, keys, today, basis="raw", **terms):
        def restated(symbol, number):
            return basis == "split" and number < self.splits.get(symbol, 0) <= today

        rows = {(s, day(n)): self.closes[s, n] / (4 if restated(s, n) else 1) for s, n in keys if (s, n) in self.closes}
        if rows:
            self.both.load(Delivery("bars", rows, end_of(day(today)), basis, **terms))

    def announce(self, first, today):
        rows = {(s, day(n), "split"): 4.0 for s, n in self.splits.items() if first <= n <= today}
        rows |= {(s, day(n), "dividend"): 0.5 for s in SYMBOLS for n in range(first, today + 1) if n % 17 == ord(s) % 5}
        if rows:
            self.both.load(Delivery("actions", rows, end_of(day(today))))

    def days(self):
        self.announce(0, BACKFILLED)
        self.deliver([(s, n) for s in SYMBOLS for n in range(BACKFILLED + 1)], BACKFILLED, "split")
        for today in range(BACKFILLED + 1, BACKFILLED + LIVED):
            self.announce(today, today)
            chance, symbol = self.random.random(), self.random.choice(SYMBOLS)
            keys = [(s, n) for s in SYMBOLS for n in range(today - self.random.choice([0, 0, 3]), today + 2)]
            keys = [key for key in keys if self.random.random() < 0.93]
            if (wrong := (symbol, self.random.randrange(today))) in self.closes:
                self.closes[wrong] += 0.37
                keys.append(wrong)
            if chance < 0.12:
                keys = [(symbol, n) for n in range(today + 1) if self.random.random() < 0.97]
            self.deliver(keys, today, self.random.choice(["raw", "split"]), complete=chance < 0.05)
            yield today


@pytest.mark.parametrize("seed", range(3))
def test_a_growing_index_agrees_with_the_model_and_with_a_fresh_one(url, seed):
    vendor, kept = Vendor(url, seed), []
    store = vendor.both.store
    for today in vendor.days():
        if vendor.random.random() < 0.7:
            view = store.as_of(day(vendor.random.choice([today, today - 2, 50])), backfill=seed > 0 or today % 2 == 0)
            kept.append((view, quietly(view.bars(SYMBOLS).to_pandas)))
    questions = [(n, mode, True) for n in (60, 100, 117, 140) for mode in ("all", "none")] + [(112, "all", False)]
    assert all(vendor.both.check_bars(end_of(day(n)), mode, backfill) for n, mode, backfill in questions)
    for view, rows in kept:
        store.index.clear()
        assert_same(quietly(view.bars(SYMBOLS).to_pandas), rows)


@pytest.mark.filterwarnings("ignore::pit.PitWarning")
@pytest.mark.parametrize(
    ("seed", "calendar", "schedule"),
    [
        (0, None, {}),
        (1, "XNYS", {"at": "close-5min"}),
        (2, "XNYS", {"every": "week_end"}),
        (3, "XNYS", {"backfill": False}),
        (4, None, {"every": ["2020-02-03T10:00Z", "2020-04-09", "2020-04-10T00:00Z", "2020-05-12"]}),
    ],
)
def test_a_replay_equals_one_view_for_each_row(url, seed, calendar, schedule):
    vendor = Vendor(url, seed)
    store = vendor.both.store
    if calendar:
        store.declare(source="v", calendar=calendar)
    for today in vendor.days():
        if today % 9 == 1:
            members = frozenset(vendor.random.sample(SYMBOLS, 4))
            vendor.both.load(Delivery("members", {day(today - 60 * (today < 95)): members}, end_of(day(today + 1))))
    replay = store.replay("2020-01-20", "2020-05-20", calendar=calendar, **schedule)
    universe = replay.universe("u")
    member, closes, returns = universe.panel(), replay.bars(SYMBOLS).panel(), replay.bars(SYMBOLS).returns()
    members_closes = replay.bars(universe).panel()
    previous = None
    for row, view in enumerate(replay):
        assert member.columns[member.iloc[row]].tolist() == view.universe("u").symbols()
        last = view.bars(SYMBOLS).last(1).adjusted("none").panel()
        assert closes.iloc[row].dropna().to_dict() == last.stack().dropna().droplevel(0).to_dict()
        own = view.bars(view.universe("u")).last(1).adjusted("none").panel()
        assert members_closes.iloc[row].dropna().to_dict() == own.stack().dropna().droplevel(0).to_dict()
        if previous is not None and len(last):
            ends = view.bars(SYMBOLS).panel().reindex([previous, last.index[0]])
            pd.testing.assert_series_equal(
                returns.iloc[row], ends.iloc[1] / ends.iloc[0] - 1, check_names=False, atol=1e-12
            )
        previous = last.index[0] if len(last) else None
    assert returns.notna().to_numpy().mean() > 0.15
