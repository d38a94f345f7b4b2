"""A throwaway PostgreSQL server, and fresh databases on it, for the tests and the benchmarks."""

import os
import shutil
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg
from sqlalchemy import make_url

START_SECONDS = 60

# The shell's input is, in turn, a line to start the server and the signal to stop it with. When its input ends it stops
# the server and removes its files, so nothing outlives even a killed test run.
SUPERVISOR = """
home=$1; shift
while read -r order && [ "$order" = start ]; do
    "$@" >&2 & read -r signal; kill -"${signal:-QUIT}" $!; wait; echo stopped
done
rm -rf "$home"
"""


class NoPostgresError(Exception):
    """There is no server to use and none can be started."""


@contextmanager
def postgres_server() -> Iterator[str]:
    """Give the URL of a server: PIT_TEST_URL, or else one that runs for the length of the block."""
    if given := os.environ.get("PIT_TEST_URL"):
        yield given
        return
    with own_server() as server:
        yield server.url


@dataclass
class Server:
    home: Path
    supervisor: subprocess.Popen

    @property
    def url(self) -> str:
        return f"postgresql://pit@/postgres?host={self.home}&port=5432"

    def start(self) -> None:
        self.supervisor.stdin.write(b"start\n")
        _wait_until_ready(self.url, self.home / "server.log")

    def stop(self, crash: bool = True) -> None:
        """After a crash, it has only its write-ahead log to recover from."""
        self.supervisor.stdin.write(b"QUIT\n" if crash else b"INT\n")
        self.supervisor.stdout.readline()


@contextmanager
def own_server() -> Iterator[Server]:
    """A server that is never PIT_TEST_URL's, so that it may be stopped, and given roles."""
    binaries = _server_binaries()
    # Not under pytest's temporary folder: another user could not enter it, and socket paths must be short.
    with tempfile.TemporaryDirectory(prefix="pit-postgres-") as home, _running(binaries, Path(home)) as server:
        yield server


@contextmanager
def fresh_database(server_url: str, options: str = "") -> Iterator[str]:
    """Give the URL of a new empty database, dropped afterwards even if connections to it remain."""
    name = f"pit_test_{uuid.uuid4().hex}"
    execute(server_url, f"CREATE DATABASE {name} {options}")
    try:
        yield make_url(server_url).set(database=name).render_as_string(hide_password=False)
    finally:
        execute(server_url, f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


def execute(url: str, statement: str) -> None:
    without_driver = make_url(url).set(drivername="postgresql").render_as_string(hide_password=False)
    with psycopg.connect(without_driver, autocommit=True) as connection:
        connection.execute(statement)


def _server_binaries() -> Path:
    for folder in _candidate_folders():
        if (folder / "initdb").exists() and (folder / "postgres").exists():
            return folder
    raise NoPostgresError("no server binaries were found; install PostgreSQL or set PIT_TEST_URL")


def _candidate_folders() -> Iterator[Path]:
    if initdb := shutil.which("initdb"):
        yield Path(initdb).resolve().parent
    if pg_config := shutil.which("pg_config"):
        answer = subprocess.run([pg_config, "--bindir"], capture_output=True, text=True, check=False)
        if answer.returncode == 0:
            yield Path(answer.stdout.strip())
    yield from sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)


def unprivileged_owner(home: Path) -> dict[str, Any]:
    """Hand `home` to the user who will run the server, and return the subprocess arguments to run as them."""
    if os.geteuid() != 0:
        return {}
    import pwd  # absent on Windows, where PIT_TEST_URL must still work

    nobody = pwd.getpwnam("nobody")  # PostgreSQL refuses to run as root
    os.chown(home, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


@contextmanager
def _running(binaries: Path, home: Path) -> Iterator[Server]:
    cluster, log = home / "cluster", home / "server.log"
    create = [binaries / "initdb", "-D", cluster, "-U", "pit", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
    # No TCP listener: the only way in is a socket in a folder that others cannot enter.
    serve = [binaries / "postgres", "-D", cluster, "-k", home, "-p", "5432", "-h", "", "-c", "fsync=off"]
    with log.open("w") as output:
        options = {"cwd": home, "stdout": output, "stderr": output, **unprivileged_owner(home)}
        if subprocess.run(create, check=False, **options).returncode != 0:
            raise RuntimeError(f"initdb failed:\n{log.read_text()}")
        supervised = ["sh", "-c", SUPERVISOR, "sh", home, *serve]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        server = Server(home, subprocess.Popen(supervised, start_new_session=True, **options | pipes))
    try:
        server.start()
        yield server
    finally:
        server.supervisor.communicate(b"QUIT\nexit\n")


def _wait_until_ready(url: str, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            return execute(url, "SELECT 1")
        except psycopg.OperationalError as error:
            if time.monotonic() > deadline:
                raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}") from error
            time.sleep(0.05)
