"""Telling zipline of a bundle, and making one."""

import re
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Unpack

from zipline.data import bundles
from zipline.utils.paths import default_extension

from pit.bridges.zipline.bundle import STAMP, Bundle, find, ingestions
from pit.bridges.zipline.plan import Choices
from pit.bridges.zipline.writing import write
from pit.errors import InputError, refuse_unknown
from pit.view import View


def register(name: str, view: View | Callable[[], View] | None = None, **choices: Unpack[Choices]) -> None:
    """For extension.py. zipline runs that for every command, so give a function that makes the view when needed.

    With no view, the bundle can be run on but not ingested.
    """
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"{name!r} cannot name a bundle, which is a folder. Use letters, digits, _, . and -.")
    refuse_unknown("argument", choices, Choices.__annotations__, "docs/zipline.md")

    def ingest_into(*arguments: Any) -> None:
        # zipline would take an empty or half-written folder for the latest data, so it appears only when whole.
        folder = Path(arguments[-1])
        folder.rmdir()
        if view is None:
            raise InputError(
                f"{name!r} was registered with no view. Run `pit zipline {name}`, or register it with one."
            )
        with tempfile.TemporaryDirectory(prefix=".pit-", dir=folder.parent) as scratch:
            partial = Path(scratch, "bundle")
            partial.mkdir()
            write(view() if callable(view) else view, choices, partial)
            partial.rename(folder)

    # zipline's own writers would span its whole calendar, whose bounds move with today's date.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Overwriting bundle")
        bundles.register(name, ingest_into, create_writers=False)


def ingest(name: str, view: View, **choices: Unpack[Choices]) -> Bundle:
    """Make a bundle now, and register it in this process."""
    earlier = ingestions(str(name))
    if earlier and not (earlier[0] / STAMP).exists():
        raise InputError(
            f"zipline has a bundle {name!r} that pit did not make, and this would hide it. Choose another."
        )
    register(name, view, **choices)
    bundles.ingest(name)
    return find(name)


def add_to_extension(name: str) -> Path | None:
    """So that zipline's commands know the name. Gives the file, unless that had it already."""
    file = Path(default_extension())
    registration = rf"(?m)^[^#\n]*register\(\s*(name=)?['\"]{re.escape(name)}['\"]"
    if file.exists() and re.search(registration.encode(), file.read_bytes()):
        return None
    with file.open("a", encoding="utf-8") as extension:
        extension.write(f'\nimport pit.bridges.zipline\npit.bridges.zipline.register("{name}")\n')
    return file
