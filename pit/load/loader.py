"""`store.load`."""

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from functools import partial
from typing import Any, Unpack

import pyarrow as pa

from pit import loaders, times
from pit.errors import InputError
from pit.ledger.commits import Ledger
from pit.load import futures
from pit.load.actions import load_actions
from pit.load.bars import load_bars
from pit.load.facts import load_records
from pit.load.forecasts import basis_of, load_forecasts
from pit.load.guard import load_guarded
from pit.load.instruments import load_instruments
from pit.load.intake import Intake, Reader
from pit.load.members import load_members
from pit.load.options import Options
from pit.load.receipt import Receipt
from pit.load.running import run
from pit.load.sessions import load_sessions
from pit.load.terms import load_terms
from pit.load.unread import record_unread, unread
from pit.reference import contracts, rates
from pit.reference.declarations import flag, text
from pit.reference.deliveries import FeedName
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
        interval: str | None = None,
        complete: bool = False,
        **options: Unpack[Options],
    ) -> Receipt:
        """Rows of [symbol,] time and numeric fields. If `complete`, bars missing between them are withdrawn.

        Actions in the same file are loaded too. `interval` is by default the file's own, or else 1d.
        """
        length, complete = "" if interval is None else times.interval_name(interval), flag(complete, "complete")
        return self._each(
            "bars", data, loaders.read_bars, load_bars, source, symbol, options, length, complete=complete
        )

    def actions(
        self,
        data: Any = None,
        *,
        source: str,
        symbol: str | Iterable[str] | None = None,
        complete: bool = False,
        **options: Unpack[Options],
    ) -> Receipt:
        """Rows of [symbol,] ex_date, type and value.

        `symbol` names whom the source was asked about. With no data, it had none, or it `refused`.
        """
        symbols = symbol if isinstance(symbol, Iterable) and not isinstance(symbol, str) else [symbol]
        asked = [] if symbol is None else sorted({text(name, "symbol") for name in symbols})
        nothing = data is None or (isinstance(data, list | tuple) and not data)
        data = pa.table({"symbol": pa.array([], pa.string())}) if nothing else data
        load, lone = partial(load_actions, asked=asked), asked[0] if isinstance(symbol, str) else None
        said = {"complete": flag(complete, "complete"), "asked": asked}
        return self._each("actions", data, loaders.read_actions, load, source, lone, options, "", **said)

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
        universe = text(universe, "universe")
        if options.get("refused") is not None:
            return self._each("members", data, loaders.read_members, load_members, source, None, options, universe)
        day, accept = None if effective is None else times.day(effective, "effective"), flag(accept, "accept")
        feed = FeedName("members", text(source, "source"), universe)
        return load_guarded(self._ledger, loaders.member_documents(data), feed, day, accept, options)

    def instruments(self, data: Any, *, source: str, **options: Unpack[Options]) -> Receipt:
        """Rows of symbol and any of id (the source's own), start, end, and details such as isin and name."""
        return self._each("instruments", data, loaders.read_instruments, load_instruments, source, None, options)

    def rates(
        self, data: Any, *, source: str, series: str | None = None, complete: bool = False, **options: Unpack[Options]
    ) -> Receipt:
        """Rows of [series,] date, value and perhaps known_at; or FRED's and ALFRED's files. No value withdraws one."""
        load = partial(load_records, kind=rates.KIND)
        return self._each(
            "rates", data, loaders.read_rates, load, source, series, options, complete=flag(complete, "complete")
        )

    def terms(
        self,
        data: Any,
        *,
        source: str,
        symbol: str | None = None,
        instrument: str | None = None,
        **options: Unpack[Options],
    ) -> Receipt:
        """A broker's dealing terms: a row for each of its symbols. `instrument` is the ticker that they are for."""
        instrument = None if instrument is None else text(instrument, "instrument")
        load = partial(load_terms, instrument=instrument)
        return self._each("terms", data, loaders.read_terms, load, source, symbol, options, instrument=instrument)

    def futures(self, data: Any, *, source: str, symbol: str | None = None, **options: Unpack[Options]) -> Receipt:
        """Contracts' daily files: their bars, their observations, and the contracts that their symbols name."""
        read, load = loaders.read_bars, futures.load_daily_file
        return self._each("bars", data, read, load, source, symbol, options, "1d", complete=False, futures=True)

    def roots(self, data: Any, *, source: str, root: str | None = None, **options: Unpack[Options]) -> Receipt:
        """Rows of root and any of name, exchange, currency, calendar, contract_size, tick_size and months."""
        return self._each("roots", data, loaders.read_roots, futures.load_roots, source, root, options)

    def contracts(
        self, data: Any, *, source: str, root: str | None = None, approximate: bool = False, **options: Unpack[Options]
    ) -> Receipt:
        """Rows of symbol, or root and month, with any of expiry, last_trade, first_notice and a specification.

        A date is the exchange's unless `approximate` is set, or its own status column says otherwise.
        """
        said = {"root": None if root is None else text(root, "root"), "approximate": flag(approximate, "approximate")}
        load = partial(futures.load_contracts, **said)
        return self._each("contracts", data, loaders.read_contracts, load, source, None, options, **said)

    def observations(
        self, data: Any, *, source: str, symbol: str | None = None, complete: bool = False, **options: Unpack[Options]
    ) -> Receipt:
        """Rows of [symbol,] date and any of settlement, volume and open_interest."""
        read, load = loaders.read_observations, futures.load_observations
        return self._each(
            "observations", data, read, load, source, symbol, options, complete=flag(complete, "complete")
        )

    def rolls(self, data: Any, *, source: str, root: str | None = None, **options: Unpack[Options]) -> Receipt:
        """Rows of [root,] date and contract: the one held from that day on."""
        return self._each(
            "rolls", data, loaders.read_rolls, partial(load_records, kind=contracts.ROLLS), source, root, options
        )

    def sessions(self, data: Any, *, source: str, **options: Unpack[Options]) -> Receipt:
        """Closures and changed hours: rows of [calendar,] date and a status of closed, or an open and a close."""
        return self._each(
            "sessions", data, loaders.read_sessions, load_sessions, source, options.get("calendar"), options
        )

    def forecasts(
        self,
        data: Any,
        *,
        model: str,
        inputs: Any,
        symbol: str | None = None,
        compute: str | timedelta = "0s",
        **options: Unpack[Options],
    ) -> Receipt:
        """Rows of [symbol,] value and perhaps horizon and target, made from the query of bars `inputs`.

        They are available from the end of its last bar, plus `lag`, plus `compute`.
        """
        lag = times.duration(options.get("lag") or "0s", "lag")
        basis = basis_of(self._ledger, inputs, lag, times.duration(compute, "compute"))
        load, model = partial(load_forecasts, basis=basis), text(model, "model")
        return self._each(
            "forecasts", data, loaders.read_forecasts, load, model, symbol, options, inputs=basis.seen.hash
        )

    def csvdir(self, folder: str | os.PathLike[str], *, source: str, **options: Unpack[Options]) -> Receipt:
        """A zipline csvdir: the bars and actions in its daily/ and minute/ folders. It needs `calendar`."""
        from pit.bridges.csvdir import import_csvdir

        return import_csvdir(self._ledger, folder, source, options)

    def arcticdb(
        self,
        library: Any,
        *,
        source: str,
        interval: str,
        uri: str | None = None,
        symbols: str | Iterable[str] | None = None,
        wide: Mapping[str, str] | None = None,
        **options: Unpack[Options],
    ) -> Receipt:
        """The versions of an ArcticDB library that are not yet in the store, as vintages of bars. It needs `basis`.

        `library` is an open one, or the name of one at `uri`. `wide` names the symbol that holds each field, where
        there is a column for each ticker.
        """
        from pit.bridges.arcticdb import import_library

        feed = FeedName("bars", text(source, "source"), times.interval_name(interval))
        return import_library(self._ledger, library, uri, feed, symbols, wide, options)

    def _each(
        self,
        kind: str,
        data: Any,
        read: Reader,
        record: Callable[..., None],
        source: str,
        subject: str | None,
        options: Options,
        feed: str = "",
        **arguments: Any,
    ) -> Receipt:
        """Read each document, and record it."""
        if (refused := options.get("refused")) is not None:
            asked = arguments.get("asked") or ([] if subject is None else [text(subject, "symbol")])
            if not asked and kind != "members":
                raise InputError("refused= needs to know what was asked for. Give symbol=, or series=.")
            data, arguments["refused"] = b"" if data is None else data, text(refused, "refused")
            read, record = partial(unread, asked), record_unread
        documents = loaders.documents(data)

        def load(intake: Intake) -> None:
            for arrival in intake.arrivals(documents, read, subject):
                record(intake, arrival=arrival)

        return run(self._ledger, load, FeedName(kind, text(source, "source"), feed), options, **arguments)
