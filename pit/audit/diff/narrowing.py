"""Where two answers about many instruments may differ, so that only those rows need explaining.

This compares the answers themselves. No reasoning about what a commit can change could then hide a difference.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pit.arrays import Array, mix
from pit.audit.diff.sides import Side
from pit.reference import labels
from pit.reference.action_query import ActionsQuery
from pit.times import DAWN, FOREVER


def first_bars_to_differ(old: Side, new: Side, instruments: Array) -> Array:
    """For each of the sorted instruments, a label before which its bars are the same; FOREVER if all are."""
    first = np.full(len(instruments), DAWN)
    before, after = _by_series(old), _by_series(new)
    for instrument, label in before.keys() & after.keys():
        shorter, longer = sorted((before[instrument, label], after[instrument, label]), key=len)
        if shorter.equals(longer[: len(shorter)]):
            more = longer["time"][len(shorter) :]
            first[instruments.searchsorted(instrument)] = more[0].value if len(more) else FOREVER
    return first


def _by_series(side: Side) -> dict[tuple[int, str], pa.Table]:
    """By instrument and label."""
    if side.table is None or side.chosen is None:
        return {}
    ids = dict(zip(side.chosen.labels.tolist(), side.chosen.instruments.tolist(), strict=True))
    runs = pc.run_end_encode(side.table["symbol"].combine_chunks())
    ends, values = runs.run_ends.to_pylist(), side.table.drop_columns("symbol")
    spans = zip(runs.values.to_pylist(), [0, *ends], ends, strict=False)
    return {(ids[label], label): values[start:end] for label, start, end in spans}


def hashes_of_actions(query: ActionsQuery, size: int) -> Array:
    """By instrument, of all that its answer is made from. The answer itself costs a row of the ledger for each."""
    rows, hashes = query._rows(refuse_doubts=False), np.zeros(size, np.int64)
    np.add.at(hashes, rows["instrument"], mix(rows["revision"], rows["value"], rows["doubt"]))
    instruments = query._chosen.instruments
    hashes[instruments] += query._book().chosen[instruments]  # it says if there are several sources, and so no answer
    # A merger can give these actions to another ticker, and leave them with their instrument.
    hashes[instruments] += np.array(list(map(labels.code, query._chosen.labels.tolist())), np.int64)
    return hashes
