"""`store.load.arcticdb`: which tables a library has, and a delivery for each that has news."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from pit import curation, times
from pit.bridges.arcticdb.kept import PREFIX, as_table, refuse_holes
from pit.bridges.arcticdb.library import Library
from pit.bridges.arcticdb.revisions import NO_REVISIONS
from pit.bridges.arcticdb.table import Table
from pit.bridges.arcticdb.versions import Symbol
from pit.bridges.importing import as_one_commit
from pit.errors import InputError, not_found, some, warn
from pit.ledger.commits import Ledger, Writer
from pit.load.intake import Intake
from pit.load.loader import Loader
from pit.load.options import Options
from pit.load.receipt import Receipt
from pit.loaders import Document, ReadOptions
from pit.reference.calendar_records import record_calendar
from pit.reference.calendars import NO_CALENDAR
from pit.reference.declarations import one_of, text
from pit.reference.deliveries import Delivery, FeedName, read_deliveries, spans_of
from pit.reference.records_query import listed

_OF_THE_LIBRARY = ("columns", "decimal", "date_format", "progress")  # and not of the frames that are made from it
Fields = Mapping[str | None, str]  # a table's ArcticDB symbols, by the field that each holds; None is all of them


def import_library(
    ledger: Ledger,
    given: Any,
    uri: str | None,
    feed: FeedName,
    symbols: str | Iterable[str] | None,
    wide: Mapping[str, str] | None,
    options: Options,
) -> Receipt:
    _check(options, symbols is not None and bool(wide))
    library = Library(given, uri)
    length = times.interval_length(feed.feed)

    def loads(writer: Writer, each: Options) -> Iterator[Receipt]:
        intake = Intake(writer, feed, each)
        calendar = record_calendar(writer, intake.calendar) if intake.calendar else NO_CALENDAR
        how = _reading(intake, calendar.zone)
        terms = {name: value for name, value in each.items() if name not in _OF_THE_LIBRARY} | {"layout": "plain"}
        if terms.get("backfill") is None and "backfill" not in intake.declared:
            terms["backfill"] = False
        backfill = bool(intake.declared["backfill"] if terms.get("backfill") is None else terms["backfill"])
        live, in_snapshots = library.versions()
        held = _imported(writer, feed, library)
        tables = _tables(library, list(live), held, symbols, wide)
        refuse_holes(writer, feed, tables)
        progress = each.get("progress") or (lambda *_: None)
        if symbols is None and not wide:
            _refuse_strangers(library, list(live), held, feed)
        for done, (name, fields) in enumerate(tables.items()):
            progress(done, len(tables))
            parts = [Symbol(library, symbol, field, how) for field, symbol in fields.items()]
            versions = {symbol: live.get(symbol, []) for symbol in fields.values()}
            table = Table(ledger.database, parts, versions, held.get(name, []), backfill)
            _refuse_another_basis(table.deliveries, options)
            if table.is_of_another_library:
                raise InputError(
                    f"The versions of {name} are not those that {feed.source!r} has imported, so this is another "
                    "library of that name, or one that was made anew. Import it under another source."
                )
            if table.is_current:
                yield Receipt(table.deliveries[-1].row.commit, (table.deliveries[-1].id,), skipped=1)
                continue
            document = Document(name, frame=as_table(*table.news(calendar, length), length))
            for delivery in reversed(table.overtaken):
                curation.void(ledger, delivery.id, "One of its versions was deleted from ArcticDB")
            receipt = Loader(ledger).bars(document, source=feed.source, interval=feed.feed, **cast(Options, terms))
            yield replace(receipt, ignored=tuple(column for part in parts for column in part.ignored))
        progress(len(tables), len(tables))
        _refuse_overlaps(_imported(writer, feed, library))
        chosen = {symbol for fields in tables.values() for symbol in fields.values()}
        if left_out := [symbol for symbol in in_snapshots if symbol in chosen or (symbols is None and not wide)]:
            warn(
                f"Deleted versions of {some(left_out)} survive in snapshots. They were not read, since ArcticDB's own "
                "reads as of a time pass over them. To keep one, read it and give it to load.bars with its known_at."
            )

    return as_one_commit(ledger, options, f"Import the ArcticDB library {library.name}", loads)


def _check(options: Options, both_layouts: bool) -> None:
    if options.get("basis") is None:
        raise InputError(
            "ArcticDB does not say how its prices were adjusted, and that is never guessed. Give basis= (--basis): "
            "raw (as traded), split (restated for splits) or total (and for cash)."
        )
    one_of("raw", "split", "total")(options["basis"], "basis")
    for name in ("known_at", "layout", "refused"):
        if options.get(name) is not None:
            raise InputError(f"{name}= does not apply to a library, whose versions say what came when. Leave it out.")
    if both_layouts:
        raise InputError("wide= already names the symbols to read. Leave symbols= out, or import them separately.")


def _reading(intake: Intake, exchange_zone: str | None) -> ReadOptions:
    return ReadOptions(
        daily=intake.feed.feed == "1d",
        zone=intake.zone,
        exchange_zone=exchange_zone,
        columns=dict(intake.options.get("columns") or {}),
        decimal=intake.options.get("decimal"),
        date_format=intake.options.get("date_format"),
        format="plain",
    )


def _imported(writer: Writer, feed: FeedName, library: Library) -> dict[str, list[Delivery]]:
    """This library's live deliveries, by name."""
    found: dict[str, list[Delivery]] = {}
    for delivery in read_deliveries(writer.snapshot()).feeds.get(feed, []):
        if delivery.live and (delivery.row.name or "").startswith(f"{PREFIX}{library.name}/"):
            found.setdefault(delivery.row.name, []).append(delivery)
    return found


def _tables(
    library: Library,
    live: list[str],
    held: Mapping[str, list[Delivery]],
    symbols: str | Iterable[str] | None,
    wide: Mapping[str, str] | None,
) -> dict[str, Fields]:
    """By the name of their deliveries. One that was imported and has since been deleted is among them."""
    start = f"{PREFIX}{library.name}/"
    tables: dict[str, Fields]
    if wide:
        pairs = sorted((text(field, "wide"), text(symbol, "wide")) for field, symbol in wide.items())
        for field, _ in pairs:
            if field in NO_REVISIONS.columns:
                raise InputError(f"wide= names {field!r}, which is not a field. Give one such as close or volume.")
        tables = {f"{start}<{', '.join(map('='.join, pairs))}>": dict(pairs)}  # no symbol has these brackets
    else:
        known = sorted({*live, *(name.removeprefix(start) for name in held if not name.endswith(">"))})
        asked = known if symbols is None else listed(symbols, "symbol")
        tables = {start + symbol: {None: symbol} for symbol in asked}
    if not tables:
        raise InputError(f"There are no symbols to import from the library {library.name!r}. Check its name.")
    for name in tables.keys() - held.keys():
        for symbol in tables[name].values():
            if symbol not in live:
                raise not_found(f"symbol in the library {library.name!r} called", symbol, live, "Check its name.")
    return tables


def _refuse_strangers(library: Library, live: list[str], held: Mapping[str, list[Delivery]], feed: FeedName) -> None:
    """To take another library of the same name for this one would withdraw every bar."""
    had = {name.removeprefix(f"{PREFIX}{library.name}/") for name in held if not name.endswith(">")}
    if had and live and had.isdisjoint(live):
        raise InputError(
            f"This library has none of the symbols that {feed.source!r} imported from {library.name!r}: "
            f"{some(sorted(had))}. If it is another of that name, import it under another source. If they were "
            "deleted, name them and the new ones once with symbols= (--symbol)."
        )


def _refuse_another_basis(deliveries: list[Delivery], options: Options) -> None:
    if deliveries and (last := deliveries[-1]).basis != options["basis"]:
        raise InputError(
            f"basis={options['basis']!r} differs from {last.basis!r} in {last}. Give that; or if it was wrong, "
            f"first run `pit declare --delivery {last.id} --basis {options['basis']}`, and so for the others."
        )


def _refuse_overlaps(held: Mapping[str, list[Delivery]]) -> None:
    """Two tables with the same bars would pass for revisions of each other."""
    deliveries = [delivery for each in held.values() for delivery in each]
    spans, owners = spans_of(deliveries)
    furthest = None
    for at in np.lexsort((spans.first, spans.symbol)).tolist():
        if furthest is not None and spans.symbol[at] == spans.symbol[furthest]:
            one, other = (deliveries[owners[each]].row.name for each in (furthest, at))
            if one != other and spans.first[at] <= spans.last[furthest]:
                raise InputError(
                    f"{one} and {other} both have bars of one ticker around {times.show_day(int(spans.first[at]))}. "
                    "Import them under separate sources, choosing with symbols= (--symbol)."
                )
            if spans.last[at] <= spans.last[furthest]:
                continue
        furthest = at
