"""`store.health`."""

from typing import Any

from pit.bars.index import Index
from pit.board import Board
from pit.ledger.commits import Ledger


class Health:
    def __init__(self, ledger: Ledger, index: Index, board: Board, store: Any) -> None:
        self._ledger, self._index, self._board, self._store = ledger, index, board, store
