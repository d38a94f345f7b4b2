"""Refreshing a universe from a web address, a file or Binance's listings."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from pit.errors import InputError
from pit.fetch.held import is_repeat, present
from pit.fetch.keeper import Keeper
from pit.fetch.running import Job, Run
from pit.loaders.vendors.replies import Refusal, Reply
from pit.reference.declarations import text
from pit.reference.deliveries import FeedName

BINANCE = "binance"


@dataclass(frozen=True)
class Origin:
    """Where a universe's list comes from."""

    universe: str
    source: str
    place: str = field(repr=False)  # a web address, an absolute path, or "binance"

    @classmethod
    def of(cls, universe: str, origin: str | os.PathLike[str], source: str | None) -> "Origin":
        if not isinstance(origin, str | os.PathLike):
            raise InputError(f"A {type(origin).__name__} is no origin. Give a web address, a file, or 'binance'.")
        place, usual = os.fspath(origin), BINANCE
        if re.match(r"\w+://", place):
            usual = _host(place)
        elif origin != BINANCE:
            place, usual = str(Path(place).expanduser().absolute()), "file"
        return cls(text(universe, "universe"), text(usual if source is None else source, "source"), place)

    @property
    def is_on_the_web(self) -> bool:
        return self.place != BINANCE and not Path(self.place).is_absolute()

    @property
    def feed(self) -> FeedName:
        return FeedName("members", self.source, self.universe)


def refresh(run: Run, origin: Origin, accept: bool = False) -> None:
    keeper = run.keeper(origin.feed, origin.universe)

    def work() -> None:
        if origin.place == BINANCE or origin.is_on_the_web:
            _keep(keeper, *_downloaded(run, origin), accept)
        else:
            _load_file(keeper, origin, accept)

    run.do([Job(keeper, work, [])])


def _downloaded(run: Run, origin: Origin) -> tuple[Reply, str]:
    from pit.loaders.vendors.binance import Binance
    from pit.loaders.vendors.web import Web

    if origin.place == BINANCE:
        with Binance(run.settings(BINANCE)) as binance:
            return binance.listings(), "exchangeInfo.json"
    with Web(replace(run.settings(""), url=origin.place)) as web:
        # Only the last part of the address is kept. Its suffix, and any date in it, say how to read the file.
        return web.download(), "".join(filter(str.isprintable, web.wire.file_name))[-200:] or "list"


def _keep(keeper: Keeper, reply: Reply, name: str, accept: bool) -> None:
    earlier = present(keeper.ledger).deliveries.of_feed(keeper.feed)
    if earlier and is_repeat(earlier[-1], reply) and earlier[-1].row.name == name:
        keeper.count_repeat()
    else:
        keeper.count(keeper.keep(reply, name, keeper.name, accept=accept))


def _load_file(keeper: Keeper, origin: Origin, accept: bool) -> None:
    try:
        receipt = keeper.load.members(
            Path(origin.place), universe=origin.universe, source=origin.source, accept=accept, note=keeper.note
        )
    except InputError as error:
        raise Refusal(str(error)) from None
    keeper.count(receipt)


def _host(address: str) -> str:
    try:
        parts = urlsplit(address)
        host = parts.hostname if parts.scheme in ("http", "https") and parts.port != 0 else None
    except ValueError:
        host = None
    if not host:  # it is not quoted, since it may hold a password
        raise InputError("The origin is not a web address. Give one that starts with https:// or http://, or a file.")
    return host
