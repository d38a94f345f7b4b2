"""The TOML file, and its schedules."""

import re
from pathlib import Path

import pytest
from running_jobs import SECRET

import pit
from pit import times
from pit.jobs.schedules import Schedule

JOBS = [
    "universes",
    "terms",
    "prices",
    "actions",
    "refetch",
    "futures",
    "battery",
    "coverage",
    "verify",
    "sweep",
    "status",
]


def test_the_starter_has_every_job_and_its_commented_options_are_valid(store):
    text = store.jobs.init().read_text()
    schedules = store.jobs.check().set_index("job")["schedule"]
    assert (list(schedules.index), schedules["universes"], schedules["status"]) == (JOBS, "0 2 * * *", "*/5 * * * *")
    assert Path("digest.txt").read_text().strip() == store.audit.digest()
    with pytest.raises(pit.InputError, match="File exists"):
        store.jobs.init()
    as_on_windows = "\ufeff" + re.sub(r"^# (\w+ = )", r"\1", text, flags=re.MULTILINE).replace("\n", "\r\n")
    Path("other.toml").write_bytes(as_on_windows.encode())
    assert store.jobs.check("other.toml")["job"].tolist() == JOBS


@pytest.mark.parametrize(
    ("text", "zone", "expected"),
    [  # From noon on Friday 7 March 2025. New York's clocks go forward on the Sunday.
        ("0 2 * * *", "UTC", "08T02:00 09T02:00"),
        ("*/5 * * * *", "UTC", "07T12:05 07T12:10"),
        ("0 2 * * 0", "UTC", "09T02:00 16T02:00"),
        ("0 2 * * 7", "UTC", "09T02:00 16T02:00"),
        ("0 2 * * 1-5", "UTC", "10T02:00 11T02:00"),
        ("0 2 * * Fri-SUN", "UTC", "08T02:00 09T02:00"),
        ("0 2 * * */3", "UTC", "08T02:00 09T02:00"),
        ("00 02 12 mar mon", "UTC", "10T02:00 12T02:00"),
        ("0 2 */2 * mon", "UTC", "17T02:00 31T02:00"),
        ("10-50/30 9,13 * * *", "UTC", "07T13:10 07T13:40"),
        ("@weekly", "UTC", "09T00:00 16T00:00"),
        ("every 90min", "UTC", "07T13:30 07T15:00"),
        ("0 6 * * *", "America/New_York", "08T11:00 09T10:00"),
        ("30 2 * * *", "America/New_York", "08T07:30 09T07:30"),
    ],
)
def test_a_schedule_means_what_it_does_to_cron(text, zone, expected):
    found = Schedule(text, zone).after(times.instant("2025-03-07T12:00Z", "now")[0])
    assert [times.show(each) for each in found] == [f"2025-03-{each}:00Z" for each in expected.split()]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("[jobs.price]", "no job 'price'. Did you mean prices"),
        ("", "has no jobs"),
        ("[prices]", r"Write \[jobs.prices\]"),
        ("[job.prices]", "Did you mean jobs"),
        ("[jobs]\nprices = '0 2 * * *'", "not a table"),
        ("[jobs.prices]\nshedule = '0 2 * * *'", r"\[jobs.prices\].*Did you mean schedule"),
        ("[jobs.prices]\nschedule = '02:00'", "five fields"),
        ("[jobs.prices]\nschedule = 02:00:00", "five fields"),
        ("[jobs.prices]\nschedule = '0 24 * * *'", "hour '24'"),
        ("[jobs.prices]\nschedule = '0 22-2 * * *'", "backwards"),
        ("[jobs.prices]\nschedule = '*/90 * * * *'", "step"),
        ("[jobs.prices]\nschedule = '0 0 30 2 *'", "no such day"),
        ("[jobs.prices]\nschedule = 'every 0s'", "from 1s"),
        ("zone = 'London'", "not a time zone"),
        ("[jobs.prices]\ntimeout = 30", "not a length of time"),
        ("[jobs.prices]\ngrace = ['1h']", "not a length of time"),
        ("[jobs.battery]\nfull = 'yes'", "full='yes'"),
        ("[jobs.status]\nthresholds = { stale_hour = 1 }", "Did you mean stale_hours"),
        ("[jobs.prices]\n[jobs.prices]", "line 2"),
        (f"alerts = 'json://{SECRET}'", "not a table"),
        (f"[alerts]\nurls = [{{ to = 'json://{SECRET}' }}]", "not a list"),
        (f"[jobs.prices]\n[alerts]\nurls = ['nosuch://{SECRET}']", "address 1 is not one"),
        ("[jobs.prices]\n[alerts]\nurls = ['${PIT_SECRET_UNSET}']", "PIT_SECRET_UNSET, which is not set"),
    ],
)
def test_a_fault_in_the_file_is_named(store, text, reason, caplog):
    Path("jobs.toml").write_text(text)
    with pytest.raises(pit.InputError, match=reason) as caught:
        store.jobs.check()
    assert SECRET not in f"{caught.value}{caplog.text}"
