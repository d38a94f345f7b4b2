"""`store.health`."""

from pit.bars.index import Index
from pit.board import Board
from pit.errors import not_found, some
from pit.health import rounds
from pit.health.report import Report
from pit.ledger.commits import Ledger
from pit.live.readings import TOPIC
from pit.reference import pins
from pit.reference.viewpoint import Symbols
from pit.times import When


class Health:
    """It only displays: no status blocks a load or a query."""

    def __init__(self, ledger: Ledger, index: Index, board: Board) -> None:
        self._ledger, self._index, self._board = ledger, index, board

    def report(self, symbols: Symbols | None = None, now: When | None = None, **settings: float) -> Report:
        """Of some markets or of all, at the present or at `now`. docs/health.md lists the settings."""
        return rounds.report(pins.viewpoint(self._ledger, now, None, None), self._index, self._board, symbols, settings)

    def forget(self, stream: str) -> None:
        """Stop showing a stream, named as SOURCE:SYMBOL, whose capture was ended for good."""
        if stream not in (streams := self._board.latest(TOPIC)):
            raise not_found("stream", str(stream), streams, f"The streams are: {some(streams) or 'none'}.")
        self._board.remove(TOPIC, [stream])
