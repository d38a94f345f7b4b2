"""What all loads share: reading the files, and recording each delivery."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pit import loaders, times
from pit.arrays import Array
from pit.errors import InputError, warn
from pit.ledger import blobs, schema
from pit.ledger.commits import Writer
from pit.ledger.hashing import hash_values
from pit.load.cap import refuse_too_much
from pit.load.options import FROM_FILE_NAME, Options, Terms, check_options
from pit.load.parquet import compressing
from pit.load.reading import Reading
from pit.load.receipt import Receipt
from pit.load.repeats import loaded_before
from pit.loaders import Document, ReadOptions, Rows
from pit.parallel import threaded
from pit.reference import declarations, labels, names
from pit.reference.calendar_records import record_calendar
from pit.reference.datasets import Declared
from pit.reference.deliveries import NO_SPANS, Delivery, FeedName, Spans, read_deliveries
from pit.reference.knowledge import Knowledge
from pit.times import DAWN, FOREVER, NO_TIME

_ROWS_AT_ONCE = 1 << 20
_RECORDED = ("name", "format", "request_hash", "loaded_at", "part_of", "clock_zone", "reading")
Reader = Callable[[Document, ReadOptions], Rows]


@dataclass(frozen=True)
class Arrival:
    """One file or frame, read and ready to be recorded."""

    name: str | None
    format: str
    content: blobs.Content
    rows: Rows
    terms: dict[str, Any]
    request_hash: bytes
    loaded_at: int = 0
    known_at: int = 0
    part_of: int | None = None
    document: Document | None = None
    clock_zone: str | None = None
    reading: str | None = None

    @property
    def title(self) -> str:
        return self.name or ("The frame" if self.format == "frame" else "The input")

    def shared(self, *names: str) -> dict[str, Any]:
        """Those of these terms that the load gave."""
        return {name: self.terms[name] for name in names if name in self.terms}

    def known(self) -> Array:
        own = self.rows.columns.get("known")
        return np.full(len(self.rows), self.known_at) if own is None else np.where(own == NO_TIME, self.known_at, own)

    def place(self, row: int) -> str:
        return f"{self.title}, {'row' if self.format == 'frame' else 'line'} {self.rows.columns['line'][row]}"


class Intake:
    """One call of a loader."""

    def __init__(self, writer: Writer, feed: FeedName, options: Options, **arguments: Any) -> None:
        check_options(options)
        self.writer, self.feed, self.options, self.arguments = writer, feed, options, arguments
        self._asked = feed  # for bars, perhaps with no interval
        self.declared = declarations.read_declarations(writer.snapshot()).of("source", feed.source)
        given: dict[str, Any] = {name: value for name, value in options.items() if name in Terms.__annotations__}
        self._dated_by_name = isinstance(given.get("known_at"), str) and given["known_at"] == FROM_FILE_NAME
        self.terms = declarations.checked(
            given | ({"known_at": None} if self._dated_by_name else {}), self.declared.get("zone")
        )
        self.calendar: str | None = self.terms.get("calendar", self.declared.get("calendar"))
        self.zone: str | None = self.terms.get("zone", self.declared.get("zone"))
        self.counts: Counter[str] = Counter()
        self.how = ReadOptions()
        self.recorded: list[int] = []
        self._repeated: list[Delivery] = []
        self._ignored: dict[str, None] = {}

    def arrivals(self, documents: Sequence[Document], reader: Reader, symbol: str | None = None) -> Iterator[Arrival]:
        """The documents that have not been loaded already."""
        self.how = options = ReadOptions(
            symbol=None if symbol is None else declarations.text(symbol, "symbol"),
            daily=self.feed.kind != "bars" or (self.feed.feed == "1d" if self.feed.feed else None),
            zone=self.zone or self._zone_of_datasets(symbol),
            exchange_zone=record_calendar(self.writer, self.calendar).zone if self.calendar else None,
            columns=dict(self.options.get("columns") or {}),
            decimal=self.options.get("decimal"),
            date_format=self.options.get("date_format"),
            format=self.options.get("layout"),
        )
        earlier = read_deliveries(self.writer.snapshot())
        progress = self.options.get("progress") or (lambda done, total: None)
        progress(0, len(documents))
        for done, arrival in enumerate(threaded(lambda document: self._read(document, reader, options), documents), 1):
            self._ignored |= dict.fromkeys(arrival.rows.ignored)
            self.counts["rows"] += len(arrival.rows)
            if (same := loaded_before(earlier, arrival.request_hash)) is not None:
                self._repeated.append(same)
                self.counts.update(skipped=1, unchanged=len(arrival.rows))
            else:
                now, self.feed = self.writer.now(), self._feed_of(arrival)
                yield replace(arrival, loaded_at=now, known_at=arrival.terms.get("known_at", now))
            progress(done, len(documents))

    def _feed_of(self, arrival: Arrival) -> FeedName:
        asked, said = self._asked, arrival.rows.interval
        if asked.kind == "bars" and asked.feed and said not in (None, asked.feed):
            raise InputError(
                f"{arrival.title} says that its bars are of {said}, not {asked.feed}. Leave interval= out."
            )
        return asked._replace(feed=asked.feed or said or "1d") if asked.kind == "bars" else asked

    def _zone_of_datasets(self, symbol: str | None) -> str | None:
        """For bars whose datasets have declared zones. Intraday times can be read in any: reads put them right."""
        if self.feed.kind != "bars":
            return None
        knowledge = Knowledge(self.writer.snapshot())
        interval = self.feed.feed or "1d"
        if not knowledge.declarations.datasets:  # which spares working out identity
            return None
        if (declared := Declared.of(knowledge.declarations, self.feed.source, interval, knowledge.identity)) is None:
            return None
        identity, zones = knowledge.identity, declared.codes["zone"]
        named = identity.holders(np.array([identity.names.symbols.get(symbol or "", 0)]), times.day_of(times.now()))
        return labels.text(int(zones[named[0]])) or ("UTC" if zones.any() and interval != "1d" else None)

    def companion(self, kind: str, arrival: Arrival, rows: Rows, source: str | None = None) -> tuple["Intake", Arrival]:
        """For rows of another kind in the file that was last recorded. Voiding that voids them."""
        intake = Intake(self.writer, FeedName(kind, source or self.feed.source, ""), {"note": self._note})
        return intake, replace(arrival, rows=rows, part_of=self.recorded[-1], clock_zone=None)

    @property
    def _note(self) -> str:
        return self.options.get("note") or f"Load {self.feed.kind} from {self.feed.source}"

    def _read(self, document: Document, reader: Reader, options: ReadOptions) -> Arrival:
        rows, content = _read_and_kept(document, reader, options)
        terms = dict(self.terms)
        if self._dated_by_name:
            day = times.show_day(date_in_name(document.name, "known_at"))
            terms["known_at"] = times.past(day, f"The date of {document.name}")
        request = hash_values(*self._asked, document.name, content.hash, self._request(terms, options))
        if rows.known_at is not None:
            terms.setdefault("known_at", min(rows.known_at, times.now()))
        return Arrival(
            name=document.name,
            format="file" if document.frame is None else "frame",
            content=content,
            rows=rows,
            terms=terms,
            request_hash=request,
            document=document,
            clock_zone=options.zone if rows.zoneless else None,
            reading=None if "refused" in self.arguments else Reading(options, self.arguments).written(),
        )

    def _request(self, terms: dict[str, Any], options: ReadOptions) -> str:
        """All the arguments that make a load of the same bytes another load."""
        said, today = dict(terms), times.day_of(times.now())
        for name in ("known_at", "basis_date"):
            if name in terms and terms[name] >= today:  # "today" is another instant at each call, but the same argument
                said[name] = str(self.options.get(name))
        return repr((sorted(said.items()), options, sorted(self.arguments.items())))

    def register(self, arrival: Arrival, row_times: Array, kind: str = names.SYMBOL) -> tuple[Array, Spans]:
        """The symbols' ids, and what the delivery covers. A symbol with no rows is covered for all time."""
        codes, symbols = arrival.rows.columns["symbol"], arrival.rows.symbols
        first, last = np.full(len(symbols), FOREVER), np.full(len(symbols), DAWN)
        for at in range(0, len(codes), _ROWS_AT_ONCE):
            some = slice(at, at + _ROWS_AT_ONCE)
            np.minimum.at(first, codes[some], row_times[some])
            np.maximum.at(last, codes[some], row_times[some])
        first, last = np.where(first > last, DAWN, first), np.where(first > last, FOREVER, last)
        usual = "row" if self.feed.kind in ("members", "instruments") else "known_at"
        days = [np.full(len(last), times.day_of(arrival.known_at)), np.minimum(last, arrival.known_at)]
        by_row = arrival.terms.get("symbols_on", self.declared.get("symbols_on", usual)) == "row"
        ids = names.register(self.writer, kind, symbols, days[::-1] if by_row else days)
        order = np.argsort(ids)
        return ids, Spans(ids[order], first[order], last[order])

    def record(self, arrival: Arrival, spans: Spans = NO_SPANS, **columns: Any) -> int:
        rows = arrival.rows
        if rows.calendar is not None:
            record_calendar(self.writer, rows.calendar)
        own = rows.columns.get("known", np.array([NO_TIME]))
        if (given := own != NO_TIME).any():
            columns |= {"first_row_known": int(own.min(where=given, initial=FOREVER)), "last_row_known": int(own.max())}
        row = {
            **self.feed._asdict(),
            **arrival.terms,
            **{name: getattr(arrival, name) for name in _RECORDED},
            "layout": rows.layout,
            **{f"layout_{name}": getattr(rows, name) for name in ("basis", "currency", "calendar")},
            "outcome": "accepted" if len(rows) else "empty",
            "complete": bool(self.arguments.get("complete")),
            "content_hash": arrival.content.hash,
            "size": arrival.content.size,
            "parts": arrival.content.put(self.writer),
            "fields": "",
            "rows": len(rows),
            "spans": spans.packed(),
            "assertions": b"",
            "all_rows_known": bool(given.all()),
        }
        (number,) = self.writer.add(schema.delivery, [row | columns])
        self.recorded.append(number)
        self.writer.notes.append(self._note)
        return number

    def receipt(self) -> Receipt:
        refuse_too_much(self.counts, self.counts.pop("omitted", 0), self.options.get("max_revised"))
        if 0 < self.counts["rows"] == self.counts["unfinished"]:
            warn("No bar had closed by its known_at, so none will be served. Check known_at=, interval= and calendar=.")
        numbers = sorted([*(delivery.id for delivery in self._repeated), *self.recorded])
        commit = self.writer.number if self.recorded else max(delivery.row.commit for delivery in self._repeated)
        if self.options.get("dry_run"):
            return Receipt(None, (), ignored=tuple(self._ignored), **self.counts)
        return Receipt(commit, tuple(numbers), ignored=tuple(self._ignored), **self.counts)


def _read_and_kept(document: Document, reader: Reader, options: ReadOptions) -> tuple[Rows, blobs.Content]:
    if document.frame is not None:
        with compressing(document.frame) as compressed:
            return reader(document, options), compressed()
    if document.path is not None:
        content = blobs.Content.of_file(document.path)  # hashed before it is read, so that any change is noticed
        return reader(document, options), content
    return reader(document, options), blobs.Content.of([document.content or b""])


def date_in_name(name: str | None, argument: str) -> int:
    if (day := loaders.date_in_name(name)) is None:
        raise InputError(
            f"{name or 'The input'} has no date such as 2020-05-11 in its name. Rename it, or give {argument}=."
        )
    return day
