"""Bundles of evidence."""

import io
import json
import random
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from blake3 import blake3
from builders import D1, D2, D3, csv, load_actions, load_closes, load_members

import pit
from pit.cli import main

HOSTILE = "<script>alert(1)</script>"


@pytest.fixture
def bundle(store, tmp_path):
    """Of a universe's bars, after a correction, a repeat, a void, a dividend and a cleaning. Returns its files."""
    load_members(store, ["A"], D1)
    load_closes(store, {D1: 10, D2: 110})
    load_closes(store, {D2: 11, D3: 12})
    load_closes(store, {D2: 11, D3: 12, "2024-06-06": 13})
    store.void(3, reason=HOSTILE)
    load_actions(store, f"{D3},dividend,1")
    store.clean.rescale("A", D1, factor=1.1, reason=HOSTILE)
    load_closes(store, {D1: 77}, "UNRELATED")
    view = store.as_of()
    store.audit.evidence(view.bars(view.universe("u")), tmp_path / "e.zip")
    return read(tmp_path / "e.zip")


def read(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def table(content):
    return pq.read_table(pa.BufferReader(content))


def checked(files, path, digest=None, relisted=True):
    """With the manifest made to match, as a forger would."""
    if relisted:
        hashes = {name: blake3(content).hexdigest() for name, content in files.items() if name != "manifest.json"}
        files = files | {"manifest.json": json.dumps(json.loads(files["manifest.json"]) | {"files": hashes})}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return pit.verify_evidence(path, digest)


def test_it_holds_the_answer_and_what_it_rests_on_and_needs_no_store(store, bundle, tmp_path, capsys):
    digest, view = store.audit.digest(), store.as_of(json.loads(bundle["manifest.json"])["ref"])
    pd.testing.assert_frame_equal(table(bundle["result.parquet"]).to_pandas(), view.bars("A").to_pandas())
    kept = {
        int(name[11:].partition("-")[0]): content for name, content in bundle.items() if name.startswith("deliveries/")
    }
    assert kept == {number: store.audit.delivery(number).content for number in (1, 2, 4, 5)}
    assert table(bundle["revisions/bars.parquet"])["close"].to_pylist() == [10, 11, 12, 13]
    assert table(bundle["revisions/operations.parquet"])["factor"].to_pylist() == [1.1]
    assert table(bundle["revisions/declarations.parquet"])["value"].to_pylist() == [HOSTILE]
    unpacked = [pa.input_stream(pa.py_buffer(bundle[name]), "zstd").read() for name in bundle if name.endswith(".zst")]
    assert b"UNRELATED" not in b"".join([*bundle.values(), *unpacked])
    report = bundle["report.html"].decode()
    assert digest in report
    assert "&lt;script&gt;alert" in report
    assert "<script" not in report
    assert main(["verify", "--evidence", str(tmp_path / "e.zip"), "--digest", digest]) == 0  # and no PIT_URL
    assert digest in capsys.readouterr().out


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_any_file_changed_removed_or_added_is_found(store, bundle, tmp_path):
    path, digest, chance = tmp_path / "forged.zip", store.audit.digest(), random.Random(1)
    assert checked(bundle, path, digest).ok
    assert not checked(bundle | {"extra.txt": b"x"}, path, relisted=False).ok
    for name in ("./deliveries/2-bytes", "ledger/delivery.csv", f"blobs/{blake3(b'x').hexdigest()}.zst"):
        assert "has no place" in checked(bundle | {name: b"x"}, path).problems[0]
    for old, new in ((b'{"id":0,', b'{"id":0,"approved":true,'), (b'"recorded_at":', b'"recorded_at":99999')):
        assert not checked(bundle | {"ledger/commit.jsonl": bundle["ledger/commit.jsonl"].replace(old, new)}, path).ok
    for name, content in bundle.items():
        others = {each: bundle[each] for each in bundle if each != name}
        assert not checked(others, path, relisted=False).ok, name
        if name == "manifest.json":
            continue
        assert not checked(bundle | {name: content + b" "}, path, relisted=False).ok, name
        if name.startswith(("deliveries/", "ledger/", "blobs/")):
            assert not checked(others, path, digest).ok, name
            for at in chance.choices(range(len(content)), k=6):
                flipped = content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]
                assert not checked(bundle | {name: flipped}, path, digest).ok, (name, at)


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("kind", "column"), [("bars", "close"), ("actions", "value"), ("operations", "factor")])
def test_a_listed_revision_must_be_the_ledgers(bundle, tmp_path, kind, column):
    rows, sink = table(bundle[name := f"revisions/{kind}.parquet"]), io.BytesIO()
    pq.write_table(rows.set_column(rows.column_names.index(column), column, pa.repeat(5.0, len(rows))), sink)
    assert checked(bundle | {name: sink.getvalue()}, tmp_path / "f.zip").problems == [
        f"{name} is not what the ledger holds."
    ]


def test_a_digest_must_be_of_its_chain(store, bundle, tmp_path, new_url):
    view, path, earlier = store.as_of(), tmp_path / "e.zip", store.audit.digest(3)
    store.tag("later")
    later = store.audit.digest()
    with pit.connect(new_url(), create=True) as other:
        for number in range(view.commit):
            other.tag(f"t{number}")
        assert "differs from the digest" in pit.verify_evidence(path, other.audit.digest()).problems[0]
        with pytest.raises(pit.NotFoundError):
            other.audit.evidence(view.bars("A"), path)
    assert [pit.verify_evidence(path, each).ok for each in (earlier, later)] == [False, False]
    assert store.audit.evidence(view.bars("A"), path, digest=later).digest == later
    assert pit.verify_evidence(path, later).ok
    with pytest.raises(pit.InputError, match="cannot vouch"):
        store.audit.evidence(view.bars("A"), path, digest=earlier)
    assert pit.verify_evidence(path, later).ok  # the refusal left the file alone


def test_a_bar_brings_every_revision_and_a_safe_name_for_each_file(store, tmp_path):
    for number, close in enumerate((20, 20, 21)):
        (file := tmp_path / f"a b;{number}.csv").write_bytes(csv("time,close", f"{D1},{close}"))
        store.load.bars(file, source="v", symbol="A", basis="raw", known_at=(D1, D2, D3)[number])
    made = store.audit.evidence(store.audit.trace("A", D1), tmp_path / "bar.zip")
    files, found = read(made.path), pit.verify_evidence(made.path, made.digest)
    assert (found.ok, found.hash, made.deliveries) == (True, made.hash, 3)
    assert table(files["revisions/bars.parquet"])["close"].to_pylist() == [20, 20, 21]
    assert "deliveries/1-a_b_0.csv" in files


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_a_large_delivery_stays_compressed_and_is_checked_all_the_same(store, tmp_path, monkeypatch):
    monkeypatch.setattr("pit.audit.evidence.bundle.LARGE_DELIVERY", 20)
    with monkeypatch.context() as short:
        short.setattr("pit.ledger.blobs.PART_SIZE", 16)
        load_closes(store, {D1: 10, D2: 11})
    made = store.audit.evidence(store.as_of().bars("A"), tmp_path / "e.zip")
    files, name, content = read(made.path), "deliveries/1-bytes.zst", store.audit.delivery(1).content
    assert pa.input_stream(pa.py_buffer(files[name]), "zstd").read() == content
    assert checked(files, made.path, made.digest).ok
    for other in (content.replace(b"11", b"12"), content + bytes(1 << 20), content[:-1]):
        forged = files | {name: pa.compress(other, "zstd", asbytes=True)}
        assert checked(forged, made.path, made.digest).problems == [f"{name} is not what the ledger recorded."]
    del files["result.parquet"]
    assert checked(files, made.path, made.digest).problems == ["result.parquet is missing."]


def test_a_shift_of_hours_is_listed(store, tmp_path):
    store.load.bars(csv("time,close", f"{D1}T10:00Z,1"), source="v", symbol="A", interval="1h", basis="raw")
    store.clean.shift("A", f"{D1}T10:00Z", by="-1h", reason="a wrong clock")
    made = store.audit.evidence(store.as_of().bars("A"), tmp_path / "e.zip")
    assert pit.verify_evidence(made.path, made.digest).ok
    assert table(read(made.path)["revisions/operations.parquet"])["shift"].to_pylist() == [-3_600_000_000]


@pytest.mark.filterwarnings("ignore::pit.PitWarning")
def test_every_kind_of_answer_has_evidence(filled, tmp_path):
    view, replay = filled.as_of(), filled.replay(D1, D3)
    asked = [view.universe("u"), view.instruments(), view.rates(), view.terms(), view.contracts(), view.observations()]
    asked += [view.forecasts(), view.calendar("XNYS"), view.bars(view.continuous("ES", roll="given")), replay.bars("A")]
    for query in asked:
        made = filled.audit.evidence(query, tmp_path / "e.zip")
        assert made.deliveries, query
        assert pit.verify_evidence(made.path, made.digest).problems == [], query


@pytest.mark.parametrize("content", [b"", b"not a zip", b"PK\x05\x06" + bytes(18)])
def test_what_is_no_bundle_is_said_to_be_none(tmp_path, content):
    (tmp_path / "e.zip").write_bytes(content)
    assert "not a bundle" in pit.verify_evidence(tmp_path / "e.zip").problems[0]
    with pytest.raises(pit.InputError, match="Cannot read"):
        pit.verify_evidence(tmp_path / "absent.zip")
