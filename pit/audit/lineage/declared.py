"""The declarations that bear on an answer."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pit.audit.lineage.footing import Footing
from pit.reference import declarations
from pit.reference.covering import all_covered
from pit.reference.datasets import EVERY
from pit.reference.deliveries import Delivery
from pit.results import frame_of


def bearing_on(footing: Footing, used: list[Delivery]) -> Iterator[tuple[Any, str]]:
    """The standing revision of each, and its subject in words."""
    knowledge = footing.knowledge
    files = [*used, *(each.file for each in used if each.file is not None), *_void(footing, used)]
    wanted = footing.defined | {("delivery", str(each.id)) for each in files}
    wanted |= {("source", each.row.source) for each in files} | {("source", feed.source) for feed in footing.datasets}
    rows = knowledge.snapshot.shared_rows(declarations.KIND.table)
    for row in (rows[number - 1] for number in sorted(knowledge.declarations.ids.values())):
        if row.value is not None and (row.about, row.subject) in wanted:
            yield row, row.subject
        elif row.value is not None and row.about == "dataset" and (words := _dataset(footing, row.subject)):
            yield row, words


def declarations_frame(declared: list[tuple[Any, str]], ref: str) -> pd.DataFrame:
    forms = dict.fromkeys(("about", "subject", "name", "value"), "text") | {"commit": "int"}
    rows = (
        (row.about, words, row.name, declarations.shown(row.name, row.value), row.commit) for row, words in declared
    )
    return frame_of(forms, rows, ref)


def _void(footing: Footing, used: list[Delivery]) -> Iterator[Delivery]:
    """Those that would have had a say: they are of a feed that was read, and name one of the subjects."""
    knowledge = footing.knowledge
    kinds = {(each.row.kind, each.row.feed) for each in used} | {(feed.kind, feed.feed) for feed in footing.datasets}
    kinds |= {("actions", "")} if footing.datasets else set()
    for name in knowledge.deliveries.feeds:
        if (name.kind, name.feed) in kinds and (void := knowledge.deliveries.of_feed(name).having("void")):
            owners, _, _, which = all_covered(void, knowledge.identity)
            for at in set(which[np.isin(owners, footing.owners) | (name.kind == "members")].tolist()):
                if knowledge.backfill or void[at].known_range[0] <= footing.viewpoint.cutoff:
                    yield from filter(None, (void[at], void[at].file))


def _dataset(footing: Footing, subject: str) -> str | None:
    source, interval, name, day = json.loads(subject)
    instrument = footing.knowledge.identity.meant(name, day)
    for feed, instruments in footing.datasets.items():
        if feed.source == source and interval in (None, feed.feed) and (name == EVERY or instrument in instruments):
            symbol = None if name == EVERY else footing.texts_of(np.array([instrument]))[0]
            return " ".join(filter(None, (source, interval, symbol)))
    return None
