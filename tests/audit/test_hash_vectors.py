"""The manual's vectors are the format: a change that fails here would break every saved digest."""

import re
from pathlib import Path

from builders import csv, sql
from sqlalchemy import select

from pit.ledger import schema
from pit.ledger.hashing import encode_rows, hash_commit, hash_encoded, hash_values

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "verification.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| `(\w+)` \| `(\[.*\])` \| `(\w{64})` \|$", PAGE, re.MULTILINE)
HASHES = {name: bytes.fromhex(written) for name, _, written in ROWS}
VALUES = {name: eval(values, HASHES | {"nan": float("nan")}) for name, values, _ in ROWS}


def test_every_vector_has_its_hash():
    assert len(HASHES) == 13
    assert {name: hash_values(*values) for name, values in VALUES.items()} == HASHES


def test_a_store_holds_the_vectors_of_a_revision(store, url):
    store.load.rates(csv("date,value", "2024-06-03,5.33"), series="DFF", source="fred", known_at="2024-06-04T13:00Z")
    with sql(url) as connection:
        row = connection.execute(select(schema.metadata.tables["rate"])).one()
    assert (row.content_hash, row.hash) == (HASHES["content"], HASHES["revision"])
    assert hash_encoded([encode_rows([row])]) == HASHES["table"]


def test_a_commit_takes_its_tables_in_order_of_name():
    header = dict(zip(("id", "recorded_at", "author", "note", "key", "previous_hash"), VALUES["commit"], strict=False))
    assert hash_commit(header, {"rate": HASHES["table"], "name": HASHES["null"]}) == HASHES["commit"]


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)), {})
