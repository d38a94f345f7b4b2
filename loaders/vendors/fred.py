"""FRED and ALFRED: every vintage of a series. Its windows are of vintage dates, not of the dates observed."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from pit.loaders.vendors.client import Client, misshapen
from pit.loaders.vendors.replies import Page, Refusal, Reply, Window
from pit.loaders.vendors.settings import Settings
from pit.loaders.vendors.wire import Request

from pit import times

_EARLIEST, _OPEN_END = times.from_datetime(date(1776, 7, 4)), times.from_datetime(date(9999, 12, 31))
_MOST_VINTAGES = 1990  # of 2,000: more may be published while we ask
_LIMITS = {"observations": 100_000, "vintage_dates": 10_000}


class Fred(Client):
    name = "fred"
    usual_url = "https://api.stlouisfed.org"
    usual_rate = 1.8  # the limit is 120 a minute
    message_paths = ("error_message",)
    earliest = _EARLIEST

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.wire.query["api_key"] = self.secrets.from_environment("FRED_API_KEY", "your FRED API key")

    def vintages(self, series: str, since: int) -> Iterator[Page]:
        """All that was published from a day on, and what stood on that day."""
        try:
            yield from self._observations(series, Window(since, _OPEN_END))
            return
        except Refusal as refusal:
            said = str(refusal)
            if refusal.reply is not None and "No vintage dates exist" in said:
                yield Page(refusal.reply, Window(since, since), empty=True)
                return
            if "vintage dates" not in said and "does not exist in ALFRED" not in said:
                raise
        if "vintage dates" in said:  # too many for one request
            for window in self._windows(series, since):
                yield from self._observations(series, window)
        else:  # it has no vintages at all
            yield from self._observations(series, None)

    def judge(self, reply: Reply) -> Refusal | None:
        if (refusal := super().judge(reply)) is not None and "variable api_key" in self.message(reply).lower():
            return Refusal(f"{refusal} Check FRED_API_KEY.", reply, stops=True)
        return refusal

    def _windows(self, series: str, since: int) -> list[Window]:
        """Neighbours share a day, or a value that was withdrawn between them would never be seen to end."""
        pages = self._paged("vintagedates", "vintage_dates", {"series_id": series, **_realtime(since, _OPEN_END)})
        days = sorted({_day(day, reply) for reply, rows, _ in pages for day in rows})
        edges = [since, *[day for day in days if day > since][_MOST_VINTAGES::_MOST_VINTAGES], _OPEN_END]
        return list(map(Window, edges, edges[1:]))

    def _observations(self, series: str, window: Window | None) -> Iterator[Page]:
        """Only the last page answers for its window. With no window, they are the present values alone."""
        first = newest = _EARLIEST if window is None else window.first
        query = {"series_id": series} | ({} if window is None else _realtime(*window))
        for reply, rows, is_last in self._paged("observations", "observations", query):
            if window is not None and rows:
                starts = (str(row.get("realtime_start")) if isinstance(row, dict) else "" for row in rows)
                newest = max(newest, _day(max(starts), reply))
            last = newest if window is None or window.last == _OPEN_END else window.last
            yield Page(reply, Window(first, last if is_last else first), empty=not rows)

    def _paged(self, path: str, key: str, query: dict[str, str]) -> Iterator[tuple[Reply, list[Any], bool]]:
        offset = 0
        while True:
            paging: dict[str, str | int] = {"file_type": "json", "limit": _LIMITS[key], "offset": offset}
            reply = self.ask(Request(f"/fred/series/{path}", {**query, **paging}))
            rows, count = reply.at(key), reply.at("count")
            if not isinstance(rows, list) or (reply.at("offset") or 0) != offset:
                raise misshapen(reply, f"the page of {key} that was asked for")
            is_last = not isinstance(count, int) or offset + len(rows) >= count
            if not rows and not is_last:
                raise Refusal(f"The reply stops at row {offset:,} of {count:,}.", reply)
            yield reply, rows, is_last
            if is_last:
                return
            offset += max(len(rows) - 1, 1)  # only with the next row in sight can the last be seen to be withdrawn


def _realtime(first: int, last: int) -> dict[str, str]:
    return {"realtime_start": times.show_day(first), "realtime_end": times.show_day(last)}


def _day(written: Any, reply: Reply) -> int:
    try:
        return times.from_datetime(date.fromisoformat(written))
    except (TypeError, ValueError):
        raise misshapen(reply, "dated as FRED dates its vintages") from None
