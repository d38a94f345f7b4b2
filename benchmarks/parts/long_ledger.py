"""Stores with years of small deliveries. One file is loaded, and the rest are written after its pattern in bulk."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import pit
from pit import times
from pit.bars.blocks import VALUE, column_of, packed_block
from pit.ledger import blobs, schema
from pit.ledger.commits import Writer
from pit.ledger.hashing import hash_values
from pit.parallel import batched
from pit.reference import names
from pit.reference.deliveries import FeedName, Spans, read_deliveries
from pit.times import DAY, SECOND

SOURCE, START = "vendor", times.day("2015-01-01", "start")
_FIELDS = ("open", "high", "low", "close", "volume")
_PER_COMMIT = 500


class Habit(NamedTuple):
    """How a vendor delivers: each file has one bar of `together` symbols."""

    interval: str
    length: int
    symbols: int
    together: int

    def files(self, count: int) -> Iterator[tuple[range, int]]:
        """The symbols and the step of each."""
        for number in range(count):
            step, first = divmod(number * self.together, self.symbols)
            yield range(first, first + self.together), step

    def load(self, store: pit.Store, symbols: range, step: int) -> None:
        known_at = times.show(START + (step + 1) * self.length)
        options: Any = {"interval": self.interval, "basis": "raw", "calendar": "24/7", "known_at": known_at}
        store.load.bars(self.text(symbols, step), source=SOURCE, **options)

    def text(self, symbols: range, step: int) -> bytes:
        label = (times.show_day if self.length == DAY else times.show)(START + step * self.length)
        lines = [f"S{each},{label}" + f",{price(each, step)}" * len(_FIELDS) for each in symbols]
        return "\n".join([f"symbol,time,{','.join(_FIELDS)}", *lines, ""]).encode()


NIGHTLY, CAPTURE = Habit("1d", DAY, 500, 1), Habit("1m", 60 * SECOND, 10, 10)


def price(symbol: int, step: int) -> float:
    return 100 + symbol + step % 97 / 4


def write(path: Path, habit: Habit, count: int) -> None:
    with pit.connect(path, create=True) as store:
        files = habit.files(count)
        habit.load(store, *next(files))
        for some in batched(files, _PER_COMMIT):
            with store._ledger.write("Load bars") as writer:
                _add(writer, habit, some)


def _add(writer: Writer, habit: Habit, files: Iterable[tuple[range, int]]) -> None:
    pattern, now = read_deliveries(writer.snapshot())[1].row._asdict(), writer.now()
    ids = names.register(
        writer, names.SYMBOL, [f"S{each}" for each in range(habit.symbols)], [[START] * habit.symbols] * 2
    )
    feed, contents, deliveries, blocks = FeedName("bars", SOURCE, habit.interval), [], [], []
    for number, (symbols, step) in enumerate(files, writer.next_id(schema.delivery)):
        time, known_at = np.full(len(symbols), START + step * habit.length), START + (step + 1) * habit.length
        rows = {"symbol": ids[symbols], "time": time, "line": np.arange(len(symbols)) + 2}
        rows["state"] = np.full(len(symbols), VALUE)
        rows |= dict.fromkeys(map(column_of, _FIELDS), np.array([price(each, step) for each in symbols]))
        file, (blob, block) = blobs.Blob.of(habit.text(symbols, step)), packed_block(feed, number, rows, known_at)
        own = {"loaded_at": now, "known_at": known_at, "spans": Spans(rows["symbol"], time, time).packed()}
        own |= {"size": file.size, "content_hash": file.hash, "parts": file.hash, "request_hash": hash_values(number)}
        contents += [file, blob]
        deliveries.append(pattern | own)
        blocks.append(block)
    blobs.put(writer, contents)
    writer.add(schema.delivery, deliveries)
    writer.add(schema.block, blocks)
