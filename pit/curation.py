"""A curator's commits: declarations, voids and tags. Each is a new revision, so earlier pins are untouched."""

from collections.abc import Callable, Mapping
from typing import Any

from pit.errors import InputError, not_found, warn
from pit.ledger.commits import Ledger, Writer
from pit.load.options import Terms
from pit.reference import declarations
from pit.reference.calendars import USUAL_START, record_calendar
from pit.reference.deliveries import read_deliveries
from pit.reference.pins import NUMBER_OR_TIME, Pin, find_commit


def declare(ledger: Ledger, delivery: int | None, source: str | None, terms: Mapping[str, Any]) -> int:
    for name in terms.keys() - {*Terms.__annotations__, "priority"}:
        raise InputError(str(not_found("term", name, [*Terms.__annotations__, "priority"], "See docs/loading.md.")))
    if (delivery is None) == (source is None) or all(value is None for value in terms.values()):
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
            bars = [each for each in deliveries.all if (each.row.kind, each.row.source) == ("bars", name)]
            earliest = min((int(each.spans.first.min(initial=USUAL_START)) for each in bars), default=None)
            record_calendar(writer, said["calendar"], earliest)
        about, subject = ("source", name) if delivery is None else ("delivery", int(delivery))
        declarations.declare(writer, about, subject, said)
        writer.notes.append(f"Declare {', '.join(said)} of {about} {subject}")
        rows = [each.row for each in deliveries.all if each.row.source == name and each.live and delivery is None]
        own = [row.id for row in rows if any(getattr(row, term, None) not in (None, said[term]) for term in said)]
        if own:
            warn(
                f"{len(own):,} deliveries of {name} keep what their loads said. "
                f"Declare them by number, from delivery={own[0]}."
            )

    return _commit(ledger, write)


def void(ledger: Ledger, delivery: int, reason: str | None) -> int:
    """With no reason, undo the void."""

    def write(writer: Writer) -> None:
        found = read_deliveries(writer.snapshot())[delivery]
        if reason is None and found.void is None:
            raise InputError(f"There is nothing to restore: {found} is not void.")
        declarations.declare(writer, "delivery", found.id, {"void": reason})
        writer.notes.append(f"Restore delivery {found.id}" if reason is None else f"Void delivery {found.id}: {reason}")

    return _commit(ledger, write)


def tag(ledger: Ledger, name: str, pin: Pin | None) -> int:
    name = declarations.text(name, "tag")
    if NUMBER_OR_TIME.match(name):
        raise InputError(f"The tag {name!r} would be taken for a commit's number or time. Start it with a letter.")
    with ledger.write() as writer:
        tags = declarations.read_declarations(writer.snapshot()).tags()
        # In a batch, the head is the commit that is being made.
        head = writer.number if writer.added else writer.parent.number
        number = head if pin is None else find_commit(ledger, pin).number
        if name in tags and writer.done_before is None and tags[name] != number:
            raise InputError(f"The tag {name!r} names commit {tags[name]}, and a tag never moves. Choose another name.")
        if writer.done_before is None:
            declarations.declare(writer, "tag", name, {"commit": number})
            writer.notes.append(f"Tag commit {number} as {name}")
        return tags.get(name, number)


def _commit(ledger: Ledger, write: Callable[[Writer], None]) -> int:
    with ledger.write() as writer:
        if writer.done_before is not None:
            return writer.done_before
        write(writer)
        return writer.number if writer.added else writer.parent.number
