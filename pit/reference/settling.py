"""Each delivery's terms, with every declaration applied, a column at a time."""

from typing import Any, NamedTuple

import numpy as np

from pit.arrays import NO_INTS, Array, Columns, Growing, distinct, find, firsts, mix, take
from pit.ledger.hashing import short_hash
from pit.ledger.rows import LOCK
from pit.ledger.summaries import Shape, Summaries
from pit.reference import labels
from pit.reference.declarations import Declarations
from pit.reference.resolve import NEVER_ASSUMED
from pit.times import NO_TIME

_TERMS = ("basis", "calendar", "currency", "backfill", "lag", "symbols_on")
_TIMES = ("known_at", "basis_date")  # a source's hold only for earlier deliveries, or tomorrow's would be backdated
_OF_THE_FILE = ("void", "known_at", "backfill")  # these hold for all that came in one file
_FLAGS = ("lagged", "own_basis", "by_row_date", "live", "void", "complete", "has_assertions", "of_actions")
_CODES = ("lag", "source", "basis", "calendar", "currency", "clock_zone")
_OWN = ("id", *_TIMES, "first_known", "last_known", "fingerprint")
_AT_ONCE = 1 << 14  # so that the columns stay in the processor's cache


class FeedName(NamedTuple):
    kind: str
    source: str
    feed: str  # the interval of bars, or the universe of members


class Settled:
    """Shared by all pins with the same declarations of deliveries and sources. Texts are `labels` codes."""

    def __init__(self, summaries: Summaries, declarations: Declarations) -> None:
        self.summaries, self._declarations = summaries, declarations
        declared = [int(subject) for about, subject in declarations.said if about == "delivery"]
        self._declared = np.array(sorted(declared), np.int64)
        flags = {name: np.zeros(1, bool) for name in (*_FLAGS, "dated")}
        self.terms = Growing(flags | {name: np.zeros(1, np.int64) for name in (*_CODES, *_OWN)})
        self._feeds: dict[FeedName, Growing] = {}
        self._alike: dict[tuple[int, int], dict[str, int]] = {}
        self.made: dict[int, Any] = {}  # the `Delivery` objects that were asked for

    def feeds(self, count: int) -> dict[FeedName, Array]:
        """The ids of each, among the first deliveries."""
        with LOCK:
            every = [(name, each["id"]) for name, each in self._feeds.items()]
        return {
            name: ids if ids[-1] <= count else ids[: ids.searchsorted(count, "right")]
            for name, ids in every
            if ids[0] <= count
        }

    def reach(self, count: int) -> None:
        loaded = self.summaries.columns(count)
        while (start := self.terms.size) <= count:
            ids = np.arange(start, min(start + _AT_ONCE, count + 1))
            terms, feeds = self._settled(ids, loaded), self._by_feed(ids, loaded["shape"][ids])
            with LOCK:
                if self.terms.size == start:  # or another thread was quicker
                    for name, own in feeds.items():
                        feed = self._feeds.setdefault(name, Growing({"id": NO_INTS}))
                        feed.put(feed.size, {"id": own})
                    self.terms.put(start, terms)

    def said_of(self, number: int, file: int) -> dict[str, Any]:
        """What was declared of this very delivery, or of the file that it is part of."""
        of_file = {
            name: value for name, value in self._declarations.of("delivery", file).items() if name in _OF_THE_FILE
        }
        return of_file | self._declarations.of("delivery", number)

    def _by_feed(self, ids: Array, shapes: Array) -> dict[FeedName, Array]:
        """In the order of their first deliveries."""
        present, names = distinct(shapes), dict[FeedName, int]()
        numbers = [
            names.setdefault(FeedName(*self.summaries.shapes[each][:3]), len(names)) for each in present.tolist()
        ]
        if len(names) == 1:
            return dict.fromkeys(names, ids)
        feeds = np.array(numbers)[present.searchsorted(shapes)]
        order = np.argsort(feeds, kind="stable")
        parts = np.split(ids[order], np.flatnonzero(firsts(feeds[order]))[1:])
        return dict(sorted(zip(names, parts, strict=True), key=lambda pair: int(pair[1][0])))

    def _settled(self, ids: Array, every: Columns) -> Columns:
        loaded = take(every, slice(ids[0], ids[-1] + 1))
        files = np.where(loaded["part_of"], loaded["part_of"], ids)
        # Deliveries with the same key differ only in their times. A key is two shapes, the delivery's and its file's;
        # but one that something was declared of is alone, under its id negated.
        keys = loaded["shape"] << 31 | every["shape"][files]
        if len(self._declared):
            keys = np.where((find(self._declared, ids) >= 0) | (find(self._declared, files) >= 0), -ids, keys)
        present = distinct(keys)
        alike = [self._shared_terms(key, every) for key in present.tolist()]
        table = np.array([list(each.values()) for each in alike], np.int64).T
        terms = dict(zip(alike[0], table[:, present.searchsorted(keys)], strict=True))
        for name in _TIMES:
            of_source = np.where(loaded["commit"] <= terms[f"{name} until"], terms[f"{name} of source"], NO_TIME)
            terms[name] = _first_given(terms[name], loaded[name], of_source)
        terms["dated"] = (terms["known_at"] != NO_TIME) | (terms["basis_date"] != NO_TIME)
        all_known = terms["all_rows_known"] != 0
        last_of_all = np.where(all_known, loaded["last_row_known"], NO_TIME)
        known_at = _first_given(terms["known_at"], last_of_all, loaded["loaded_at"])
        first, last = (_first_given(loaded[name], known_at) for name in ("first_row_known", "last_row_known"))
        own = all_known & (terms["complete"] == 0)  # then nothing in it takes the delivery's time
        return terms | {
            "id": ids,
            "known_at": known_at,
            "first_known": np.where(own, first, np.minimum(first, known_at)),
            "last_known": np.where(own, last, np.maximum(last, known_at)),
            "fingerprint": mix(loaded["stamp"] + terms["hash"] + terms["dated"], known_at, terms["basis_date"]),
        }

    def _shared_terms(self, key: int, every: Columns) -> dict[str, int]:
        shapes = self.summaries.shapes
        if key < 0:
            file = int(every["part_of"][-key])
            own, of_file = every["shape"][[-key, file or -key]].tolist()
            return self._terms(shapes[own], shapes[of_file].source, self.said_of(-key, file))
        if (pair := divmod(key, 1 << 31)) not in self._alike:
            self._alike[pair] = self._terms(shapes[pair[0]], shapes[pair[1]].source, {})
        return self._alike[pair]

    def _terms(self, shape: Shape, source: str, own: dict[str, Any]) -> dict[str, int]:
        """A declaration on the delivery beats its load's arguments, which beat its source's, which beat its layout.

        One that is part of a file has the `source` of that.
        """
        of_source, commits = self._declarations.of("source", source), self._declarations.commits
        said = {name: getattr(shape, f"layout_{name}") for name in ("basis", "currency", "calendar")} | of_source
        said |= {name: value for name in _TERMS if (value := getattr(shape, name)) is not None} | own
        terms = {
            **{name: labels.code(said[name]) for name in ("basis", "currency", "calendar")},
            **{name: labels.code(getattr(shape, name)) for name in ("source", "clock_zone")},
            **{name: getattr(shape, name) for name in ("complete", "all_rows_known", "has_assertions")},
            "lag": said.get("lag", 0) if said.get("backfill", True) else NEVER_ASSUMED,
            "lagged": "lag" in said,
            "own_basis": shape.basis is not None or "basis" in own,
            "by_row_date": said.get("symbols_on", "row" if shape.kind == "members" else "known_at") == "row",
            "void": "void" in said,
            "live": "void" not in said and shape.outcome != "refused",
            "of_actions": shape.kind == "actions",
        }
        for name in _TIMES:
            terms[name], terms[f"{name} of source"] = own.get(name, NO_TIME), of_source.get(name, NO_TIME)
            terms[f"{name} until"] = commits.get(("source", source, name), -1)
        return terms | {"hash": short_hash(*(terms[name] for name in ("basis", "own_basis", "lag", "by_row_date")))}


def _first_given(*choices: Array) -> Array:
    chosen = choices[0]
    for other in choices[1:]:
        chosen = np.where(chosen == NO_TIME, other, chosen)
    return chosen
