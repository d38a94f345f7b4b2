"""What a running capture says of each market, on the board."""

from pydantic import BaseModel, ConfigDict

TOPIC = "stream"


class StreamReading(BaseModel):
    """Post `model_dump()`, and read it with `model_validate`. The board's own time says how fresh it is."""

    model_config = ConfigDict(frozen=True)

    source: str
    symbol: str
    calendar: str | None = None
    connected: bool
    stopped: bool = False  # on purpose: this is its last reading
    quoted: bool = True  # a stream of trades has no spreads to judge
    unwritten_seconds: int = 0  # for which the store has not taken its bars
    last_tick: int | None = None  # when it arrived, in microseconds

    # Of the recent window, which is shorter while the capture is young.
    window_seconds: int = 0
    covered_seconds: int = 0  # those with a tick in them
    ticks: int = 0
    quotes: int = 0  # ticks with a bid and an ask
    crossed: int = 0  # quotes with the bid above the ask
    zero_spread: int = 0
    quote_delay: float | None = None  # median seconds from the vendor's stamp to arrival; None without stamps

    # Since the capture began.
    late: int = 0
    reconnects: int = 0

    @property
    def key(self) -> str:
        return f"{self.source}:{self.symbol}"
