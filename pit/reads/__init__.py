"""The reads that both the command line and HTTP offer. Each is one function, which gives a table.

Its signature declares its parameters for both, and its docstring is its help, ending in a worked example. It is also
given `store` and, if it asks, a server's `limits`. Nothing slow is imported until a read runs, so that help is quick.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

    from pit.columns import Result


class Answer(NamedTuple):
    rows: "Result"
    about: Mapping[str, Any] = {}  # what is true of them all, for JSON's outer object and Arrow's metadata
    report: Any = None  # what they were taken from, for a command that shows more of it


def as_answer(result: "Result | Answer") -> Answer:
    return result if isinstance(result, Answer) else Answer(result)


def stamped(frame: "pd.DataFrame", ref: str) -> "pd.DataFrame":
    frame.attrs["ref"] = ref
    return frame
