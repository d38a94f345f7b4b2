"""`store.audit`: where a bar came from, and whether the ledger is as it was written."""

from pit.audit.trace import Trace, trace
from pit.audit.verify import Verification, digest, verify
from pit.bars.index import Index
from pit.errors import InputError
from pit.ledger.commits import Ledger
from pit.reference import pins
from pit.reference.kept import KeptDelivery, kept_delivery
from pit.reference.pins import Pin
from pit.times import When


class Audit:
    def __init__(self, ledger: Ledger, index: Index) -> None:
        self._ledger, self._index = ledger, index

    def trace(
        self,
        symbol: str | int,
        time: When,
        *,
        source: str | None = None,
        interval: str | None = None,
        as_of: When | None = None,
        commit: Pin | None = None,
    ) -> Trace:
        """Every revision of one bar, with the file and line of each; the actions after it; its checks and operations.

        `as_of` takes a time or a ref, and leaves out what that view could not see.
        """
        return trace(pins.viewpoint(self._ledger, as_of, commit, None), self._index, symbol, time, source, interval)

    def delivery(self, number: int) -> KeptDelivery:
        """A delivery whole, as it came; a refused or voided one too."""
        return kept_delivery(pins.viewpoint(self._ledger, None, None, None).knowledge, number)

    def digest(self, commit: Pin | None = None) -> str:
        """One line that vouches for the whole ledger up to a commit. Keep it where the store's writers cannot."""
        return digest(pins.find_commit(self._ledger, commit))

    def verify(self, digest: str | None = None, *, incremental: bool = False) -> Verification:
        """Recompute every hash. Only a saved digest can show that the end was cut off, or the chain rewritten.

        `incremental` checks only the commits after the digest's, and so does not find damage to earlier ones.
        """
        if self._ledger.writer is not None:
            raise InputError("verify() inside a batch would take its unfinished commit for damage. Call it afterwards.")
        return verify(self._ledger.database, digest, incremental)
