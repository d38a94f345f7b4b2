"""What was stored in any format opens whole."""

import json
import lzma

import pytest
from builders import D5, load_closes
from freezing import FOLDER, QUESTIONS, answer

import pit
from pit import migrations, operate


@pytest.mark.parametrize("version", migrations.FORMATS)
def test_a_frozen_store_has_its_digests_and_answers(version, url, tmp_path):
    (file := tmp_path / "frozen.db").write_bytes(lzma.decompress((FOLDER / f"{version}.db.xz").read_bytes()))
    kept = json.loads((FOLDER / f"{version}.json").read_text())
    assert operate.upgrade(file).before == version
    pit.copy(file, url)
    with pit.connect(url) as store:
        load_closes(store, {D5: 1}, "C")
        for digest in kept["digests"]:
            assert store.audit.verify(digest, deep=True).problems == []
        answered = set()
        for ref, answers in kept["answers"].items():
            for name, columns in answers.items():
                found = answer(store.as_of(ref), name)
                assert (found and {each: found[each] for each in columns}) == columns, (ref, name)  # it may have more
                answered |= {name} if columns and all(columns.values()) else set()
    assert answered == QUESTIONS.keys()
