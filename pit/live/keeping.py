"""Writing built bars: each at most once, whoever else is writing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pit import results, times
from pit.arrays import Array, Columns, distinct, where
from pit.bars import timeline
from pit.bars.blocks import bar_keys, find_blocks, read_blocks
from pit.bars.context import Context
from pit.errors import InputError, some
from pit.ledger.commits import Ledger, Writer
from pit.live.building import fields_of
from pit.load.loader import Loader
from pit.loaders import Document
from pit.loaders.vendors import NAMES as VENDORS
from pit.reference import labels
from pit.reference.calendar_records import record_calendar
from pit.reference.deliveries import FeedName
from pit.reference.knowledge import Knowledge


@dataclass(frozen=True)
class Markets:
    """Those of one source. A bar's `market` is a position in `symbols`."""

    source: str
    symbols: list[str]

    def instruments(self, knowledge: Knowledge) -> Array:
        """0 for one that the store has not heard of."""
        identity = knowledge.identity
        ids = np.array([identity.names.symbols.get(symbol, 0) for symbol in self.symbols], np.int64)
        return identity.holders(ids, times.day_of(times.now()))

    def context(self, knowledge: Knowledge, interval: str) -> Context:
        return Context(knowledge, knowledge.feed(FeedName("bars", self.source, interval)))

    def calendars(self, writer: Writer, interval: str, given: str | None) -> list[str | None]:
        """The one that was given, or else each market's own."""
        knowledge = Knowledge(writer.snapshot())
        if given is not None:
            record_calendar(writer, given)
            return [given] * len(self.symbols)
        codes = self.context(knowledge, interval).calendars[self.instruments(knowledge)]
        if (declared := knowledge.declarations.of("source", self.source).get("calendar")) is not None:
            record_calendar(writer, declared)
        return [labels.text(code) or declared for code in codes.tolist()]

    def refuse_end_stamps(self, knowledge: Knowledge, interval: str) -> None:
        if (declared := self.context(knowledge, interval).declared) is None:
            return
        wrong = declared.codes["stamp"][self.instruments(knowledge)] == labels.code("end")
        if wrong.any():
            raise InputError(
                f"The {interval} bars of {some(np.array(self.symbols)[wrong])} from {self.source} are declared to be "
                "stamped at their end, and bars from ticks are stamped at their start. Use another source's name."
            )

    def table(self, bars: Columns) -> pa.Table:
        symbols = results.texts(self.symbols).take(bars["market"])
        # A vendor's own bars have no mid, so each one that a fetch filled in or revised would be a hole in it.
        fields = fields_of(bars, mids=self.source not in VENDORS)
        return results.to_table({"symbol": symbols, "time": results.moments(bars["time"])} | fields)

    def write(self, ledger: Ledger, interval: str, bars: Columns, name: str, **options: Any) -> Array:
        """As one delivery. Returns which were new. The store's write lock is held from the look to the load."""
        with ledger.write() as writer:
            new = ~self._are_held(Knowledge(writer.snapshot()), interval, bars)
            if new.any():
                document = Document(name, frame=self.table(where(bars, new)))
                Loader(ledger).bars(document, source=self.source, interval=interval, layout="plain", **options)
        return new

    def _are_held(self, knowledge: Knowledge, interval: str, bars: Columns) -> Array:
        context, time = self.context(knowledge, interval), bars["time"]
        instruments = self.instruments(knowledge)[bars["market"]]
        symbols = distinct(knowledge.identity.symbols_of(distinct(instruments[instruments > 0])))
        blocks = find_blocks(knowledge.snapshot, context.feed.name, symbols, within=(int(time.min()), int(time.max())))
        if not blocks:
            return np.zeros(len(time), bool)
        stored = read_blocks(knowledge.snapshot, blocks, symbols, (), time)
        held = timeline.counting(timeline.tied(stored, context), context)
        keys = bar_keys(np.append(instruments, held["instrument"]), np.append(time, held["time"]))
        return np.isin(keys[: len(time)], keys[len(time) :])
