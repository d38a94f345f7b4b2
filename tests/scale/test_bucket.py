"""Stores whose blobs are in a bucket, against moto's S3 server."""

import multiprocessing
import os
import pickle
import sys
import threading
from pathlib import Path

import pytest
from builders import D1, D2, D3, closes, load_actions, load_closes, sql
from s3_server import SECRET
from werkzeug import Response

import pit
from pit.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::pit.PitWarning")
on_sqlite = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
on_postgresql = pytest.mark.parametrize("backend", ["postgresql"], indirect=True)
FORK = multiprocessing.get_context("fork")


@pytest.fixture
def store(url, s3):
    with pit.connect(url, create=True, blobs=s3.address) as created:
        yield created


def refusal(status, code, message="No."):
    return Response(f"<Error><Code>{code}</Code><Message>{message}</Message></Error>", status)


def blobs_of(url, condition="content IS NULL"):
    with sql(url) as connection:
        return {name.hex() for name in connection.exec_driver_sql(f"SELECT hash FROM blob WHERE {condition}").scalars()}


def block_of(url, commit):
    (name,) = blobs_of(url, f'hash IN (SELECT hash FROM block WHERE "commit" = {commit})')
    return name


@on_postgresql
def test_real_files_are_kept_read_proved_and_verified(store, url, s3, data, tmp_path):
    file, terms = data / "bars/vintages", {"source": "yahoo", "symbol": "AAPL", "known_at": "2024-03-09"}
    store.load.bars(bars := next(file.glob("AAPL_2024*")), calendar="XNYS", **terms)
    store.load.actions(file / "AAPL_actions_2024-03-09.csv", basis="split", **terms)
    assert blobs_of(url, "content IS NOT NULL") == set()
    assert set() < blobs_of(url) < s3.names()
    s3.requests.clear()
    with pit.connect(url, read_only=True) as reader:
        query = reader.as_of("2020-08-28").bars("AAPL").last(1).adjusted("none")
        assert query.to_pandas()["close"].item() == pytest.approx(499.23, abs=0.01)
        assert reader.audit.verify(deep=True).problems == []
        assert reader.audit.delivery(1).content == bars.read_bytes()
        reader.audit.evidence(query, tmp_path / "proof.zip")
    assert s3.asked("PUT") == []
    assert pit.verify_evidence(tmp_path / "proof.zip", digest=store.audit.digest()).ok


@on_postgresql
def test_a_copy_moves_blobs_either_way_with_every_hash_unchanged(url, s3, tmp_path, capsys):
    first, last = str(tmp_path / "first.db"), str(tmp_path / "last.db")
    with pit.connect(first, create=True) as store:
        load_closes(store, {D1: 10, D2: 11})
        assert main(["copy", url, "--store", first, "--blobs", s3.address]) == 0
        load_closes(store, {D3: 12})
        assert pit.copy(first, url).commits == 1  # the target remembers
        assert pit.copy(url, last).digest == (digest := store.audit.digest())
    assert blobs_of(url) == blobs_of(first, "content IS NOT NULL") == blobs_of(last, "content IS NOT NULL")
    for address in (url, last):
        with pit.connect(address) as copied:
            copied.index.clear()
            assert (copied.audit.verify(digest).problems, closes(copied.as_of())) == ([], [10, 11, 12])
    with pytest.raises(pit.StoreError, match="keeps its blobs in its database"):
        pit.copy(first, last, blobs=s3.address)


@on_sqlite
def test_a_damaged_blob_is_not_copied_to_a_bucket(url, s3, tmp_path):
    with pit.connect(url, create=True) as store:
        load_closes(store, {D1: 10})
    with sql(url) as connection:
        connection.exec_driver_sql("DROP TRIGGER blob_no_update")
        connection.exec_driver_sql("UPDATE blob SET content = hash")
    with pytest.raises(pit.StoreError, match="commit 1 does not match its hash"):
        pit.copy(url, tmp_path / "copy.db", blobs=s3.address)
    assert not s3.names() & blobs_of(url, "true")


@on_sqlite
def test_the_place_is_chosen_once_and_tried_first(url, s3, capsys):
    with pytest.raises(pit.StoreError, match=r"s3://no-such-bucket .*NoSuchBucket"):
        pit.connect(url, create=True, blobs="s3://no-such-bucket")
    for arguments in (["--blobs", f"{s3.address}/"], []):
        assert main(["init", url, *arguments]) == 0
        assert f"Its blobs are in {s3.address}." in capsys.readouterr().out
    with pytest.raises(pit.StoreError, match=f"keeps its blobs in {s3.address}, not"):
        pit.connect(url, create=True, blobs=f"{s3.address}/other")


@pytest.mark.parametrize("address", ["", "market", "s3://", f"s3://id:{SECRET}@market", "s3://market/../x", 7])
def test_a_wrong_address_is_refused_unrepeated(s3, tmp_path, address):
    with pytest.raises(pit.InputError, match="not a place for blobs") as raised:
        pit.connect(tmp_path / "store.db", create=True, blobs=address)
    assert SECRET not in str(raised.value)
    assert not (tmp_path / "store.db").exists()


@on_sqlite
def test_a_dry_run_uploads_nothing_even_in_a_batch(store, url, s3):
    s3.requests.clear()
    assert load_actions(store, f"{D2},dividend,1", dry_run=True).new == 1
    assert s3.requests == []
    with store.batch():
        assert load_closes(store, {D1: 99}, dry_run=True).new == 1
        load_closes(store, {D1: 10})
    assert set(s3.asked("PUT")) == blobs_of(url) == blobs_of(url, "true")


@on_postgresql
def test_a_failed_upload_leaves_the_store_as_it_was_even_if_it_is_caught(store, url, s3):
    s3.meddle = lambda request: refusal(403, "AccessDenied", SECRET)
    with pytest.raises(pit.StoreError, match="AccessDenied") as raised:
        load_closes(store, {D1: 10})
    assert SECRET not in str(raised.value)
    with pytest.raises(pit.StoreError, match="AccessDenied"), store.batch():  # noqa: PT012
        with pytest.raises(pit.StoreError):  # noqa: PT012
            for close in range(1, 40):
                load_closes(store, {D1: close}, f"S{close}")
        s3.meddle = None
    assert (store.head, blobs_of(url, "true")) == (0, set())
    load_closes(store, {D1: 10})
    assert store.audit.verify().ok


def test_a_loader_killed_while_uploading_leaves_the_store_as_it_was(store, url, s3):
    arrived, killed = threading.Event(), threading.Event()
    s3.meddle = lambda request: (arrived.set(), killed.wait(30), None)[2]
    loader = FORK.Process(target=load_closes, args=(store, {D1: 10}))
    loader.start()
    assert arrived.wait(30)
    loader.kill()
    loader.join()
    killed.set()
    assert (store.head, blobs_of(url, "true")) == (0, set())
    load_closes(store, {D1: 10})
    assert (store.audit.verify().ok, closes(store.as_of())) == (True, [10])


@on_sqlite
def test_an_object_that_is_there_is_used_if_it_is_right_and_never_overwritten(store, url, s3, tmp_path):
    load_closes(store, {D1: 10})
    right = s3.read(name := block_of(url, 1))
    s3.write(name, b"other bytes")
    with pit.connect(tmp_path / "other.db", create=True, blobs=s3.address) as other:
        with pytest.raises(pit.StoreError, match=f"{name} is there already with other bytes"):
            load_closes(other, {D1: 10})
        assert (other.head, s3.read(name)) == (0, b"other bytes")
        s3.write(name, right)
        assert load_closes(other, {D1: 10}).commit == 1


@on_sqlite
@pytest.mark.parametrize("fault", ["is missing", "does not match its hash"])
def test_a_lost_or_changed_object_is_an_error_and_its_commit_is_named(store, url, s3, tmp_path, fault):
    load_closes(store, {D1: 10})
    load_closes(store, {D1: 20}, "B")
    name = block_of(url, 2)
    s3.write(name, None if fault == "is missing" else s3.read(block_of(url, 1)))
    assert closes(store.as_of()) == [10]
    with pytest.raises(pit.StoreError, match=f"{s3.address}/{name} {fault}"):
        closes(store.as_of(), "B")
    found = store.audit.verify()
    assert found.commit_at_fault == 2
    assert [fault in problem for problem in found.problems] == [True]
    with pytest.raises(pit.StoreError, match="commit 2 does not match its hash"):
        pit.copy(url, tmp_path / "copy.db")


@on_sqlite
def test_a_file_that_comes_again_does_not_rest_on_its_lost_object(store, url, s3):
    load_closes(store, {D1: 10})
    (file,) = blobs_of(url, '"commit" = 1') - {block_of(url, 1)}
    s3.write(file, None)
    load_closes(store, {D1: 10}, "B")
    assert store.audit.verify().problems == []


@on_sqlite
def test_a_bucket_that_refuses_is_not_taken_for_damage(store, s3):
    load_closes(store, {D1: 10})
    s3.meddle = lambda request: refusal(403, "InvalidAccessKeyId")
    with pytest.raises(pit.StoreError, match="cannot be used: InvalidAccessKeyId"):
        store.audit.verify()


@on_sqlite
def test_transfers_are_retried(store, s3):
    cut_short = Response(iter([b"cut"]), headers={"Content-Length": "100", "Connection": "close"})
    faults = {"PUT": [refusal(503, "SlowDown")], "GET": [cut_short]}
    s3.meddle = lambda request: faults[request.method].pop() if faults[request.method] else None
    load_closes(store, {D1: 10})
    assert closes(store.as_of()) == [10]
    assert faults == {"PUT": [], "GET": []}


@on_sqlite
def test_transfers_overlap_and_a_check_fetches_each_object_once(store, url, s3):
    pair = threading.Barrier(2, timeout=20)
    s3.meddle = lambda request: (pair.wait(), None)[1]  # each request waits for another
    with store.batch():
        load_closes(store, {D1: 10})
        load_closes(store, {D1: 20}, "B")
    assert store.audit.verify().ok
    assert not pair.broken
    assert sorted(s3.asked("GET")) == sorted(blobs_of(url))


@on_sqlite
def test_a_forked_child_reads_and_loads_after_its_parent_has(store):
    load_closes(store, {D1: 10})
    child = FORK.Process(target=lambda: load_closes(store, {D2: closes(store.as_of())[0] + 1}), daemon=True)
    child.start()
    child.join(30)
    assert (child.exitcode, closes(store.as_of())) == (0, [10, 11])


@on_sqlite
def test_credentials_are_not_kept_pickled_or_shown(store, url, monkeypatch):
    load_closes(store, {D1: 10})
    for content in (Path(url).read_bytes(), pickle.dumps(store.as_of()), repr(store).encode()):
        assert b"dummy" not in content
        assert os.environ["AWS_ENDPOINT_URL"].encode() not in content
    monkeypatch.setenv("AWS_SESSION_TOKEN", f"{SECRET}\nx")  # the HTTP library's complaint quotes it
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    with pit.connect(url) as again, pytest.raises(pit.StoreError, match="cannot be used") as raised:
        closes(again.as_of())
    assert SECRET not in str(raised.value)
    assert raised.value.__suppress_context__


@on_sqlite
def test_without_the_extra_the_error_gives_the_command(store, url, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pit.connect(url) as again, pytest.raises(pit.MissingExtraError, match=r"extra 's3'.*pip install"):
        load_closes(again, {D1: 10})
