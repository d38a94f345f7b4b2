"""How a series lies in the index.

An *edition* serves a range of cut-offs. Its *spine* has a row for each bar, a column at a time, with room to grow.
Its *patches* are whole rows that replace the spine's from some cut-off on. A directory *record* locates both.
"""

from collections.abc import Sequence
from typing import Any

# Columns of a spine, and of a patch. The feed's fields follow, then DETAILS if the record has any flag.
TIME = 0
SHOWN = 1  # the cut-off from which it is served; never falls along a spine
TIME_SUM = 2  # in a spine: a running sum of the times' hashes, to compare two ranges of times at a glance
POSITION = 2  # in a patch: the row that it replaces
KNOWN = 3  # NO_TIME in a patch that hides its row
FIRST_FIELD = 4
DETAILS = ("scale", "split_scale", "doubt", "level")

# Columns of a record.
(
    KEY,  # a hash of all that the series was built from; 0 in all but its last edition
    LINEAGE,  # the same without its deliveries
    DELIVERIES,  # and of its deliveries alone
    THROUGH,  # the feed's last delivery at the time
    LAST_KNOWN,
    LAST_TIME,  # of any bar asserted or withdrawn
    SINCE,
    PREVIOUS,  # the record of the edition before
    FLAGS,
    DUPLICATED,  # whether any delivery has one of its bars twice
    FIRST_TIME,
    OFFSET,
    COUNT,
    CAPACITY,
    PATCH_OFFSET,
    PATCH_COUNT,
    PATCH_CAPACITY,
    WIDTH,  # how many columns
    SUM,  # the checksum of its rows and patches
    END,  # of the cells in use when it was written
    CHECK,
) = range(21)
RECORD_SIZE = CHECK + 1

SCALED, DOUBTFUL, SEAMED = 1, 2, 4


def column_names(field_columns: Sequence[str], detailed: bool) -> list[str]:
    """The revisions' columns that are stored from FIRST_FIELD on."""
    return [*field_columns, *(DETAILS if detailed else ())]


def most_patches(bars: Any) -> Any:
    """Beyond this many, a new edition is cheaper to read."""
    return 64 + bars // 8
