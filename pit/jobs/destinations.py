"""Sending through Apprise. Its addresses are secrets, so a destination is known by its place in the list."""

import logging
import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from pit.errors import InputError, PitError
from pit.extras import needing
from pit.loaders.vendors.secrets import libraries_silenced

_MOST_LINES = 20  # of one alert
_NOTIFY_TYPES = {"green": "success", "amber": "warning", "red": "failure"}
_CHATTY = ("apprise", "urllib3", "requests", "requests_oauthlib", "oauthlib")


class UndeliveredError(PitError):
    """A destination did not take an alert."""


class Destination:
    def __init__(self, number: int, url: str) -> None:
        self.number, self._url = number, url

    def check(self) -> None:
        self._client()

    def send(self, subject: str, lines: Sequence[str], status: str) -> None:
        """The latest lines, if there are many."""
        if len(lines) > _MOST_LINES:
            lines = [f"({len(lines) - _MOST_LINES:,} earlier changes are left out.)", *lines[-_MOST_LINES:]]
        client = self._client()
        with _silenced():
            if not client.notify(
                "\n".join(lines), f"pit {status}: {subject}", _NOTIFY_TYPES[status], body_format="text"
            ):
                raise UndeliveredError(
                    f"Alert address {self.number} ({client[0].service_name}) was not reached, or refused the alert. "
                    "Try it with `pit jobs check --alert`; the `apprise` command tells more."
                )

    def _client(self) -> Any:
        with needing("jobs", "Sending alerts"):
            import apprise

        client = apprise.Apprise(asset=apprise.AppriseAsset(app_id="pit", async_mode=False))
        url = re.sub(r"\$\{(\w+)\}", lambda found: self._variable(found[1]), self._url)
        with _silenced():
            try:
                understood = client.add(url) and len(client) == 1
            except Exception:  # its text may quote the address
                understood = False
        if not understood:
            raise InputError(f"Alert address {self.number} is not one that Apprise knows. Give one, as in slack://...")
        return client

    def _variable(self, name: str) -> str:
        if not (value := os.environ.get(name, "").strip()):
            raise InputError(f"Alert address {self.number} needs {name}, which is not set. Set it where the jobs run.")
        return value


def destinations(urls: Sequence[str]) -> list[Destination]:
    return [Destination(number, url) for number, url in enumerate(urls, 1)]


def _silenced() -> AbstractContextManager[None]:
    """These libraries log addresses, paths and replies."""
    return libraries_silenced(
        [name for name in list(logging.root.manager.loggerDict) if name.partition(".")[0] in _CHATTY]
    )
