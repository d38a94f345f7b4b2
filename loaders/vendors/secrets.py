"""Keys, passwords and tokens: where they come from, and how they are kept out of everything else."""

import html
import json
import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from urllib.parse import quote, quote_plus, unquote_plus

from pit.errors import InputError

MASK = "***"
_DISTINCTIVE = 8  # a shorter secret may be part of an honest word or number
_SECRET_NAME = re.compile(
    r"(api|access|auth).?key|token|secret|passw|pwd|credential|signature|crumb|jwt|^(key|auth|sig|pass)$", re.IGNORECASE
)
_DOUBTFUL_NAME = re.compile(r"key|auth|sig|pass|session|code", re.IGNORECASE)  # as in sortKey=Name or code=SPY
_PLACEHOLDER = re.compile(r"\$\{(\w*)\}")
# Addresses are kept in a store that others may write to. They must not be able to name just any of our variables.
_PREFIX = "PIT_SECRET_"
_CHATTY = ("httpx", *(f"httpcore.{part}" for part in ("connection", "http11", "http2", "proxy", "socks")))
_is_asking = ContextVar("is_asking", default=False)


class Secrets:
    """Those of one client, in each spelling in which a reply might echo them."""

    def __init__(self) -> None:
        self._spellings: set[bytes] = set()

    def add(self, secret: str) -> str:
        escaped = json.dumps(secret)[1:-1]
        written = (quote(secret, safe=""), quote(secret), quote_plus(secret), html.escape(secret))
        spellings = {secret, escaped, json.dumps(escaped)[1:-1], escaped.replace("/", r"\/"), *written}
        spellings |= {secret.upper(), secret.lower()} if len(secret) >= 2 * _DISTINCTIVE else set()
        self._spellings |= {each.encode() for each in spellings if each}
        return secret

    def from_environment(self, variable: str, what: str) -> str:
        if not os.environ.get(variable, "").strip():
            raise InputError(f"{variable} is not set, and secrets come only from the environment. Set it to {what}.")
        if not os.environ[variable].strip().isprintable():
            raise InputError(f"{variable} has a line break or a control character in it. Set it to {what}.")
        return self.add(os.environ[variable].strip())

    def filled_in(self, address: str) -> str:
        """With the value of each ${PIT_SECRET_...}."""

        def value(found: re.Match[str]) -> str:
            return quote(self.from_environment(_variable(found[1]), "that part of the address"), safe="")

        return _PLACEHOLDER.sub(value, address)

    def scrubbed(self, content: bytes, is_data: bool = False) -> bytes:
        for secret in sorted(self._spellings, key=len, reverse=True):
            if len(secret) >= _DISTINCTIVE:
                content = content.replace(secret, MASK.encode())
            elif secret in content and not (is_data and secret.isdigit()):
                content = re.sub(rb"(?<![A-Za-z\d])%b(?![A-Za-z\d])" % re.escape(secret), MASK.encode(), content)
        return content

    def scrubbed_text(self, text: str) -> str:
        return self.scrubbed(text.encode(errors="replace")).decode(errors="replace")


def secrets_in_query(query: str) -> list[str]:
    """The values whose names say that they are credentials, as written and as meant."""
    pairs = (pair.partition("=") for pair in query.split("&"))
    values = [
        value
        for name, _, value in pairs
        if value and (_SECRET_NAME.search(name) or (_DOUBTFUL_NAME.search(name) and len(value) >= 2 * _DISTINCTIVE))
    ]
    return [*values, *map(unquote_plus, values)]


def refuse_credentials(address: str) -> None:
    """For an address that is to be stored."""
    for name in _PLACEHOLDER.findall(address):
        _variable(name)
    bare = _PLACEHOLDER.sub("", address)
    login = re.match(r"\w+://([^/]*)@", bare)
    if (login and login[1].split(":", 1)[-1]) or secrets_in_query(bare.partition("?")[2]):
        raise InputError(
            "The address has a password or a key in it, and a subscription is stored for good. Write "
            f"${{{_PREFIX}NAME}} in its place, and set that variable wherever the fetch runs."
        )


def _variable(name: str) -> str:
    if not name.startswith(_PREFIX):
        raise InputError(
            f"The address names ${{{name}}}, but only variables that start with {_PREFIX} are read. Rename it."
        )
    return name


def _outside_our_requests(_: logging.LogRecord) -> bool:
    return not _is_asking.get()


@contextmanager
def libraries_silenced(loggers: Iterable[str] = _CHATTY) -> Iterator[None]:
    """httpx logs each URL, and httpcore logs a session's tokens before we have seen them. Only in this thread."""
    for name in loggers:
        logging.getLogger(name).addFilter(_outside_our_requests)
    token = _is_asking.set(True)
    try:
        yield
    finally:
        _is_asking.reset(token)
