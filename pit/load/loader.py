"""`store.load`."""

import os
from collections.abc import Callable, Generator, Iterable, Sequence, Set
from pathlib import PurePath
from typing import Any, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import loaders, times
from pit.errors import InputError, RefusedError
from pit.ledger.commits import Ledger
from pit.load.actions import load_actions
from pit.load.bars import load_bars
from pit.load.facts import Facts
from pit.load.instruments import load_instruments
from pit.load.intake import Intake
from pit.load.members import Refusal, effective_day, guard, load_members, universe_now
from pit.load.options import Options
from pit.load.receipt import Receipt
from pit.loaders import Document
from pit.reference import actions, listings
from pit.reference.declarations import flag, text
from pit.reference.deliveries import FeedName, read_deliveries
from pit.reference.members import KIND as MEMBERS
from pit.times import When


class Loader:
    """`data` is a file, a folder, a list of files, bytes, or a pandas, Arrow or Polars frame."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def bars(
        self,
        data: Any,
        *,
        source: str,
        symbol: str | None = None,
        interval: str = "1d",
        complete: bool = False,
        **options: Unpack[Options],
    ) -> Receipt:
        """Rows of [symbol,] time and numeric fields. If `complete`, bars missing between them are withdrawn."""
        documents = loaders.documents(data)

        def load(intake: Intake) -> None:
            for arrival in intake.arrivals(documents, loaders.read_bars, symbol):
                load_bars(intake, arrival)

        feed = FeedName("bars", text(source, "source"), times.interval_name(interval))
        return self._run(load, feed, options, complete=flag(complete, "complete"))

    def actions(
        self,
        data: Any = None,
        *,
        source: str,
        symbol: str | Iterable[str] | None = None,
        refused: str | None = None,
        complete: bool = False,
        **options: Unpack[Options],
    ) -> Receipt:
        """Rows of [symbol,] ex_date, type and value.

        `symbol` names whom the source was asked about. With no data, it had none, or it `refused`.
        """
        asked = sorted(
            {
                text(name, "symbol")
                for name in ([symbol] if isinstance(symbol, str) else () if symbol is None else symbol)
            }
        )
        refused = None if refused is None else text(refused, "refused")
        nothing = data is None or (isinstance(data, list | tuple) and not data)
        documents = loaders.documents(pa.table({"symbol": pa.array([], pa.string())}) if nothing else data)

        def read(document: Document, how: loaders.ReadOptions) -> loaders.Rows:
            # A refusal's body is kept as it came, but it is an error page, not a table.
            return loaders.read_actions(document if refused is None else Document(None, b""), how)

        def load(intake: Intake) -> None:
            facts = Facts(intake, actions.KIND)
            for arrival in intake.arrivals(documents, read, asked[0] if isinstance(symbol, str) else None):
                load_actions(intake, facts, arrival, asked, refused)

        feed = FeedName("actions", text(source, "source"), "")
        return self._run(load, feed, options, complete=flag(complete, "complete"), asked=asked, refused=refused)

    def members(
        self,
        data: Any,
        *,
        universe: str,
        source: str,
        effective: When | None = None,
        accept: bool = False,
        **options: Unpack[Options],
    ) -> Receipt:
        """A list of symbols, dated lists, ranges (symbol, start, end), or additions and removals.

        An empty list, or one that differs too much from the last, raises RefusedError unless `accept` is set.
        """
        documents = _member_documents(data)
        day, accept = None if effective is None else times.day(effective, "effective"), flag(accept, "accept")

        def load(intake: Intake) -> None:
            facts, before, arrivals = Facts(intake, MEMBERS), universe_now(intake), {}
            for arrival in intake.arrivals(documents, loaders.read_members):
                load_members(intake, facts, arrival, effective_day(arrival, day, len(documents) > 1), accept)
                arrivals[intake.recorded[-1]] = arrival
            guard(intake, before, arrivals, accept)

        feed = FeedName("members", text(source, "source"), text(universe, "universe"))
        try:
            return self._run(load, feed, options, effective=day)
        except Refusal as refusal:
            if not options.get("dry_run"):
                self._record_refusal(refusal, feed, day)
            raise RefusedError(
                f"{refusal.arrival.title} was refused as a list of {universe!r}: {refusal.reason}. The universe is "
                "unchanged. If the list is right, load it again with accept=True (--accept)."
            ) from None

    def instruments(self, data: Any, *, source: str, **options: Unpack[Options]) -> Receipt:
        """Rows of symbol and any of id (the source's own), start, end, isin, name, exchange, currency, calendar,
        asset_class and sector."""
        documents = loaders.documents(data)

        def load(intake: Intake) -> None:
            facts = Facts(intake, listings.KIND)
            for arrival in intake.arrivals(documents, loaders.read_instruments):
                load_instruments(intake, facts, arrival)

        return self._run(load, FeedName("instruments", text(source, "source"), ""), options)

    def _run(self, load: Callable[[Intake], None], feed: FeedName, options: Options, **arguments: Any) -> Receipt:
        with self._ledger.write(keep=not flag(options.get("dry_run", False), "dry_run")) as writer:
            if writer.done_before is not None:
                return Receipt(writer.done_before)
            intake = Intake(writer, feed, options, **arguments)
            load(intake)
            return intake.receipt()

    def _record_refusal(self, refusal: Refusal, feed: FeedName, effective: int | None) -> None:
        def record() -> None:
            with self._ledger.write() as writer:
                earlier = read_deliveries(writer.snapshot()).feeds.get(feed, [])
                if not any(delivery.row.request_hash == refusal.arrival.request_hash for delivery in earlier[-1:]):
                    intake = Intake(writer, feed, {"note": f"Refuse a list of {feed.feed} from {feed.source}"})
                    intake.record(refusal.arrival, outcome="refused", reason=refusal.reason, effective=effective)

        self._ledger.when_written(record)


def _member_documents(data: Any) -> Sequence[Document]:
    """A list of texts is tickers, unless they are paths of data files."""
    if isinstance(data, dict):
        raise InputError("A dict is not a list of members. Give a list of symbols, a frame or a file.")
    if isinstance(data, list | tuple | Set | Generator | np.ndarray | pd.Index):
        items = data = data if isinstance(data, set | frozenset) else list(data)
        is_file = (isinstance(each, os.PathLike) or loaders.is_data_file(PurePath(str(each)).name) for each in items)
        if not len(items) or not all(is_file):
            return [loaders.symbol_list(items)]
    return loaders.documents(data)
