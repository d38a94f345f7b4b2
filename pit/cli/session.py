"""What the commands of one run share: the store's address and, in a batch, the open store."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, cast

import typer

import pit
from pit.cli.text import say

# Typer exports only this subclass, and its base lives in Click or in Typer's copy of Click, depending on the version.
UsageError = cast(type[typer.BadParameter], typer.BadParameter.__base__)


@dataclass
class Session:
    root: Any  # the command `pit` itself
    address: str | None = None  # None leaves it to PIT_URL
    report: Callable[[str], None] = say
    batched: "pit.Store | None" = None

    def run(self, arguments: list[str]) -> None:
        # In a batch, --help would end the run as a success with nothing committed.
        help_options = ["--help", "-h"] if self.batched is None else []
        with self.root.make_context("pit", arguments, obj=replace(self), help_option_names=help_options) as context:
            self.root.invoke(context)

    def choose(self, address: str | None) -> None:
        if address is not None:
            if self.batched is not None:
                raise pit.InputError("A batch writes to one store. Give --store to `pit batch`, not to its lines.")
            self.address = address

    def reading(self) -> "pit.Store":
        _import_the_store()
        return pit.connect(self.address, read_only=True)

    @contextmanager
    def writing(self, dry_run: bool = False) -> Iterator["pit.Store"]:
        if self.batched is not None:
            yield self.batched
        else:
            _import_the_store()
            with pit.connect(self.address, read_only=dry_run) as store:
                yield store


def _import_the_store() -> None:
    """A third of a short command's time would go on collecting garbage among its imports, then and on the way out."""
    if "pit.store" in sys.modules:
        return
    os.environ.setdefault(
        "OPENBLAS_NUM_THREADS", "1"
    )  # NumPy's threads spin as they start, and pit has no use for them
    gc.disable()
    try:
        import_module("pit.store")
    finally:
        gc.freeze()
        gc.enable()
