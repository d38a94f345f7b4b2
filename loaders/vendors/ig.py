"""IG's REST API: a session, markets' dealing terms, and prices."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count

from pit.loaders.vendors.client import BarsClient, Reach, misshapen, segment, slices
from pit.loaders.vendors.replies import Page, Refusal, Reply, Window
from pit.loaders.vendors.settings import Settings
from pit.loaders.vendors.wire import Request

from pit import times
from pit.times import DAY, HOUR, SECOND

# Each bar costs one point of the week's allowance, so these are small.
_USUAL_BARS, _PAGE, _OVERLAP = 250, 1000, 2
_MINUTE_LIMITS = ("exceeded-api-key-allowance", "exceeded-account-allowance", "exceeded-account-trading-allowance")
_TOKENS = ("CST", "X-SECURITY-TOKEN")
_RESOLUTIONS = {"1s": "SECOND", "1m": "MINUTE", **{f"{n}m": f"MINUTE_{n}" for n in (2, 3, 5, 10, 15, 30)}}
_RESOLUTIONS |= {"1h": "HOUR", **{f"{n}h": f"HOUR_{n}" for n in (2, 3, 4)}, "1d": "DAY"}


@dataclass(frozen=True, repr=False)
class StreamLogin:
    address: str
    account: str
    password: str


class Ig(BarsClient):
    name = "ig"
    usual_url = "https://api.ig.com/gateway/deal"
    usual_rate = 0.45  # an account has 30 a minute
    message_paths = ("errorCode",)
    intervals = _RESOLUTIONS

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        secret = self.secrets.from_environment
        self.wire.headers |= {"X-IG-API-KEY": secret("IG_API_KEY", "your IG API key"), "Accept": "application/json"}
        self._login = Request(
            "/session",
            headers={"VERSION": "2"},
            body={
                "identifier": secret("IG_USERNAME", "your IG user name"),
                "password": secret("IG_PASSWORD", "your IG password"),
            },
        )
        self._offset: int | None = None  # of the account's clock from UTC, once logged in
        self._spent: Refusal | None = None
        self._session: Reply | None = None

    @classmethod
    def spelled(cls, symbol: str) -> str:
        return symbol  # an epic's case matters

    def reach(self, length: int) -> Reach:
        since_1970 = times.day_of(times.now())
        return Reach(back=since_1970, usual=_USUAL_BARS * length, page=_PAGE * length, overlap=_OVERLAP * length)

    def market(self, epic: str) -> Reply:
        reply = self._in_session(Request(f"/markets/{segment(epic)}", headers={"VERSION": "3"}))
        if reply.at("instrument.epic") is None:
            raise misshapen(reply, "a market")
        return reply

    def stream_login(self) -> StreamLogin:
        """A new session's, since an earlier one's tokens may have lapsed."""
        self._log_in()
        assert self._session is not None
        address, account = map(self._session.at, ("lightstreamerEndpoint", "currentAccountId"))
        schemes = ("https://",) if self.wire.is_encrypted else ("https://", "http://")
        if not isinstance(address, str) or not address.startswith(schemes) or not account:
            raise Refusal("Logging in gave no account, or no secure address for the stream. Check PIT_IG_URL.")
        client, security = (self.wire.headers[name] for name in _TOKENS)
        return StreamLogin(address, str(account), f"CST-{client}|XST-{security}")

    def bars(self, symbol: str, interval: str, window: Window) -> Iterator[Page]:
        for part in slices(window, _PAGE * times.interval_length(interval)):
            first, last = self._on_account_clock(part, part.last == window.last, interval == "1d")
            if first <= last:
                span = {"resolution": self.intervals[interval], "from": _written(first), "to": _written(last)}
                yield from self._pages(symbol, span, part)

    def judge(self, reply: Reply) -> Refusal | None:
        refusal, code = super().judge(reply), self.message(reply)
        if refusal is None:
            return None
        if any(limit in code for limit in _MINUTE_LIMITS):
            return Refusal(str(refusal), reply, passing=True, stops=True, wait=reply.retry_after or 60)
        if "unauthorised.access" in code:  # to this market, not to all
            return Refusal(str(refusal), reply)
        if "historical-data-allowance" in code:
            return Refusal(str(refusal), reply, stops=True)
        return refusal

    def _on_account_clock(self, part: Window, is_last: bool, daily: bool) -> Window:
        """IG takes times without a zone. These miss nothing, whether it reads them as the account's or as UTC."""
        offset = self._log_in() if self._offset is None else self._offset
        early = offset - HOUR if offset < 0 else 0  # summer time may have changed since
        last = min(part.last + HOUR, times.now()) + max(offset, 0) if is_last else part.last + early
        # A day may run from 05:00 to 05:00. The store would take it to have closed at midnight, so it must have.
        return Window(part.first + early, min(last, times.now() + offset - DAY) if daily else last)

    def _pages(self, epic: str, span: dict[str, str], window: Window) -> Iterator[Page]:
        first = window.first
        for number in count(1):
            if self._spent is not None:
                raise self._spent
            # A size of 0 asks for one page. Should there be more, they are followed.
            query: dict[str, str | int] = {**span, "pageSize": 0, "pageNumber": number}
            reply = self._in_session(Request(f"/prices/{segment(epic)}", query, {"VERSION": "3"}))
            prices, pages = reply.at("prices"), reply.at("metadata.pageData.totalPages")
            if not isinstance(prices, list) or (number > 1 and reply.at("metadata.pageData.pageNumber") != number):
                raise misshapen(reply, "the page of prices that was asked for")
            self._note_allowance(reply)
            is_last = not isinstance(pages, int) or number >= pages
            if not prices and not is_last:
                raise Refusal(f"Page {number} of {pages} is empty.", reply)
            last = window.last if is_last else min(max(first, _last_start(reply)), window.last)
            yield Page(reply, Window(first, last), empty=not prices)
            if is_last:
                return
            first = last

    def _note_allowance(self, reply: Reply) -> None:
        left, expiry = (reply.at(f"metadata.allowance.{name}") for name in ("remainingAllowance", "allowanceExpiry"))
        if isinstance(left, int) and left <= 0:
            wait = min(expiry, 7 * DAY // SECOND) if isinstance(expiry, int) else None
            self._spent = Refusal("The week's allowance of prices is used up.", stops=True, wait=wait)

    def _in_session(self, request: Request) -> Reply:
        if self._offset is None:
            self._log_in()
        try:
            return self.ask(request)
        except Refusal as refusal:
            if "token-invalid" not in str(refusal):
                raise
        self._log_in()
        return self.ask(request)

    def _log_in(self) -> int:
        for name in _TOKENS:
            self.wire.headers.pop(name, None)
        try:
            reply = self.ask(self._login)
        except Refusal as refusal:  # trying it for every epic would lock the account
            fix = "" if refusal.passing else " Check IG_API_KEY, IG_USERNAME, IG_PASSWORD and PIT_IG_URL."
            reason = f"Logging in failed. {refusal}{fix}"
            raise Refusal(reason, refusal.reply, passing=refusal.passing, stops=True, wait=refusal.wait) from None
        if not all(reply.headers.get(name.lower()) for name in _TOKENS):
            # The reply is about the account, so it is not kept.
            raise Refusal("Logging in gave no session tokens. Check PIT_IG_URL.", stops=True)
        self.wire.headers |= {name: self.secrets.add(reply.headers[name.lower()]) for name in _TOKENS}
        self._session, hours = reply, reply.at("timezoneOffset")
        self._offset = int(hours * HOUR) if isinstance(hours, int | float) and abs(hours) <= 14 else 0
        return self._offset


def _written(moment: int) -> str:
    return times.to_datetime(moment).strftime("%Y-%m-%dT%H:%M:%S")


def _last_start(reply: Reply) -> int:
    with suppress(KeyError, TypeError, ValueError):
        written = reply.json["prices"][-1]["snapshotTimeUTC"]
        return times.from_datetime(datetime.fromisoformat(written).replace(tzinfo=UTC))
    return times.DAWN
