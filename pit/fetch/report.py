"""What a fetch did."""

from collections import Counter
from dataclasses import asdict, dataclass, fields
from typing import Literal

import pyarrow as pa

from pit import results
from pit.errors import some
from pit.loaders.vendors.replies import FetchError

Status = Literal["stored", "unchanged", "empty", "refused", "not asked"]


@dataclass(frozen=True)
class Outcome:
    """Of one series, list or market. One that was refused part way keeps, and counts, what came before."""

    source: str
    kind: str
    name: str
    interval: str | None
    status: Status
    replies: int = 0
    new: int = 0
    revised: int = 0
    actions: int = 0
    joined: int = 0
    left: int = 0
    reason: str | None = None

    @property
    def failed(self) -> bool:
        return self.status in ("refused", "not asked")


@dataclass(frozen=True)
class Report(results.Result):
    outcomes: tuple[Outcome, ...]

    @property
    def failed(self) -> list[Outcome]:
        return [each for each in self.outcomes if each.failed]

    @property
    def ok(self) -> bool:
        return not self.failed

    @property
    def summary(self) -> str:
        statuses = ", ".join(f"{n:,} {status}" for status, n in Counter(o.status for o in self.outcomes).items())
        sums = {name: sum(getattr(o, name) for o in self.outcomes) for name in ("new", "revised", "joined", "left")}
        rows = ", ".join(f"{count:,} {name}" for name, count in sums.items() if count or name in ("new", "revised"))
        return f"{statuses}. Rows: {rows}." if self.outcomes else "There was nothing to fetch."

    def failures(self) -> list[str]:
        """A sentence for each reason, with all who share it."""
        alike: dict[tuple[str, str, str, str | None], list[str]] = {}
        for each in self.failed:
            alike.setdefault((each.source, each.kind, each.status, each.reason), []).append(each.name)
        return [
            f"{source} {kind} of {some(names)} {status}: {why}" for (source, kind, status, why), names in alike.items()
        ]

    def check(self) -> None:
        """Raise FetchError if anything was refused, or not asked."""
        if not self.ok:
            raise FetchError(self.complaint)

    @property
    def complaint(self) -> str:
        first = " ".join(self.failures()[:3])
        return f"{len(self.failed):,} of {len(self.outcomes):,} failed, and the next fetch asks again. {first}"

    def to_arrow(self) -> pa.Table:
        schema = pa.schema([(each.name, pa.int64() if each.type is int else pa.string()) for each in fields(Outcome)])
        return pa.Table.from_pylist(list(map(asdict, self.outcomes)), schema)

    def __repr__(self) -> str:
        return f"<pit fetch: {self.summary}>"
