"""The ledger records the sessions of each calendar that it uses, so a library upgrade cannot change a pinned answer."""

from collections.abc import Mapping
from typing import Any

from pit import times
from pit.errors import InputError, NotFoundError
from pit.ledger import blobs, schema
from pit.ledger.commits import Commit, Writer
from pit.ledger.mirror import Snapshot
from pit.ledger.packing import pack, unpack
from pit.reference import declarations
from pit.reference.calendar_rules import Rules, installed_calendar, installed_names, installed_version, ruled_calendar
from pit.reference.calendars import NO_CALENDAR, Calendar
from pit.times import DAY

_FIRST_YEAR = 1990  # unless the data starts earlier
USUAL_START = times.day(f"{_FIRST_YEAR}-01-01", "start")
_YEARS_AHEAD = 3


def note_library(writer: Writer) -> None:
    """In a new store. For as long as this version is installed, a calendar need not be recorded to be read."""
    declarations.declare(writer, "library", "calendars", {"version": installed_version()})


def recorded_calendar(snapshot: Snapshot, name: str) -> Calendar | None:
    row = _last_record(snapshot, name)

    def build(_: object) -> Calendar:
        (content,) = blobs.get_parts(snapshot.mirror.database, [row.sessions])
        return Calendar(name, row.canonical, row.zone, row.first_day, unpack(content))

    return None if row is None else snapshot.mirror.derived(("calendar", name), row.id, build)


def pinned_calendar(snapshot: Snapshot, commit: Commit, name: str, earliest: int) -> Calendar:
    """The ledger's record, if it goes back far enough; else the library's, if that is still the store's own."""
    recorded, said = recorded_calendar(snapshot, name), declarations.read_declarations(snapshot)
    if recorded is not None and (recorded.first_day <= earliest or said.of("calendar", name)):
        return recorded
    first_year = min(_FIRST_YEAR, _year(earliest))
    if recorded is not None and int(_last_record(snapshot, name).version.split()[1]) <= first_year:
        return recorded  # the library has nothing earlier
    calendar = installed_calendar(name, first_year, _year(commit.recorded_at) + _YEARS_AHEAD)
    if said.of("library", "calendars").get("version") != installed_version():
        raise NotFoundError(
            f"Commit {commit.number} has no record of the calendar {name} from {first_year}, and the calendar library "
            "has changed since the store was created, so its answer could differ from an earlier one. Record it for "
            f"later commits: `pit define calendar {name} --start {first_year}-01-01`."
        )
    return calendar


def record_calendar(writer: Writer, name: str, earliest: int | None = None, again: bool = False) -> Calendar:
    """Make sure that the ledger has this calendar, from a day on and for a year ahead if it goes that far."""
    row, last_year = _last_record(writer.snapshot(), name), _year(times.now()) + _YEARS_AHEAD
    years = [_year(day) for day in (earliest, row.first_day if row else None) if day is not None]
    first_year = min([_FIRST_YEAR, *years])
    wanted = f"{installed_version()} {first_year} {last_year}"
    if row is None or again or _supersedes(wanted, row.version):
        rules = declarations.read_declarations(writer.snapshot()).of("calendar", name).get("rules")
        calendar = (
            installed_calendar(name, first_year, last_year)
            if rules is None
            else ruled_calendar(name, Rules.model_validate_json(rules), first_year, last_year)
        )
        record = {"name": name, "canonical": calendar.canonical, "version": wanted, "zone": calendar.zone}
        bounds = {"first_day": calendar.first_day, "last_day": calendar.end_day - DAY}
        writer.add(schema.calendar, [record | bounds | {"sessions": blobs.put_parts(writer, pack(calendar.per_day))}])
    return recorded_calendar(writer.snapshot(), name) or NO_CALENDAR


def define_calendar(writer: Writer, name: str, written: Mapping[str, Any], earliest: int | None) -> None:
    """With no rules, record one that is installed or already defined."""
    added = len(writer.added)
    if written:
        if name in installed_names():
            raise InputError(f"There is a calendar {name} already. Choose another name, or revise it: load.sessions.")
        declarations.declare(writer, "calendar", name, {"rules": Rules.of(name, written).model_dump_json()})
    record_calendar(writer, name, earliest, again=len(writer.added) > added)


def _year(moment: int) -> int:
    return times.to_datetime(moment).year


def _supersedes(wanted: str, recorded: str) -> bool:
    """Each is a library version, a first year and a last. An older library never replaces a newer one's record."""
    (new_library, new_first, new_last), (library, first, last) = wanted.split(), recorded.split()
    is_newer = _version_numbers(new_library) > _version_numbers(library)
    return is_newer or int(new_first) < int(first) or int(new_last) - int(last) >= _YEARS_AHEAD - 1


def _version_numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdigit()]


def _last_record(snapshot: Snapshot, name: str) -> Any:
    return next((row for row in reversed(snapshot.rows(schema.calendar)) if row.name == name), None)
