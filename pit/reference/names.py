"""Permanent numbers for symbols and for their holders. An instrument's id is one of these."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pit.arrays import Array
from pit.ledger import schema
from pit.ledger.commits import Writer
from pit.ledger.mirror import Snapshot
from pit.results import Labels, as_labels

SYMBOL = "symbol"
HOLDER = "holder"  # an instrument as one source knows it
UNCLAIMED = "unclaimed"  # whatever has a symbol when no dated holder does


@dataclass(frozen=True)
class Names:
    ids: dict[str, dict[str, int]]  # by kind, then text
    texts: Array  # by id

    @property
    def symbols(self) -> dict[str, int]:
        return self.ids[SYMBOL]

    @cached_property
    def index(self) -> Labels:
        """Taking from this is much quicker than making a result's labels from text."""
        return as_labels(self.texts.tolist())

    @cached_property
    def ranks(self) -> Array:
        return self.texts.argsort().argsort()


def read_names(snapshot: Snapshot) -> Names:
    count = snapshot.count(schema.name)

    def build(earlier: Names | None) -> Names:
        if earlier is None or len(earlier.texts) > count + 1:
            earlier = Names({SYMBOL: {}, HOLDER: {}, UNCLAIMED: {}}, np.array([""], object))
        rows = snapshot.rows(schema.name, len(earlier.texts) - 1)
        ids = {kind: dict(texts) for kind, texts in earlier.ids.items()}
        for row in rows:
            ids[row.kind][row.text] = row.id
        return Names(ids, np.concatenate([earlier.texts, np.array([row.text for row in rows], object)]))

    return snapshot.mirror.derived("names", count, build)


def register(writer: Writer, kind: str, arrivals: Mapping[str, tuple[int, int] | None]) -> Array:
    """The id of each text, which is created if it is new. A symbol comes with its delivery's day and its row's."""
    ids = read_names(writer.snapshot()).ids[kind]
    unseen = [
        {"kind": kind, "text": text, **dict(zip(("known_day", "row_day"), arrivals[text] or (), strict=False))}
        for text in arrivals
        if text not in ids
    ]
    created = {row.text: row.id for row in writer.add(schema.name, unseen)}
    return np.array([ids.get(text) or created[text] for text in arrivals], np.int64)


def holder_text(source: str, holder: str) -> str:
    return f"{len(source)}:{source}:{holder}"
