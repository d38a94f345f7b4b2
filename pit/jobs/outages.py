"""Telling once that the store is out of reach, and once that it is back. The board cannot remember that."""

from contextlib import suppress

from pit import times
from pit.board.jobs import minute
from pit.errors import PitError
from pit.jobs import plan
from pit.jobs.destinations import destinations
from pit.jobs.plan import Plan
from pit.jobs.work import File


def tell(jobs: Plan, subject: str, error: str | None, told: set[int]) -> None:
    """`told` has the addresses that know of the outage, and is brought up to date."""
    line = f"{minute(times.now())}: {error or 'The jobs can reach the store again.'}"
    for destination in destinations(jobs.urls):
        knows = destination.number in told
        if knows != (error is not None):
            with suppress(PitError):  # the next call tries again
                destination.send(subject, [line], "red" if error else "green")
                told ^= {destination.number}


def tell_from_command(file: File, error: str | None) -> None:
    """Each run from cron is a new process, so an empty file beside the jobs' stands for each address that was told."""
    with suppress(PitError):  # with no file of jobs, there is nobody to tell
        jobs = plan.read(file)
        numbers = [each.number for each in destinations(jobs.urls)]
        marks = {number: jobs.file.with_name(f".{jobs.file.name}.outage-{number}") for number in numbers}
        told = {number for number, mark in marks.items() if mark.exists()}
        tell(jobs, str(jobs.file), error, told)
        for number, mark in marks.items():
            with suppress(OSError):  # then each run tells again
                if number in told:
                    mark.touch()
                else:
                    mark.unlink(missing_ok=True)
