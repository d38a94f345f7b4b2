"""The curator's calls. Each is a delivery, so it is traced like any other, and voiding it undoes it."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, Unpack

import pandas as pd

from pit import curation, times
from pit.errors import InputError
from pit.identity import batches, linking
from pit.ledger.commits import Ledger
from pit.load.options import Options
from pit.load.receipt import Receipt
from pit.reference import pins
from pit.reference.declarations import text
from pit.reference.listings import APPROVED
from pit.reference.pins import Pin
from pit.reference.records_query import listed
from pit.times import When


class IdentityDesk:
    """Renamings, mergers and separations follow the pin: new views have them for all time, and old ones never."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def rename(self, symbol: str, to: str, *, on: When, reason: str | None = None) -> Receipt:
        """The instrument that was `symbol` is `to` from a day on, with whatever was filed under either."""
        return linking.record(
            self._ledger, "rename", text(symbol, "symbol"), text(to, "to"), times.day(on, "on"), reason
        )

    def merge(
        self, symbol: str | int, into: str | int, *, on: When | None = None, reason: str | None = None
    ) -> Receipt:
        """Two instruments are one, which goes by the second's ticker. With `on`, only `symbol`'s rows from that day."""
        return linking.record(self._ledger, "merge", symbol, into, None if on is None else times.day(on, "on"), reason)

    def separate(self, symbol: str, *, on: When, reason: str | None = None) -> Receipt:
        """From a day on, the ticker is a new instrument's. Its rows go to one or the other by their own dates."""
        return linking.record(self._ledger, "separate", text(symbol, "symbol"), None, times.day(on, "on"), reason)

    def undo(self, delivery: int, *, reason: str = "undone") -> int:
        """A renaming, merger, separation or approval, by its receipt's delivery. Returns the commit."""
        with self._ledger.write() as writer:
            row = pins.writers_view(writer).knowledge.deliveries[delivery].row
            if row.kind != "identity" and row.source != APPROVED:
                raise InputError(f"Delivery {delivery} is of {row.kind}. `pit identity log` lists what can be undone.")
            return curation.void(self._ledger, delivery, text(reason, "reason"))

    def log(self, *, commit: Pin | None = None) -> pd.DataFrame:
        """Every renaming, merger and separation, and whether it was undone."""
        return linking.log(pins.at_commit(self._ledger, commit))

    def match(
        self, data: Any, *, source: str, symbols: str | Iterable[str] | None = None, **options: Unpack[Options]
    ) -> int:
        """Look for the store's symbols, or some, in fund holdings or a vendor's metadata. Returns the batch's number.

        Nothing applies until it is approved.
        """
        return batches.propose(
            self._ledger, data, text(source, "source"), None if symbols is None else listed(symbols, "symbol"), options
        )

    def matches(self, batch: int, *, commit: Pin | None = None) -> pd.DataFrame:
        """A row for each candidate, with its evidence. Its status is `proposed`, `ambiguous` or `approved`."""
        if commit is None and (writer := self._ledger.writer) is not None:
            return batches.listing(pins.writers_view(writer), batch)
        return batches.listing(pins.at_commit(self._ledger, commit), batch)

    def approve(
        self, batch: int, symbols: str | Iterable[str] | None = None, *, choose: Mapping[str, int] | None = None
    ) -> Receipt:
        """Apply a batch's proposed matches, or some. An ambiguous symbol applies only if `choose` has its candidate."""
        choose = {} if choose is None else choose
        if not isinstance(choose, Mapping) or not all(isinstance(each, Integral) for each in choose.values()):
            raise InputError(
                f"choose={choose!r:.80} is not understood. Give each symbol its candidate, as in {{'MRK': 1}}."
            )
        return batches.approve(
            self._ledger, batch, None if symbols is None else listed(symbols, "symbol"), dict(choose)
        )
