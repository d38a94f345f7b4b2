"""`store.fetch`: asking vendors for what is new, and keeping their replies."""

from typing import TYPE_CHECKING

from pit.ledger.commits import Ledger

if TYPE_CHECKING:
    from pit.load import Loader


class Fetcher:
    def __init__(self, ledger: Ledger, load: "Loader") -> None:
        self._ledger, self._load = ledger, load
