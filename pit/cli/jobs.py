"""`pit jobs`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import pit
from pit.cli.options import COLOUR_CODES, Output
from pit.cli.session import Session
from pit.cli.text import complain, say
from pit.cli.wiring import Ask, showing, shown
from pit.reads import upkeep
from pit.reads.options import argument, flag, option

if TYPE_CHECKING:
    from pit.jobs.running import Ran

File = Annotated[Path | None, option("--file", "FILE", "The TOML file of jobs. Default: PIT_JOBS, else jobs.toml.")]
_RUN_CODES = {"ok": 0, "failed": 1, "warning": 3, "skipped": 4}


def init(session: Session, file: File = None) -> None:
    """Write a first file of jobs, and a digest beside it.

    pit jobs init
    """
    with session.reading() as store:
        path = store.jobs.init(file)
    session.report(f"Wrote {path}. Edit it, and start the jobs with `pit jobs run`.")


def check(
    session: Session,
    jobs_file: File = None,
    alert: Annotated[bool, flag("--alert", "Send a test to each alert address.")] = False,
    *,
    output: Output,
) -> None:
    """Check the file, and show when each job runs next.

    pit jobs check
    """
    with session.reading() as store:
        output.write(store.jobs.check(jobs_file, alert=alert))


def run(
    session: Session,
    job: Annotated[str | None, argument("JOB", "Run only this one, now. Default: all, each when it is due.")] = None,
    file: File = None,
) -> None:
    """Run the jobs on their schedules, or one job now.

    Without a name it goes on until Ctrl-C or SIGTERM. With one, it exits with 0 if the job did all its work, 1 if it
    failed, 3 if it found problems or only half worked, and 4 if it was already running.

    pit jobs run coverage
    """
    with _opened_or_told(session, file) as store, _terminating_like_ctrl_c():
        from pit.jobs import outages

        if job is None:
            say(f"Scheduling {', '.join(store.jobs.check(file)['job'])}. Ctrl-C stops it.")
            sys.stdout.flush()
            outages.tell_from_command(file, None)
            with suppress(KeyboardInterrupt):
                store.jobs.schedule(file, report=_log)
            return
        ran = store.jobs.run(job, file)
    outages.tell_from_command(file, None)
    (say if ran.ok else complain)(str(ran))
    raise typer.Exit(_RUN_CODES[ran.result])


@showing(upkeep.status)
def status(session: Session, ask: Ask, output: Output) -> None:
    with session.reading() as store:
        found = ask(store).rows
    output.write(found)
    if len(found) == 0:
        complain("No job has been run on this store. Start with `pit jobs init`.")
    raise typer.Exit(max((COLOUR_CODES[each] for each in found["status"]), default=0))


def forget(session: Session, name: Annotated[str, argument("NAME", "A job, or scheduler.")]) -> None:
    """Stop expecting the scheduler, or a job.

    A job that is still in a file is expected again when that file is next run.

    pit jobs forget coverage
    """
    with session.writing() as store:
        store.jobs.forget(name)
    session.report(f"{name} no longer counts.")


COMMANDS = (init, check, run, status, shown(upkeep.runs), forget)


def _log(ran: "Ran") -> None:
    say(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {ran}")
    sys.stdout.flush()


@contextmanager
def _opened_or_told(session: Session, file: Path | None) -> Iterator["pit.Store"]:
    """Nobody reads what cron prints, so a store that cannot be used is an alert too."""
    store = None
    try:
        with session.writing() as store:
            yield store
    except pit.PitError as error:
        if store is None or isinstance(error, pit.StoreError):
            from pit.jobs import outages

            outages.tell_from_command(file, f"The jobs cannot run. {error}")
        raise


@contextmanager
def _terminating_like_ctrl_c() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
