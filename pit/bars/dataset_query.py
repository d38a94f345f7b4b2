"""Asking what has been declared of each dataset, and what has not."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pit import results
from pit.arrays import Array, Columns, distinct, join, take
from pit.bars.context import Context
from pit.bars.selection import named_feeds
from pit.reference import labels
from pit.reference.datasets import CHECKS
from pit.reference.feeds import Feed
from pit.reference.knowledge import Knowledge
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.times import DAY


def terms_of(knowledge: Knowledge, feed: Feed, instruments: Array) -> tuple[Columns, dict[str, Array]]:
    """Each term as a `labels` code, wherever it was said; and for each term that matters here, who lacks it."""
    context = Context(knowledge, feed)
    codes = {name: np.zeros(len(instruments), np.int64) for name in CHECKS}
    codes = codes if context.declared is None else take(context.declared.codes, instruments)
    codes |= {"calendar": context.calendars[instruments], "currency": context.currencies[instruments]}
    for name in ("basis", "zone"):
        codes[name] = np.where(codes[name], codes[name], feed[name][instruments])
    lacking = {name: codes[name] == 0 for name in ("calendar", "currency", "unit", "quote")}
    lacking["basis"] = feed["without_basis"][instruments] != 0
    if context.length < DAY:
        lacking["stamp"] = codes["stamp"] == 0
    classes = knowledge.detail("asset_class", [])[instruments]
    futures = [code for code in distinct(classes).tolist() if str(labels.text(code)).lower().startswith("future")]
    lacking["roll"] = np.isin(classes, futures) & (codes["roll"] == 0)
    return codes, {name: lacking[name] for name in CHECKS if name in lacking}


@dataclass(frozen=True, repr=False)
class DatasetsQuery(results.Query):
    """Declarations follow the pin. A dataset is listed if it had begun by the view's time."""

    _viewpoint: Viewpoint
    _chosen: Chosen | None
    _source: str | None

    def to_arrow(self) -> pa.Table:
        viewpoint, knowledge = self._viewpoint, self._viewpoint.knowledge
        chosen = self._chosen or viewpoint.by_label(knowledge.lookup.existing(viewpoint.cutoff))
        names = ("source", "interval", *CHECKS)
        parts = [
            {"at": np.empty(0, np.int64), "undeclared": np.empty(0, object)}
            | dict.fromkeys(names, np.empty(0, np.int64))
        ]
        for feed in named_feeds(knowledge.feeds("bars"), self._source, None):
            begun = (feed["first_known"] <= viewpoint.horizon) & (feed["first_time"] <= viewpoint.cutoff)
            at = np.flatnonzero(begun[chosen.instruments])
            codes, lacking = terms_of(knowledge, feed, chosen.instruments[at])
            undeclared = [", ".join(name for name in lacking if lacking[name][row]) or None for row in range(len(at))]
            codes |= {
                "source": np.full(len(at), labels.code(feed.name.source)),
                "interval": np.full(len(at), labels.code(feed.name.feed)),
            }
            parts.append(codes | {"at": at, "undeclared": np.array(undeclared, object)})
        rows = join(parts)
        rows = take(rows, np.argsort(rows["at"], kind="stable"))
        columns = {
            "symbol": results.texts(chosen.labels).take(rows["at"]),
            "id": results.counts(chosen.instruments[rows["at"]]),
        }
        columns |= {name: results.texts(list(map(labels.text, rows[name].tolist()))) for name in names}
        columns |= {"unit": columns["unit"].cast(pa.float64()), "undeclared": results.texts(rows["undeclared"])}
        return results.to_table(columns, viewpoint.ref)

    def __repr__(self) -> str:
        return f"<pit datasets as of {self._viewpoint.ref}>"
