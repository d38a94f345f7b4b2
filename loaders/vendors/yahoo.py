"""Yahoo's chart API: bars, with the dividends and splits among them."""

import re
from collections.abc import Iterator
from contextlib import suppress

from pit.loaders.vendors.client import BarsClient, Reach, misshapen, segment, slices
from pit.loaders.vendors.replies import Page, Refusal, Reply, Window
from pit.loaders.vendors.wire import Request

from pit.times import DAY, HOUR, MINUTE, SECOND, interval_length

_CENTURY = 99 * 365 * DAY  # a request may not span more
_COOKIE_URL = "https://fc.yahoo.com"
_NO_DATA = "Data doesn't exist for startDate"
# A class of shares, perhaps before an exchange. After a dot, F, L, T and V are exchanges themselves.
_SHARE_CLASS = re.compile(r"([A-Z\d]+)(?:[/ ]|\.(?![FLTV]$))([A-Z])(\.[A-Z]{1,3})?")


class Yahoo(BarsClient):
    name = "yahoo"
    usual_url = "https://query2.finance.yahoo.com"
    usual_rate = 2  # it publishes no limit
    message_paths = ("chart.error.description", "chart.error", "finance.error.description", "finance.error")
    intervals = {name: name for name in ("1m", "2m", "5m", "15m", "30m", "1h", "90m", "1d")}  # noqa: RUF012

    @classmethod
    def spelled(cls, symbol: str) -> str:
        """BRK.B is BRK-B, and BT.A.L is BT-A.L."""
        found = _SHARE_CLASS.fullmatch(symbol.upper())
        return f"{found[1]}-{found[2]}{found[3] or ''}" if found else symbol.upper()

    def reach(self, length: int) -> Reach:
        if length == DAY:
            return Reach(back=_CENTURY, usual=_CENTURY, page=_CENTURY, overlap=10 * DAY)
        # Half a day short of its limits, which move on while a long run lasts.
        days, page = {MINUTE: (30, 8), HOUR: (730, 730)}.get(length, (60, 60))
        back = days * DAY - DAY // 2
        return Reach(back=back, usual=back, page=page * DAY - DAY // 2, overlap=DAY)

    def bars(self, symbol: str, interval: str, window: Window) -> Iterator[Page]:
        daily = interval == "1d"
        for part in [window] if daily else slices(window, self.reach(interval_length(interval)).page):
            query: dict[str, str | int] = {
                "period1": (part.first - 4 * HOUR * daily) // SECOND,  # New Zealand opens before midnight UTC
                "period2": part.last // SECOND,
                "interval": interval,
                "events": "div,splits,capitalGains",
                "includePrePost": "false",
            }
            reply = self._chart(Request(f"/v8/finance/chart/{segment(symbol)}", query))
            if reply.status == 200 and not isinstance(reply.at("chart.result.0.meta"), dict):
                raise misshapen(reply, "a chart")
            yield Page(reply, part, empty=not reply.at("chart.result.0.timestamp"))

    def judge(self, reply: Reply) -> Refusal | None:
        return None if reply.status == 400 and _NO_DATA in self.message(reply) else super().judge(reply)

    def _chart(self, request: Request) -> Reply:
        try:
            return self.ask(request)
        except Refusal as refusal:
            if refusal.reply is None or refusal.reply.status != 401 or not self._get_crumb():
                raise
        return self.ask(request)

    def _get_crumb(self) -> bool:
        """Charts seldom need one. It goes with a cookie, which Yahoo sets on a page of another host."""
        with suppress(Refusal):
            self.wire.send(Request(_COOKIE_URL if self.usual_url.endswith(f"//{self.wire.host}") else "/"))
            reply = self.wire.send(Request("/v1/test/getcrumb"))
            if reply.status == 200 and re.fullmatch(rb"[^\s<{]{1,64}", crumb := reply.content.strip()):
                self.wire.query["crumb"] = self.secrets.add(crumb.decode(errors="replace"))
                return True
        return False
