"""One exchange over HTTP: limited in size and time, and with credentials sent to their own host alone."""

import logging
import time
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx
from pit.loaders.vendors.replies import Refusal, Reply
from pit.loaders.vendors.secrets import Secrets, libraries_silenced, secrets_in_query
from pit.loaders.vendors.settings import Settings

from pit import times
from pit.errors import InputError

_MOST_REDIRECTS = 5
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; pit)", "Accept-Encoding": "gzip"}
_log = logging.getLogger("pit.fetch")


@dataclass(frozen=True, repr=False)
class Request:
    path: str = ""  # below the base address, or a whole address
    query: Mapping[str, str | int] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Any = None  # with one, it is a POST of JSON


class Wire:
    def __init__(self, address: str, what: str, settings: Settings, secrets: Secrets) -> None:
        """`what` names the address in an error, which must not quote it."""
        self._settings, self._secrets = settings, secrets
        # These go with every request to the base address.
        self.query: dict[str, str] = {}
        self.headers: dict[str, str] = {}
        if (base := _parsed(address)) is None:
            raise InputError(f"{what} is not a web address. Give one that starts with https:// or http://.")
        if base.userinfo:
            secrets.add(base.password or base.username)
            login = b64encode(f"{base.username}:{base.password}".encode()).decode()
            self.headers["Authorization"] = f"Basic {secrets.add(login)}"
        for secret in secrets_in_query(base.query.decode()):
            secrets.add(secret)
        self._base = base.copy_with(username=None, password=None, fragment=None)
        self._client = _client(settings.timeout)

    @property
    def host(self) -> str:
        return self._secrets.scrubbed_text(self._base.netloc.decode())

    @property
    def is_encrypted(self) -> bool:
        return self._base.scheme == "https"

    @property
    def file_name(self) -> str:
        return self._secrets.scrubbed_text(self._base.path.rpartition("/")[2])

    def close(self) -> None:
        self._client.close()

    def send(self, request: Request) -> Reply:
        with libraries_silenced():
            result = self._attempted(request)
        told = result.status if isinstance(result, Reply) else result
        _log.info("%s%s %s: %s", self.host, request.path, dict(request.query), told)
        if isinstance(result, Refusal):
            raise result
        return result

    def _attempted(self, request: Request) -> Reply | Refusal:
        """A failure is returned, so that no traceback leads to httpx's exception or to the frames that hold the key."""
        try:
            return self._followed(self._built(request))
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            if isinstance(error, httpx.TimeoutException):
                return self._too_slow()
            # The text of an error on our own side may quote a header.
            theirs = isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError | httpx.DecodingError)
            problem = f"{type(error).__name__}: {error}" if theirs else type(error).__name__
            return Refusal(self._secrets.scrubbed_text(f"No reply from {self.host} ({problem})."), passing=theirs)

    def _built(self, request: Request) -> httpx.Request:
        url, headers = self._base, dict(request.headers)
        if request.path.startswith("/"):
            path = url.raw_path.partition(b"?")[0].rstrip(b"/") + request.path.encode()
            url = url.copy_with(raw_path=path + (b"?" + url.query if url.query else b""))
        elif request.path:
            url = httpx.URL(request.path)
        query = dict(request.query)
        if _origin(url) == _origin(self._base):
            query, headers = query | self.query, headers | self.headers
        url = url.copy_merge_params(query) if query else url
        method = "GET" if request.body is None else "POST"
        return self._client.build_request(method, url, headers=headers, json=request.body)

    def _followed(self, request: httpx.Request) -> Reply | Refusal:
        deadline = time.monotonic() + self._settings.timeout
        for _ in range(_MOST_REDIRECTS + 1):
            response = self._client.send(request, stream=True)
            try:
                if response.next_request is None:
                    return self._read(response, deadline)
            finally:
                response.close()
            onward = response.next_request
            if _origin(onward.url) != _origin(request.url):
                if (problem := self._danger(request, onward.url)) is not None:
                    return Refusal(f"A redirect to another host was not followed: {problem}. Check the address.")
                onward = httpx.Request("GET", onward.url, headers=_HEADERS, extensions=request.extensions)
            request = onward
        return Refusal(f"The request was redirected over {_MOST_REDIRECTS} times. Check the address.")

    def _danger(self, request: httpx.Request, to: httpx.URL) -> str | None:
        if request.method != "GET" or self._secrets.scrubbed_text(str(to)) != str(to):
            return "it would have carried a secret"
        return None if to.scheme in ("https", request.url.scheme) else "it is not to https"

    def _read(self, response: httpx.Response, deadline: float) -> Reply | Refusal:
        content, limit = bytearray(), self._settings.max_bytes
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > limit:
                return Refusal(f"The reply is over the limit of {limit:,} bytes. Ask for less, or raise max_bytes.")
            if time.monotonic() > deadline:
                return self._too_slow()
        kept = self._secrets.scrubbed(bytes(content), response.is_success)
        return Reply(response.status_code, kept, times.now(), dict(response.headers))

    def _too_slow(self) -> Refusal:
        return Refusal(
            f"No whole reply from {self.host} within the timeout of {self._settings.timeout:g} s.", passing=True
        )


def _client(timeout: float) -> httpx.Client:
    with suppress(ValueError, ImportError, OSError, httpx.InvalidURL):  # their text may quote a proxy's password
        return httpx.Client(headers=_HEADERS, timeout=timeout)
    raise InputError(
        "The proxy or the certificates that the environment names cannot be used. Check HTTPS_PROXY, HTTP_PROXY, "
        "ALL_PROXY and SSL_CERT_FILE. A SOCKS proxy needs the package socksio."
    )


def _parsed(address: str) -> httpx.URL | None:
    try:
        url = httpx.URL(address)
    except (httpx.InvalidURL, TypeError, ValueError):
        return None
    return url if url.scheme in ("http", "https") and url.host else None


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port
