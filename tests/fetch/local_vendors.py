"""A server on the loopback address, and vendors for it to play. Each follows its API's rules of windows and pages."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import pandas as pd

from pit import times

FRED_KEY, IG_KEY, IG_USER, IG_PASSWORD = "0123456789abcdef" * 2, "ig-key-0123456789", "trader-jo", 'pa/ss "w&rd'
DAY, HOUR = 86_400, 3600


class Asked(NamedTuple):
    path: str
    query: dict[str, str]
    headers: Any
    body: bytes


@dataclass
class Answer:
    body: Any = b""  # bytes, a generator of them, or else JSON
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


Handler = Callable[[Asked], Answer]


class Server:
    def __init__(self) -> None:
        self.asked: list[Asked] = []
        self.routes: dict[str, Handler] = {}
        self._scripts: list[tuple[str, list[Answer | None]]] = []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"answer": self._answer}))
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, part: str, *answers: Answer | None) -> None:
        """For the next requests whose path or query has this in it. None lets one through."""
        self._scripts.append((part, list(answers)))

    def play(self, prefix: str, body: Any) -> None:
        """Always, whatever is asked."""
        self.routes = {prefix: lambda _: Answer(body)} | {k: v for k, v in self.routes.items() if k != prefix}

    def queries(self, part: str) -> list[dict[str, str]]:
        return [each.query for each in self.asked if part in each.path]

    def close(self) -> None:
        self._http.shutdown()
        self._http.server_close()

    def _answer(self, asked: Asked) -> Answer:
        self.asked.append(asked)
        for part, answers in self._scripts:
            if answers and part in f"{asked.path} {asked.query}":
                if (answer := answers.pop(0)) is not None:
                    return answer
                break
        found = (handler for prefix, handler in self.routes.items() if asked.path.startswith(prefix))
        return next(found, lambda _: Answer(b"Not Found", 404))(asked)


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self) -> None:
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.answer(Asked(unquote(url.path), dict(parse_qsl(url.query)), self.headers, body))
        content = json.dumps(answer.body).encode() if isinstance(answer.body, list | dict) else answer.body
        whole = isinstance(content, bytes)
        self.close_connection = not whole or "Content-Length" in answer.headers
        with suppress(OSError):  # the client has had enough
            self.send_response(answer.status)
            for name, value in (({"Content-Length": len(content)} if whole else {}) | answer.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            for piece in [content] if whole else content:
                self.wfile.write(piece)

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        pass


def seconds(moment: str) -> int:
    return int(pd.Timestamp(moment).timestamp())


def now() -> int:
    return times.now() // times.SECOND


def chart_error(status: int, description: str) -> Answer:
    return Answer({"chart": {"result": None, "error": {"code": "Error", "description": description}}}, status)


@dataclass
class Share:
    """As traded. It closes at 100 on each weekday, less what its splits make of that."""

    listed: str = "2024-01-02"
    delisted: str = "2100-01-01"
    splits: dict[str, int] = field(default_factory=dict)
    dividends: dict[str, float] = field(default_factory=dict)
    corrections: dict[str, float] = field(default_factory=dict)


@dataclass
class Yahoo:
    shares: dict[str, Share] = field(default_factory=dict)

    def __call__(self, asked: Asked) -> Answer:
        symbol, interval = asked.path.rpartition("/")[2], asked.query["interval"]
        if (share := self.shares.get(symbol)) is None:
            return chart_error(404, "No data found, symbol may be delisted")
        first, last = int(asked.query["period1"]), min(int(asked.query["period2"]), now())
        if interval == "1m" and (last - first > 8 * DAY or first < now() - 30 * DAY):
            return chart_error(422, "1m data not available. Only 8 days within the last 30 are allowed.")
        if last < seconds(share.listed):
            return chart_error(400, f"Data doesn't exist for startDate = {first}, endDate = {last}")
        opens = range(seconds(share.listed) + 15 * HOUR, min(last, seconds(share.delisted)), DAY)
        stamps = [at for at in opens if at >= first and (at // DAY + 3) % 7 < 5]
        splits = {at: ratio for day, ratio in share.splits.items() if (at := seconds(day) + 15 * HOUR) <= now()}
        unit = 1
        for ratio in splits.values():
            unit *= ratio
        corrected = {seconds(day) + 15 * HOUR: close for day, close in share.corrections.items()}
        closes = [corrected.get(at, 100) / unit for at in stamps]
        paid = {seconds(day) + 15 * HOUR: cash / unit for day, cash in share.dividends.items()}
        events = {
            "splits": {at: {"date": at, "numerator": n, "denominator": 1} for at, n in splits.items() if at in stamps},
            "dividends": {at: {"date": at, "amount": cash} for at, cash in paid.items() if at in stamps},
        }
        meta = {"symbol": symbol, "currency": "USD", "exchangeName": "NMS", "instrumentType": "EQUITY"}
        result: dict[str, Any] = {
            "meta": meta | {"exchangeTimezoneName": "America/New_York", "dataGranularity": interval},
            "indicators": {"quote": [dict.fromkeys(("open", "high", "low", "close"), closes) if stamps else {}]},
        }
        result |= {"timestamp": stamps} if stamps else {}
        result |= {"events": {kind: each for kind, each in events.items() if each}} if any(events.values()) else {}
        return Answer({"chart": {"result": [result], "error": None}})


@dataclass
class Binance:
    listed: dict[str, str] = field(default_factory=dict)

    def __call__(self, asked: Asked) -> Answer:
        if asked.path.endswith("exchangeInfo"):
            names = json.loads(asked.query["symbols"]) if "symbols" in asked.query else self.listed
            pairs = [{"symbol": n, "status": "TRADING", "baseAsset": n[:3], "quoteAsset": n[3:]} for n in names]
            return Answer({"serverTime": now() * 1000, "symbols": pairs})
        if (listed := self.listed.get(asked.query["symbol"])) is None:
            return Answer({"code": -1121, "msg": "Invalid symbol."}, 400)
        length = times.interval_length(asked.query["interval"]) // 1000
        first = -(-max(int(asked.query["startTime"]), seconds(listed) * 1000) // length) * length
        opens = range(first, min(int(asked.query["endTime"]), now() * 1000) + 1, length)[: int(asked.query["limit"])]
        return Answer([[at, "1", "3", "1", "2", "5", at + length - 1, "9", 4, "1", "2", "0"] for at in opens])


@dataclass
class Fred:
    series: dict[str, list[dict[str, str]]] = field(default_factory=dict)
    page: int = 100_000

    def __call__(self, asked: Asked) -> Answer:
        query = asked.query
        if query.get("api_key") != FRED_KEY:
            return fred_error("The value for variable api_key is not registered.")
        if (rows := self.series.get(query["series_id"])) is None:
            return fred_error("The series does not exist.")
        first, last, offset = query["realtime_start"], query["realtime_end"], int(query["offset"])
        days = sorted({row["realtime_start"] for row in rows if first <= row["realtime_start"] <= last})
        if asked.path.endswith("vintagedates"):
            key, found = "vintage_dates", days
        elif len(days) > 2000:
            return fred_error(
                f"There are {len(days)} vintage dates in the specified real-time period: {first} to {last}.  This "
                "exceeds the maximum number of vintage dates allowed (2000)."
            )
        else:
            ends = [(row, max(row["realtime_start"], first), min(row["realtime_end"], last)) for row in rows]
            key, found = "observations", [r | {"realtime_start": a, "realtime_end": b} for r, a, b in ends if a <= b]
        head = {"realtime_start": first, "realtime_end": last, "count": len(found), "offset": offset}
        return Answer(head | {key: found[offset : offset + self.page]})


def fred_error(message: str, status: int = 400) -> Answer:
    return Answer({"error_code": status, "error_message": f"Bad Request.  {message}"}, status)


@dataclass
class Ig:
    hours_ahead: int = 0  # the account's clock
    allowance: int = 10_000
    page: int = 10_000
    logins: int = 0

    def __call__(self, asked: Asked) -> Answer:
        if asked.headers["X-IG-API-KEY"] != IG_KEY:
            return Answer({"errorCode": "error.security.api-key-invalid"}, 403)
        if asked.path == "/session":
            if json.loads(asked.body) != {"identifier": IG_USER, "password": IG_PASSWORD}:
                return Answer({"errorCode": "error.security.invalid-details"}, 401)
            self.logins += 1
            return Answer({"timezoneOffset": self.hours_ahead}, headers=self.tokens)
        if any(asked.headers[name] != token for name, token in self.tokens.items()):
            return Answer({"errorCode": "error.security.client-token-invalid"}, 401)
        if asked.path.startswith("/markets/"):
            rules = {"minDealSize": {"unit": "POINTS", "value": 0.5}}
            return Answer({"instrument": {"epic": asked.path[9:], "type": "CURRENCIES"}, "dealingRules": rules})
        return self._prices(asked.query)

    @property
    def tokens(self) -> dict[str, str]:
        return {"CST": f"client-token-{self.logins}", "X-SECURITY-TOKEN": f"account-token-{self.logins}"}

    def _prices(self, query: dict[str, str]) -> Answer:
        length, ahead = {"MINUTE": 60, "HOUR": HOUR, "DAY": DAY}[query["resolution"]], self.hours_ahead * HOUR
        first, last = -(-seconds(query["from"]) // length) * length, min(seconds(query["to"]), now() + ahead)
        clocks, number = range(first, last + 1, length), int(query["pageNumber"])
        shown = clocks[(number - 1) * self.page : number * self.page]
        if len(shown) > self.allowance:
            return Answer({"errorCode": "error.public-api.exceeded-account-historical-data-allowance"}, 403)
        self.allowance -= len(shown)
        quotes = {f"{part}Price": {"bid": 9.0, "ask": 11.0} for part in ("open", "high", "low", "close")}
        prices = [{"snapshotTime": _iso(at), "snapshotTimeUTC": _iso(at - ahead), **quotes} for at in shown]
        metadata = {
            "allowance": {"remainingAllowance": self.allowance, "allowanceExpiry": 3 * DAY},
            "pageData": {"pageNumber": number, "totalPages": -(-len(clocks) // self.page)},
        }
        return Answer({"prices": prices, "instrumentType": "CURRENCIES", "metadata": metadata})


def _iso(moment: int) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%S")
