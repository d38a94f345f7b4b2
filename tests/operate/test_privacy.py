"""Passwords are never shown or kept, and files are their user's alone."""

import logging
import os
import pickle
import stat
import traceback
from urllib.parse import quote

import pytest
from builders import D1, closes, load_closes
from postgres_server import execute, fresh_database
from sqlalchemy import make_url

import pit
from pit import operate
from pit.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:Corporate actions are not covered")
PIECES = ("hunter", "s3cret", "swordfish")
PASSWORD = "{}@{}/{}".format(*PIECES)
ESCAPED = quote(PASSWORD, safe="")


@pytest.fixture(scope="module")
def guarded(server):
    """The server asks the role `keeper` for its password."""
    rules = server.home / "cluster" / "pg_hba.conf"
    rules.write_text("local all keeper scram-sha-256\n" + rules.read_text())
    execute(server.url, f"CREATE ROLE keeper LOGIN SUPERUSER PASSWORD '{PASSWORD}'")
    server.stop(crash=False)
    server.start()
    return server


@pytest.fixture
def place(guarded):
    """What follows the user in an address."""
    with fresh_database(guarded.url) as url:
        yield f"/{make_url(url).database}?host={guarded.home}&port=5432"


def shown(text):
    return [piece for piece in PIECES if piece in text]


def failure(call, *arguments, **options):
    with pytest.raises(pit.PitError) as caught:
        call(*arguments, **options)
    return repr(caught.value) + "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("form", ["postgresql://keeper:{0}@{1}", "postgresql://keeper@{1}&password={0}"])
def test_a_password_that_is_needed_appears_nowhere(place, guarded, form, caplog, capsys, tmp_path, monkeypatch, run):
    assert "password" in failure(pit.connect, f"postgresql://keeper@{place}")
    address, backup = form.format(ESCAPED, place), tmp_path / "backup.db"
    monkeypatch.setenv("PIT_INDEX", str(tmp_path / "index"))
    for logger in ("", "sqlalchemy", "psycopg"):
        caplog.set_level(logging.DEBUG, logger)
    with pit.connect(address, create=True) as store:
        receipt, view = load_closes(store, {D1: 10}), store.as_of()
        things = (store, receipt, view, view.ref, view.bars("A"), view.bars("A").panel().attrs, pickle.dumps(view))
        said = [*map(repr, things), store.log().to_csv(), store.deliveries().to_csv()]
        said += [run("copy", backup, "--store", address), run("roles", "--store", address)]
        pit.connect(other := tmp_path / "other.db", create=True).close()
        said += [failure(operate.copy, other, address), failure(pit.connect, form.format(ESCAPED + "x", place))]
        said.append(failure(pit.connect(address, read_only=True).tag, "v1"))
    assert [main(arguments) for arguments in (["init", address], ["log", address], [address])] == [0, 2, 2]
    assert "SELECT" in caplog.text
    said += [caplog.text, *capsys.readouterr(), (guarded.home / "server.log").read_text()]
    said += [f"{path} {path.is_file() and path.read_bytes()}" for path in tmp_path.rglob("*")]
    assert [text[:200] for text in said if shown(text)] == []


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://keeper:{plain}@{place}",
        "postgresql://keeper@{place}&password={plain}",
        "postgresql://keeper@{place}&PASSWORD={escaped}",
        "postgresql://keeper@{place}&sslpassword={escaped}",
        "postgresql://:5432{place}&password={plain}",
        "postgresql://keeper:{escaped}{place}",
        "postgresql://keeper:{escaped}@{place}x",
        "postgresql://keeper:{escaped}@{place}&no_such_option=1",
        "postgresql:/keeper:{escaped}@{place}",
        "postgresql:keeper:{escaped}@{place}",
        "postgresql//keeper:{escaped}@{place}",
        "keeper:{escaped}@{place}",
        "mysql://keeper:{escaped}@{place}",
        "user=keeper password={escaped}",
    ],
)
def test_a_mistyped_address_is_not_repeated_or_taken_for_a_file(guarded, form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    address = form.format(plain=PASSWORD, escaped=ESCAPED, place=f"/postgres?host={guarded.home}&port=5432")
    assert shown(failure(pit.connect, address, create=True)) == []
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def careless(tmp_path, monkeypatch):
    """A user whose new files are open to all, and whose index goes where it does by default."""
    monkeypatch.delenv("PIT_INDEX")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    before = os.umask(0)
    yield
    os.umask(before)


def open_to_others(paths):
    return [path for path in paths if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]


def test_a_store_its_journal_its_index_and_its_copy_are_private(careless, store, url, backend, tmp_path):
    load_closes(store, {D1: 10})
    assert closes(store.as_of()) == [10]
    operate.copy(url, tmp_path / "copy.db")
    with store.batch():
        load_closes(store, {D1: 11})
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        expected = {"cells", "copy.db"} | ({"store.db", "store.db-journal"} if backend == "sqlite" else set())
        assert expected <= {path.name for path in files}
        assert open_to_others([*files, *(path.parent for path in files)]) == []


def test_the_folder_of_indexes_is_private(careless, store, tmp_path):
    load_closes(store, {D1: 10})
    assert closes(store.as_of()) == [10]
    assert open_to_others(tmp_path.rglob("*")) == []
