"""Readings on their way to the board, without holding up the ticks."""

import logging
import threading
from collections import deque

from pit.board import Board
from pit.live.readings import TOPIC, StreamReading

log = logging.getLogger("pit.live")


class Poster(threading.Thread):
    """Only the latest readings matter, so those that the board is too slow for are passed over."""

    def __init__(self, board: Board) -> None:
        super().__init__(name="pit poster", daemon=True)
        self._board = board
        self._latest: deque[tuple[list[StreamReading], int, bool]] = deque(maxlen=1)
        self._posted = threading.Semaphore(0)

    def post(self, readings: list[StreamReading], at: int, is_last: bool = False) -> None:
        self._latest.append((readings, at, is_last))
        self._posted.release()

    def run(self) -> None:
        is_last = False
        while not is_last and self._posted.acquire():
            if self._latest:
                readings, at, is_last = self._latest.pop()
                try:
                    self._board.post(TOPIC, {each.key: each.model_dump() for each in readings}, at)
                except Exception as error:  # health will see that the readings are old; the bars matter more
                    log.warning("The stream's readings were not posted (%s).", type(error).__name__)
