"""Binance's spot API: klines and listings."""

import json
import re
from collections.abc import Iterator, Sequence

from pit.loaders.vendors.client import BarsClient, Reach, misshapen
from pit.loaders.vendors.replies import Page, Refusal, Reply, Window
from pit.loaders.vendors.wire import Request

from pit import times
from pit.times import SECOND

_PAGE = 1000
_USUAL_BARS = 100_000  # all of its history in hours, and ten weeks in minutes
_BUSY = 5400  # of the 6,000 weight a minute that an IP address has, for all of its programs together
_MILLISECOND = SECOND // 1000
_FIRST_MICROSECOND = 10**15
_LENGTHS = ("1s", "1m", "3m", "5m", "15m", "30m", "1h", "2h", "4h", "6h", "8h", "12h", "1d")


class Binance(BarsClient):
    name = "binance"
    usual_url = "https://api.binance.com"
    usual_rate = 20  # of klines, which weigh 2
    message_paths = ("msg",)
    intervals = {name: name for name in _LENGTHS}  # noqa: RUF012

    @classmethod
    def spelled(cls, symbol: str) -> str:
        return re.sub(r"[-/_ ]", "", symbol.upper()) or symbol

    def reach(self, length: int) -> Reach:
        since_1970 = times.day_of(times.now())
        return Reach(back=since_1970, usual=_USUAL_BARS * length, page=(_PAGE - 1) * length, overlap=24 * length)

    def bars(self, symbol: str, interval: str, window: Window) -> Iterator[Page]:
        length, first = times.interval_length(interval), window.first
        # The open kline is not flagged, and it could close while the reply is on its way, so it is not asked for.
        last_open = min(window.last - _MILLISECOND, times.now() - length - SECOND)
        while first <= last_open:
            span = {"startTime": first // _MILLISECOND, "endTime": last_open // _MILLISECOND, "limit": _PAGE}
            reply = self.ask(Request("/api/v3/klines", {"symbol": symbol, "interval": interval, **span}))
            opens = _open_times(reply)
            following = max(opens) + length if len(opens) >= _PAGE else times.FOREVER
            if following <= first:
                raise misshapen(reply, "the page that was asked for")
            yield Page(reply, Window(first, window.last if following > last_open else following), empty=not opens)
            first = following

    def listings(self, symbols: Sequence[str] = ()) -> Reply:
        """Of these pairs, or else of all."""
        query = {"showPermissionSets": "false"}
        if symbols:
            query["symbols"] = json.dumps(list(symbols), separators=(",", ":"), ensure_ascii=False)
        reply = self.ask(Request("/api/v3/exchangeInfo", query), weight=10)
        if not isinstance(reply.at("symbols"), list):
            raise misshapen(reply, "a list of pairs")
        return reply

    def judge(self, reply: Reply) -> Refusal | None:
        used = reply.headers.get("x-mbx-used-weight-1m", "")
        if used.isdecimal() and int(used) >= _BUSY and reply.status == 200:
            self.hold_off(61 - reply.received / SECOND % 60)  # the count starts again each minute
        return super().judge(reply)


def _open_times(reply: Reply) -> list[int]:
    rows = reply.json
    if not isinstance(rows, list) or not all(isinstance(r, list) and len(r) > 10 and type(r[0]) is int for r in rows):
        raise misshapen(reply, "a list of klines")
    return [row[0] if row[0] >= _FIRST_MICROSECOND else row[0] * _MILLISECOND for row in rows]
