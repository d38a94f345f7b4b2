"""The TOML file of jobs: reading it, and writing a first one."""

import os
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pit import times
from pit.errors import InputError, misspelt
from pit.jobs import verifying
from pit.jobs.catalogue import KINDS
from pit.jobs.schedules import Schedule
from pit.jobs.work import File
from pit.reference.declarations import text

_GRACE = "10min"
_MOST_BYTES = 1 << 20
_PREAMBLE = f"""\
# `pit jobs run` keeps to these schedules; `pit jobs run NAME` runs one job now, as from cron.
# With cron, give each job its crontab line's schedule here too: that is how it is known to be overdue.
# Remove a job that you do not want. What is fetched comes from `pit fetch subscribe`.

zone = "UTC"  # of the schedules. A job may have its own

[alerts]
# Apprise addresses, as in "mailtos://..." or "slack://...". They hold secrets, so take them from the environment.
# urls = ["${{PIT_SECRET_ALERTS}}"]

# schedule: minute, hour, day, month and weekday, as in cron; or "every 90min".
# timeout: a run that takes longer is hung. grace: how late one may start, "{_GRACE}" by default.
"""


@dataclass(frozen=True)
class Job:
    name: str
    schedule: Schedule
    timeout: int
    grace: int
    options: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    file: Path
    jobs: dict[str, Job]
    urls: list[str] = field(repr=False)

    def job(self, name: str) -> Job:
        if known(name) not in self.jobs:
            raise InputError(f"{self.file} does not have the job {name!r}. Add a line [jobs.{name}] to it.")
        return self.jobs[name]


def known(name: str) -> str:
    _refuse_unknown("job", [name], KINDS)
    return name


def located(file: File) -> Path:
    """Links are not followed, so that the file stays the same one when a deployment moves a link."""
    return Path(os.path.abspath(os.path.expanduser(file or os.environ.get("PIT_JOBS") or "jobs.toml")))


def read(file: File) -> Plan:
    path = located(file)
    said = _parsed(path)
    with _within(str(path)):
        if misplaced := [name for name in said if name in KINDS]:
            raise InputError(f"A job belongs under `jobs`. Write [jobs.{misplaced[0]}].")
        _refuse_unknown("key", said, ("zone", "alerts", "jobs"))
        jobs = _table(said, "jobs")
        _refuse_unknown("job", jobs, KINDS)
        zone, urls = _zone(said.get("zone", "UTC")), _urls(_table(said, "alerts"))
        tables = {name: _table(jobs, name, "jobs.") for name in KINDS if name in jobs}
    if not tables:  # as a failed save leaves it. Taken at its word, it would turn every stall green
        raise InputError(f"{path} has no jobs. Add one, as in [jobs.prices].")
    return Plan(path, {name: _job(path, name, table, zone) for name, table in tables.items()}, urls)


def write_starter(file: File, digest: str) -> Path:
    path = located(file)
    try:
        path.touch(0o600, exist_ok=False)  # alert addresses may be written into it
        path.write_text(_starter())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Edit it, or name another file.") from None
    if not (saved := path.with_name(verifying.DIGEST)).exists():
        verifying.save_digest(saved, digest)
    return path


def _parsed(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as source:
            content = source.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise InputError(f"{path} is over 1 MB, so it is no file of jobs. Check the path.")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"The file of jobs {path} cannot be read: {error.strerror}. Write one with `pit jobs init`, or name it "
            "with --file or PIT_JOBS."
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct that line.") from None


def _starter() -> str:
    lines = [_PREAMBLE]
    for name, kind in KINDS.items():
        lines += [f"[jobs.{name}]  # {kind.does}", f'schedule = "{kind.schedule}"', f'timeout = "{kind.timeout}"']
        lines += [*(f"# {option} = {example}" for option, (_, example) in kind.options.items() if example), ""]
    return "\n".join(lines)


def _job(path: Path, name: str, said: dict[str, Any], zone: str) -> Job:
    kind = KINDS[name]
    usual = {"schedule": kind.schedule, "zone": zone, "timeout": kind.timeout, "grace": _GRACE}
    with _within(f"{path}, [jobs.{name}]"):
        _refuse_unknown("key", said, [*usual, *kind.options])
        given = usual | said
        options = {key: value for key, value in said.items() if key not in usual}
        for key, value in options.items():
            kind.options[key].check(value, key)
        schedule = Schedule(" ".join(str(given["schedule"]).split()), _zone(given["zone"]))
        schedule.after(times.now())  # which refuses one that is not understood
        return Job(name, schedule, _length(given, "timeout"), _length(given, "grace"), options)


def _length(given: dict[str, Any], key: str) -> int:
    if not (length := times.duration(given[key], key)):
        raise InputError(f"{key}={given[key]!r} leaves no time at all. Give a length such as 10min.")
    return length


def _zone(value: Any) -> str:
    return times.zone_named(text(value, "zone")).key


def _urls(alerts: dict[str, Any]) -> list[str]:
    """No error repeats one."""
    _refuse_unknown("key under [alerts]", alerts, ["urls"])
    urls = alerts.get("urls", [])
    urls = [urls] if isinstance(urls, str) else urls
    if not isinstance(urls, list) or not all(isinstance(each, str) for each in urls):
        raise InputError('The alerts\' urls are not a list of texts. Write urls = ["${PIT_SECRET_ALERTS}"].')
    return urls


def _table(said: dict[str, Any], key: str, above: str = "") -> dict[str, Any]:
    if not isinstance(table := said.get(key, {}), dict):
        raise InputError(f"`{key}` is not a table. Write [{above}{key}] on a line, with its keys below.")
    return table


def _refuse_unknown(what: str, given: Iterable[str], names: Iterable[str]) -> None:
    for name in given:
        if name not in names:
            shown = "..." if "://" in str(name) else str(name)[:60]  # an alert's address is a secret
            raise misspelt(what, shown, names, f"There are: {', '.join(names)}.")


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In {place}: {error}") from None
