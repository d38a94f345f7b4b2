"""A curator's commits: declarations, voids and tags. Each is a new revision, so earlier pins are untouched."""

from collections.abc import Callable, Mapping
from typing import Any, Unpack

import numpy as np

from pit import times
from pit.errors import InputError, NotFoundError, not_found, refuse_unknown, some, warn
from pit.futures.rules import RuleArguments, Rules
from pit.ledger import schema
from pit.ledger.commits import Ledger, Writer
from pit.ledger.summaries import Shape
from pit.load.options import Declarable
from pit.reference import datasets, declarations, labels, names
from pit.reference.calendar_records import USUAL_START, define_calendar, record_calendar
from pit.reference.covering import in_parts
from pit.reference.deliveries import Deliveries, FeedName, read_deliveries, spans_of
from pit.reference.knowledge import Knowledge
from pit.reference.pins import NUMBER_OR_TIME, Pin, find_commit, writers_view
from pit.splice.rules import SpliceArguments, rules_of
from pit.times import When

_ONLY_OF_DATASETS = {"symbol", "interval", "stamp", "quote", "unit", "roll"}


def declare(ledger: Ledger, delivery: int | None, source: str | None, terms: Mapping[str, Any]) -> int:
    refuse_unknown("term", terms, Declarable.__annotations__, "docs/loading.md")
    given = {name: value for name, value in terms.items() if value is not None}
    if given.keys() & _ONLY_OF_DATASETS or given.get("basis") == datasets.NOT_APPLICABLE:
        return _declare_datasets(ledger, delivery, source, given)
    if (delivery is None) == (source is None) or not given:
        raise InputError("declare needs either delivery= or source=, and something to declare, such as basis='raw'.")
    if delivery is not None and terms.get("priority") is not None:
        raise InputError("priority= ranks sources, not deliveries. Give source= instead of delivery=.")
    if delivery is not None and terms.get("zone") is not None:
        raise InputError(
            f"zone= says how to read a file, and delivery {delivery} has been read. Void it and load it again."
        )

    def write(writer: Writer) -> None:
        deliveries = read_deliveries(writer.snapshot())
        name = deliveries[delivery].row.source if delivery is not None else declarations.text(source, "source")
        said = declarations.checked(
            terms, declarations.read_declarations(writer.snapshot()).of("source", name).get("zone")
        )
        if "calendar" in said:
            _record_for_bars(writer, said["calendar"], name)
        about, subject = ("source", name) if delivery is None else ("delivery", int(delivery))
        declarations.declare(writer, about, subject, said)
        writer.notes.append(f"Declare {', '.join(said)} of {about} {subject}")
        if delivery is None and (own := _that_said_otherwise(deliveries, name, said)):
            warn(
                f"{len(own):,} deliveries of {name} keep what their loads said. "
                f"Declare them by number, from delivery={own[0]}."
            )

    return _commit(ledger, write)


def _that_said_otherwise(deliveries: Deliveries, source: str, said: dict[str, Any]) -> list[int]:
    every = deliveries.all
    live = every.where(every.column("live") & (every.column("source") == labels.code(source)))
    differs = np.zeros(len(live), bool)
    for term in said.keys() & set(schema.delivery.columns.keys()):
        given = live.of_each(term) if term in Shape._fields else live.stored(term)
        differs |= np.array([each not in (None, said[term]) for each in given], bool)
    numbers: list[int] = live.ids[differs].tolist()
    return numbers


def _declare_datasets(ledger: Ledger, delivery: int | None, source: str | None, terms: dict[str, Any]) -> int:
    """One instrument's or all of a source's, at one interval or at all."""
    symbol, interval = terms.pop("symbol", None), terms.pop("interval", None)
    if delivery is not None or source is None or not terms or terms.keys() - datasets.CHECKS.keys():
        raise InputError(
            f"Declare a dataset with source=, perhaps symbol= and interval=, and any of {some(datasets.CHECKS)}."
        )
    source, interval = declarations.text(source, "source"), None if interval is None else times.interval_name(interval)
    said = {name: datasets.CHECKS[name](value, name) for name, value in terms.items()}

    def write(writer: Writer) -> None:
        handle = (datasets.EVERY, None) if symbol is None else _handle(writer, symbol)
        if "calendar" in said:
            _record_for_bars(writer, said["calendar"], source)
        declarations.declare(writer, "dataset", datasets.subject(source, interval, *handle), said)
        which = " ".join(str(word) for word in (symbol, interval, "bars") if word)
        writer.notes.append(f"Declare {', '.join(said)} of {which} from {source}")

    return _commit(ledger, write)


def _handle(writer: Writer, symbol: str | int) -> tuple[int, int | None]:
    """A dataset may be declared before it is loaded."""
    viewpoint = writers_view(writer)
    try:
        return viewpoint.handle(symbol)
    except NotFoundError as error:
        if not isinstance(symbol, str):
            raise
        warn(f"{error} It is declared all the same, for when it is loaded.")
    ids = names.register(writer, names.SYMBOL, [declarations.text(symbol, "symbol")], [[viewpoint.day]] * 2)
    return int(ids[0]), viewpoint.day


def _record_for_bars(writer: Writer, calendar: str, source: str) -> None:
    knowledge, first = Knowledge(writer.snapshot()), USUAL_START
    for name, every in knowledge.deliveries.of_kind("bars").items():
        if name.source == source:
            for part in in_parts(every.where(every.column("rows") > 0), knowledge.identity):
                first = int(spans_of(part)[0].first.min(initial=first))
    record_calendar(writer, calendar, first)


class Definitions:
    """Each returns its commit; defining a name again leaves earlier pins as they were."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def calendar(self, name: str, rules: Mapping[str, Any] | None = None, *, start: When | None = None) -> int:
        """A calendar of your own. With no rules, record an installed one, from `start` if that is before 1990."""
        name, earliest = declarations.text(name, "calendar"), None if start is None else times.day(start, "start")
        if not isinstance(rules, Mapping | None):
            raise InputError("A calendar's rules are a mapping, with its zone, open and close. See docs/calendars.md.")

        def write(writer: Writer) -> None:
            define_calendar(writer, name, rules or {}, earliest)
            writer.notes.append(f"Define the calendar {name}")

        return _commit(self._ledger, write)

    def continuous(self, name: str, *, root: str, **rules: Unpack[RuleArguments]) -> int:
        """Name a continuous series, so that `bars` takes the name as it takes a ticker."""
        name, said = declarations.text(name, "name"), Rules.of({"root": root, **rules}).model_dump_json()

        def write(writer: Writer) -> None:
            _require_free(writer, name, "continuous", f"{root}.1")
            declarations.declare(writer, "continuous", name, {"rules": said})
            writer.notes.append(f"Define the continuous series {name}")

        return _commit(self._ledger, write)

    def splice(self, name: str, *, drop: bool = False, **rules: Unpack[SpliceArguments]) -> int:
        """Name an exchange's `history` carried on by a broker's `tail`, so that `bars` takes the name."""
        name = declarations.text(name, "name")
        if declarations.flag(drop, "drop") and rules:
            raise InputError(f"drop=True takes {name} back, so it needs no {some(rules)}. Give it alone.")

        def take_back(writer: Writer) -> None:
            if name not in (names := declarations.read_declarations(writer.snapshot()).splices):
                raise not_found("splice", name, names, "There is nothing to drop.")
            declarations.declare(writer, "splice", name, {"rules": None})
            writer.notes.append(f"Drop the splice {name}")

        def write(writer: Writer) -> None:
            _require_free(writer, name, "splice", f"{name}.live")
            declarations.declare(
                writer, "splice", name, {"rules": rules_of(writers_view(writer), rules).model_dump_json()}
            )
            writer.notes.append(f"Define the splice {name}")

        return _commit(self._ledger, take_back if drop else write)


def _require_free(writer: Writer, name: str, about: str, example: str) -> None:
    """A series may be defined again, but takes no name that means something else."""
    knowledge = Knowledge(writer.snapshot())
    if knowledge.declarations.of(about, name):
        return
    if knowledge.lookup.holder(name, writer.now()):
        raise InputError(f"{name} is an instrument's ticker. Choose another name, such as {example}.")
    if name in knowledge.declarations.continuous or name in knowledge.declarations.splices:
        raise InputError(f"{name} is a series of another kind. Choose another name.")


def void(ledger: Ledger, delivery: int, reason: str | None) -> int:
    """With no reason, undo the void."""

    def write(writer: Writer) -> None:
        found = read_deliveries(writer.snapshot())[delivery]
        if reason is None and found.void is None:
            raise InputError(f"There is nothing to restore: {found} is not void.")
        if reason is None and found.file is not None and found.file.void is not None:
            raise InputError(f"The file that {found} came in is void. Restore that: delivery {found.file.id}.")
        declarations.declare(writer, "delivery", found.id, {"void": reason})
        if (found.row.name or "").startswith("arcticdb:"):  # later imports hold only the changes to it
            from pit.bridges.arcticdb.kept import refuse_holes

            refuse_holes(writer, FeedName(found.row.kind, found.row.source, found.row.feed), {found.row.name})
        writer.notes.append(f"Restore delivery {found.id}" if reason is None else f"Void delivery {found.id}: {reason}")

    return _commit(ledger, write)


def tag(ledger: Ledger, name: str, pin: Pin | None) -> int:
    name = declarations.text(name, "tag")
    if NUMBER_OR_TIME.match(name):
        raise InputError(f"The tag {name!r} would be taken for a commit's number or time. Start it with a letter.")
    with ledger.write() as writer:
        named: int | None = declarations.read_declarations(writer.snapshot()).of("tag", name).get("commit")
        # In a batch, the head is the commit that is being made.
        head = writer.number if writer.added else writer.parent.number
        number = head if pin is None else find_commit(ledger, pin).number
        if writer.done_before is None:
            if named not in (None, number):
                raise InputError(f"The tag {name!r} names commit {named}, and a tag never moves. Choose another name.")
            declarations.declare(writer, "tag", name, {"commit": number})
            writer.notes.append(f"Tag commit {number} as {name}")
        return number if named is None else named


def _commit(ledger: Ledger, write: Callable[[Writer], None]) -> int:
    with ledger.write() as writer:
        if writer.done_before is not None:
            return writer.done_before
        write(writer)
        return writer.number if writer.added else writer.parent.number
