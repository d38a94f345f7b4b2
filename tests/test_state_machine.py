"""Loads, voids and declarations in any order agree with the naive model, and never change a pinned answer."""

from datetime import date, timedelta

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from modelled_store import SYMBOLS, ModelledStore, assert_same, quietly
from naive_model import Delivery, end_of, start_of

import pit


def day(number):
    return date(2020, 3, 1) + timedelta(days=number)


symbols = st.sampled_from(SYMBOLS)
days = st.sampled_from([day(number) for number in (0, 1, 2, 3, 9, 10, 11)])
moments = st.builds(
    lambda number, at_noon: start_of(day(number)) + timedelta(hours=12) if at_noon else end_of(day(number)),
    st.sampled_from([11, 20, 0, 1, 2, 3, 4, 8, 9, 10, 12]),
    st.booleans(),
)
bases, lags = st.sampled_from(["raw", "split"]), st.sampled_from([timedelta(0), timedelta(hours=13)])
terms = {"known_at": moments, "backfill": st.sampled_from([True, True, False]), "lag": lags}
bars = st.dictionaries(st.tuples(symbols, days), st.sampled_from([100.0, 103.0, 111.0]), min_size=1, max_size=8)
actions = st.lists(
    st.one_of(
        st.tuples(
            st.tuples(symbols, st.sampled_from([day(2), day(10)]), st.just("split")), st.sampled_from([2.0, 3.0])
        ),
        st.tuples(st.tuples(symbols, days, st.just("dividend")), st.sampled_from([1.0, 2.5])),
    ),
    min_size=1,
    max_size=3,
).map(dict)
lists = st.builds(lambda on, names: {on: names}, days, st.frozensets(st.sampled_from("ABCD"), min_size=1))
deliveries = st.one_of(
    st.builds(Delivery, st.just("bars"), bars, basis=bases, complete=st.booleans(), **terms),
    st.builds(Delivery, st.just("bars"), bars, moments),
    st.builds(Delivery, st.just("actions"), actions, basis=bases, complete=st.booleans(), **terms),
    st.builds(Delivery, st.just("members"), lists, **terms),
)
questions = st.tuples(moments, st.sampled_from(["all", "splits", "none", "delivered"]), st.booleans())


def answers(view, mode):
    return quietly(view.bars(SYMBOLS).adjusted(mode).to_pandas), quietly(lambda: view.universe("u").symbols())


class Curators(RuleBasedStateMachine):
    def __init__(self, url):
        super().__init__()
        self.both, self.pinned = ModelledStore(url), []

    def ask(self, question):
        cutoff, mode, backfill = question
        self.both.check_bars(cutoff, mode, backfill)
        self.both.check_bars(end_of(day(30)), "all", True)
        self.both.check_members(cutoff, backfill)
        view = self.both.store.as_of(cutoff, backfill=backfill)
        self.pinned.append((view, mode, answers(view, mode)))

    def pick(self, position):
        return self.both.model.deliveries[position % len(self.both.model.deliveries)]

    @rule(several=st.lists(deliveries, min_size=1, max_size=3), question=questions)
    def load(self, several, question):
        for delivery in several:
            self.both.load(delivery)
        self.ask(question)

    @precondition(lambda self: self.both.model.deliveries)
    @rule(position=st.integers(0, 30), question=questions)
    def void_or_restore(self, position, question):
        self.both.toggle_void(self.pick(position))
        self.ask(question)

    @precondition(lambda self: self.both.model.deliveries)
    @rule(position=st.integers(0, 30), said=st.fixed_dictionaries({"basis": bases}, optional=terms), question=questions)
    def redeclare(self, position, said, question):
        self.both.declare(self.pick(position), **said)
        self.ask(question)

    def teardown(self):
        with self.both.store, pit.connect(self.both.url) as other:
            for view, mode, expected in self.pinned:
                other.index.clear()  # so that the answer is worked out again from the ledger
                for again in (view, other.as_of(view.ref)):
                    for result, wanted in zip(answers(again, mode), expected, strict=True):
                        assert_same(result, wanted)
            assert other.audit.verify().problems == []


@pytest.mark.parametrize("chosen_seed", [1, 2])
def test_any_order_agrees_with_the_model_and_pins_hold(new_url, chosen_seed):
    limits = settings(
        max_examples=15,
        stateful_step_count=14,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(chosen_seed)(lambda: Curators(new_url())), settings=limits)
