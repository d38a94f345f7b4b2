"""A frozen store of each format, with its digests and answers. Run this file once when a format is added."""

import json
import lzma
import os
import sys
import tempfile
import warnings
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))

from builders import D1, D2, D3, D4, D5, LATER, csv, fill_every_table, load_actions, load_closes

import pit
from pit import migrations

FOLDER = Path(__file__).with_name("frozen")
QUESTIONS = {
    "adjusted": lambda view: view.bars(["A", "C"]),
    "as traded": lambda view: view.bars(["A", "C"]).adjusted("none"),
    "raw": lambda view: view.bars(["A", "C"]).raw().adjusted("delivered"),
    "hours": lambda view: view.bars("C", interval="1h").resample("1d"),
    "continuous": lambda view: view.bars("ES.1"),
    "spliced": lambda view: view.bars("BLEND"),
    "actions": lambda view: view.actions(["A", "C"]),
    "members": lambda view: view.universe("u"),
    "calendar": lambda view: view.calendar("XNYS").between("2024-08-30", "2024-09-03"),
    **{name: getattr(pit.View, name) for name in ("instruments", "rates", "terms", "roots", "contracts")},
    **{name: getattr(pit.View, name) for name in ("observations", "rolls", "forecasts")},
}


def answer(view, name):
    """Its columns, as JSON has them; or None, if the view does not know what is asked about."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pit.PitWarning)
        try:
            return json.loads(json.dumps(QUESTIONS[name](view).to_arrow().to_pydict(), default=str))
        except pit.NotFoundError:
            return None


def _fill(store):
    fill_every_table(store)
    load_closes(store, {D1: 100, D2: 1.02, D3: 104}, "C", calendar="XNYS")
    load_actions(store, f"{D2},dividend,1", f"{D4},split,4", symbol="C", known_at=D1)
    load_closes(store, {D1: 25, D3: 26.5, D4: 27}, "C", basis="split")
    store.void(load_closes(store, {D4: 1}, "C", known_at=D5).delivery, reason="another company's")
    store.clean.rescale("C", D2, factor=100, interval="1d", reason="in hundreds")
    hours = csv("time,close", f"{D4} 15:30,27", f"{D5} 09:30,27.5", f"{D5} 15:30,28")
    store.load.bars(hours, source="v", symbol="C", interval="1h", basis="raw", zone="America/New_York", known_at=D5)
    store.define.continuous("ES.1", root="ES", roll="given")
    store.define.splice("BLEND", history="C", history_interval="1d", tail="C", tail_interval="1h")


def freeze():
    name = FOLDER / migrations.FORMATS[-1]
    os.environ["PIT_AUTHOR"] = "tests"
    with tempfile.TemporaryDirectory() as folder, pit.connect(file := Path(folder, "store.db"), create=True) as store:
        _fill(store)
        views = [store.as_of(), store.as_of(D3), store.as_of(D5), store.as_of(D4, backfill=False)]
        views.append(store.as_of(LATER, commit=store.head - 5))
        answers = {view.ref: {each: answer(view, each) for each in QUESTIONS} for view in views}
        kept = {"digests": [store.audit.digest(4), store.audit.digest()], "answers": answers}
        with lzma.open(name.with_suffix(".db.xz"), "xb") as packed:  # a released format's is never made again
            packed.write(file.read_bytes())
        name.with_suffix(".json").write_text(json.dumps(kept) + "\n")


if __name__ == "__main__":
    freeze()
