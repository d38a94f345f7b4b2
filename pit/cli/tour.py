"""`pit demo`. It runs real commands on a new store, so every figure that it shows is read from that store."""

import os
import shlex
import tempfile
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

import pit
from pit.cli.session import Session
from pit.cli.text import say
from pit.reads.options import argument

_STORE = "demo.db"


def demo(
    context: typer.Context,
    folder: Annotated[
        Path | None, argument("FOLDER", "Where to leave its store and files. Default: a new temporary folder.")
    ] = None,
) -> None:
    """Take a short tour, offline, on simulated data.

    It makes a store of its own and never opens yours. In a folder that is not empty, it makes a new subfolder.

    pit demo
    """
    from pit import demo as vendor

    home = _new_folder(folder)
    say("pit demo: the vendor, its companies and their prices are all SIMULATED.")
    with pit.connect(home / _STORE, create=True) as store:
        vendor.deliver(store, home / "files")
        tour = _Tour(Session(context.obj.root, str(home / _STORE)), store, vendor.UNIVERSE)
        tour.step("Each file was loaded with the time at which it became known.", "deliveries")
        tour.leaver()
        corrected, day = tour.correction()
        tour.split()
        tour.step("A trace: every value leads back to a file and a line.", f"trace {corrected} {day}")
        vendor.carry_on(store, home / "files")
        tour.step("A verification: the vendor has gone on to last night, and every hash is recomputed.", "verify")
    say()
    say(f"The store and the vendor's files are in {home}. Try:")
    for command in (
        "catalog",
        f"bars --universe {vendor.UNIVERSE} --as-of {day} --last 5 --panel close",
        f"replay --universe {vendor.UNIVERSE} --start {vendor.FIRST_DAY} --end {vendor.LAST_DAY} "
        f"--calendar {vendor.CALENDAR} --every month_end --returns",
    ):
        say(f"  pit --store {shlex.quote(str(home / _STORE))} {command}")
    say("Its health is amber on purpose: a bar came in cents, and the simulated broker's capture has stopped.")
    say(f"To browse it: pit serve --store {shlex.quote(str(home / _STORE))}")


class _Tour:
    def __init__(self, session: Session, store: "pit.Store", universe: str) -> None:
        self._session, self._store, self._universe = session, store, universe
        self._view = store.as_of()
        self._numbers = count(1)
        self._ever = self._view.universe(universe).between(None)

    def step(self, title: str, *commands: str) -> None:
        say()
        say(f"{next(self._numbers)}. {title}")
        for command in commands:
            say()
            say(f"$ pit {command}")
            self._session.run(shlex.split(command))

    def leaver(self) -> None:
        gone = self._ever.to_pandas().dropna(subset="end").iloc[0]
        self.step(
            f"A leaver: {gone.symbol} left on {gone.end.date()}, and is still in every earlier view.",
            f"universe {self._universe} --as-of {gone.start.date()}",
            f"universe {self._universe} --as-of {gone.end.date()}",
        )

    def correction(self) -> tuple[str, str]:
        """Returns the symbol and the date of the bar."""
        from pit.demo import MISPRINTED, MISPRINTED_DAY

        wrong, right, *_ = self._store.audit.trace(MISPRINTED, MISPRINTED_DAY).revisions.to_dict("records")
        self.step(
            f"A correction: {MISPRINTED}'s close of {MISPRINTED_DAY} came as {wrong['close']}, "
            f"and as {right['close']} on {right['known_at'].date()}.",
            *(
                f"bars {MISPRINTED} --end {MISPRINTED_DAY} --last 2 --as-of {each['known_at'].date()}"
                for each in (wrong, right)
            ),
        )
        return MISPRINTED, MISPRINTED_DAY

    def split(self) -> None:
        actions = self._view.actions(self._ever).to_pandas()
        split = actions[actions["type"] == "split"].iloc[0]
        around = self._view.bars(split.symbol).between(None, split.ex_date).last(2).panel()
        eve, day = (time.date() for time in around.index)
        self.step(
            f"A split: {split.symbol} split {split.value:g} for 1 on {day}, and the vendor restated its history.",
            f"bars {split.symbol} --last 2 --as-of {eve}",
            f"bars {split.symbol} --last 3 --end {day}",
            f"bars {split.symbol} --last 3 --end {day} --adjusted none",
        )


def _new_folder(folder: Path | None) -> Path:
    if folder is None:
        return Path(tempfile.mkdtemp(prefix="pit-demo-"))
    users_store = Path(os.environ.get("PIT_URL", "").removeprefix("sqlite:///")).expanduser().resolve()
    home, numbers = folder.resolve(), count(2)
    # The user's store may not have been created yet, and its place must stay free.
    while home / _STORE == users_store or (home.exists() and any(home.iterdir())):
        home = folder.resolve() / f"run-{next(numbers)}"
    home.mkdir(parents=True, exist_ok=True)
    return home
