"""What every request passes through first: who may ask, and the headers that keep a browser safe."""

import base64
import hmac
import ipaddress
import re
from collections import Counter
from collections.abc import Callable

from fastapi import Request, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pit.errors import collected_warnings
from pit.web.failures import Failure, failure

_LONGEST_QUERY = 60_000
_HOST = re.compile(r"(?:\[(?P<six>[^\]]+)\]|(?P<name>[^:]+))(:\d+)?")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"private, no-cache"),
]
CHALLENGE = {"WWW-Authenticate": 'Basic realm="pit: any name, and the token as the password"'}


def is_loopback(host: str) -> bool:
    """By its spelling alone: what a name resolves to is in its owner's hands."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, refuse: Callable[[Request, Failure], Response]) -> None:
        self._app, self._token, self._refuse = app, token, refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, started = Request(scope), False

        async def send_safely(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, message["headers"] = True, [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self._stranger(request) or _misshapen(request)
        if refusal is None:
            try:
                with collected_warnings() as scope["pit.warnings"]:
                    return await self._app(scope, receive, send_safely)
            except Exception as error:
                if started:  # the connection is cut, so that a client cannot take half a reply for the whole
                    raise
                refusal = failure(error, request)
        await self._refuse(request, refusal)(scope, receive, send_safely)

    def _stranger(self, request: Request) -> Failure | None:
        if self._token is not None:
            if hmac.compare_digest(_offered(request.headers.get("authorization", "")), self._token.encode()):
                return None
            how = "Send `Authorization: Bearer TOKEN`. In a browser, give any name, and the token as the password."
            return Failure(401, "token", f"This server needs its token. {how}")
        # Any site can point its own name at 127.0.0.1, and its pages could then read the replies.
        host = _HOST.fullmatch(request.headers.get("host", ""))
        if host is not None and is_loopback(host["six"] or host["name"]):
            return None
        return Failure(
            403, "host", "Without a token, this server answers only to localhost. Use that, or set PIT_TOKEN."
        )


def _offered(header: str) -> bytes:
    scheme, _, credentials = header.partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip().encode()
    try:
        return base64.b64decode(credentials).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""


def _misshapen(request: Request) -> Failure | None:
    if (length := len(request.scope["query_string"])) > _LONGEST_QUERY:
        advice = "Ask for a universe, or for the symbols in parts."
        return Failure(
            414, "too_large", f"The query has {length:,} bytes, and {_LONGEST_QUERY:,} is the most. {advice}"
        )
    for name, count in Counter(name for name, _ in request.query_params.multi_items()).items():
        if count > 1:
            return Failure(400, "input", f"{name:.80}= is given {count} times. Give it once; a list takes commas.")
    return None
