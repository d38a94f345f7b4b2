"""The work that the survival tests interrupt: a batch for each night, which shows if any part is lost or doubled.

PIT_SOAK  set to 1 for the full counts, as `make soak` does
PIT_SEED  for other random moments and mutations (default: 0)
"""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from functools import partial
from multiprocessing.connection import Connection

from builders import csv, load_actions, load_closes

import pit

SOAK = os.environ.get("PIT_SOAK") == "1"
SEED = int(os.environ.get("PIT_SEED", "0"))
PATIENCE = 300  # seconds after which a test is taken to hang
DELIVERIES_A_NIGHT = 3

# Its processes start with nothing open, as spawned ones do, but have their imports done.
FRESH = multiprocessing.get_context("forkserver")
FRESH.set_forkserver_preload(["pit.store"])


def count(quick: int, full: int) -> int:
    return full if SOAK else quick


def load_night(store: pit.Store, night: int, keyed: bool = True, midway: Callable[[], object] = lambda: None) -> int:
    """A bar of one series, a new symbol and a rate, each of which says the night. Returns the commit."""
    day = str(date(2010, 1, 1) + timedelta(night))
    with store.batch(key=f"night {night}" if keyed else None) as batch:
        load_closes(store, {day: night}, "ALL")
        load_actions(store, symbol=f"N{night}")
        midway()
        store.load.rates(csv("date,value", f"{day},{night}"), series="R", source="v", known_at=day)
    return batch.commit


def load_bulk(store: pit.Store, size: int) -> None:
    """A delivery that takes this much space."""
    store.load.bars(os.urandom(size), source="bulky", symbol="ALL", refused="The reply is kept unread")


def nights_in(view: pit.View) -> list[int]:
    """The nights that a view has. Each must be whole, and one commit."""
    symbols = view.instruments().to_pandas()["symbol"].tolist()
    nights = sorted(int(symbol[1:]) for symbol in symbols if symbol != "ALL")
    assert len(nights) == view.commit, f"{nights} at commit {view.commit}"
    if nights:
        assert view.bars("ALL").adjusted("delivered").to_pandas()["close"].tolist() == nights
        assert view.rates("R").to_pandas()["value"].tolist() == nights
    return nights


def sound_nights(store: pit.Store) -> list[int]:
    """The same at the head, once every hash has been checked and no delivery is found twice."""
    view = store.as_of()
    assert store.audit.verify().problems == []
    assert len(store.deliveries(commit=view.commit)) == DELIVERIES_A_NIGHT * view.commit
    return nights_in(view)


def stored_nights(url: str) -> list[int]:
    """As a newcomer finds them."""
    with pit.connect(url, read_only=True) as store:
        return sound_nights(store)


def up_to(night: int) -> list[int]:
    return list(range(1, night + 1))


@contextmanager
def child(work: Callable[..., object], *arguments: object, context=FRESH) -> Iterator[tuple]:
    """A process that runs `work(pipe, *arguments)`, and the other end of its pipe. It is killed when the block ends."""
    ours, theirs = context.Pipe()
    process = context.Process(target=partial(_within, dict(os.environ), work), args=(theirs, *arguments))
    process.start()
    theirs.close()
    try:
        yield process, ours
    finally:
        process.kill()
        process.join()
        ours.close()


def _within(environment: dict[str, str], work: Callable[..., object], *arguments: object) -> None:
    """Or it would have the environment of whichever test first started a process."""
    os.environ.clear()
    os.environ.update(environment)
    work(*arguments)


def received(pipe: Connection) -> object:
    assert pipe.poll(PATIENCE), "the process hangs"
    return pipe.recv()
