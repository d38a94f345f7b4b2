"""Permanent numbers for symbols, their holders and other subjects. An instrument's id is one of these."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, repeat
from typing import Any

import numpy as np

from pit.arrays import Array
from pit.ledger import schema
from pit.ledger.commits import Writer
from pit.ledger.mirror import Snapshot
from pit.results import Labels, as_labels

SYMBOL = "symbol"
HOLDER = "holder"  # an instrument as one source knows it
UNCLAIMED = "unclaimed"  # whatever has a symbol when no dated holder does
SERIES, ROOT, BROKER_SYMBOL, CALENDAR = "series", "root", "broker symbol", "calendar"  # these are no instruments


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
    size = snapshot.count(schema.name)

    def build(earlier: Names | None) -> Names:
        if earlier is None or len(earlier.texts) > size + 1:
            earlier = Names(
                {kind: {} for kind in (SYMBOL, HOLDER, UNCLAIMED, SERIES, ROOT, BROKER_SYMBOL, CALENDAR)},
                np.array([""], object),
            )
        rows = snapshot.rows(schema.name, len(earlier.texts) - 1)
        ids = {kind: dict(texts) for kind, texts in earlier.ids.items()}
        for row in rows:
            ids[row.kind][row.text] = row.id
        return Names(ids, np.concatenate([earlier.texts, np.array([row.text for row in rows], object)]))

    return snapshot.mirror.derived("names", size, build)


def register(writer: Writer, kind: str, texts: Sequence[str], days: Sequence[Any] = ()) -> Array:
    """The id of each text, which is created if it is new. Symbols come with the two days to look each up on."""
    ids = read_names(writer.snapshot()).ids[kind]
    found = np.array(list(map(ids.get, texts, repeat(0))), np.int64)
    unseen = {texts[at]: at for at in np.flatnonzero(found == 0).tolist()}
    new = list(unseen.values())
    first_id = writer.next_id(schema.name)
    dated = [np.asarray(each)[new].tolist() for each in days] or [[None] * len(new)] * 2
    writer.add_columns(schema.name, range(first_id, first_id + len(new)), [[kind] * len(new), list(unseen), *dated])
    created = dict(zip(unseen, count(first_id)))
    found[found == 0] = [created[texts[at]] for at in np.flatnonzero(found == 0).tolist()]
    return found


def holder_text(source: str, holder: str) -> str:
    return f"{len(source)}:{source}:{holder}"
