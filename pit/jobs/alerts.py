"""Telling of each change once. What was told, and what still waits, is on the board, so any process can go on."""

import logging
import secrets
import time
from collections.abc import Sequence

from pit.board import Board, Reading
from pit.board.jobs import ALERTS, COLOURS, PLANS, SERVICES, JobState, job_states, minute
from pit.errors import InputError, PitError
from pit.jobs.destinations import Destination, destinations

BANNER = "banner"  # a topic, and its one key: what the job `status` last found
_TOLD, _OUTBOX = "told", "outbox"
_MOST_WAITING = 200
_TURN_SECONDS = 60

log = logging.getLogger("pit.jobs")


class Alerts:
    def __init__(self, board: Board, store_name: str, urls: Sequence[str]) -> None:
        self._board, self.store_name = board, store_name
        self.destinations = destinations(urls)

    def check(self) -> None:
        for destination in self.destinations:
            destination.check()

    def send_test(self) -> None:
        if not self.destinations:
            raise InputError("The file of jobs has no alert addresses. Give `urls` under [alerts].")
        for destination in self.destinations:
            destination.send(self.store_name, ["This is a test."], "green")

    def add_news(self, job: str, sentences: Sequence[str], now: int) -> None:
        if sentences and self.destinations:
            news = _waiting([JobState(job, "amber", shortened(sentences))], now, "{0.name}: {0.detail}")
            self._board.post(_OUTBOX, news, now, _MOST_WAITING)

    def watch(self, now: int) -> None:
        """Note what has changed, and send all that waits."""
        if not self.destinations:
            self._board.remove(SERVICES, self._board.latest(SERVICES).keys() & {ALERTS})
            return
        deadline = time.monotonic() + _TURN_SECONDS
        while time.monotonic() < deadline:
            with self._board.holding(ALERTS) as taken:
                if taken:
                    self._note_changes(now)
                    return self._deliver(now)
            time.sleep(0.1)

    def _note_changes(self, now: int) -> None:
        found = self._board.topics(_TOLD, BANNER, PLANS)
        states = [each for each in job_states(self._board, now) if each.name != ALERTS]
        if "status" in found[PLANS]:
            states += [JobState(name, **each.values) for name, each in found[BANNER].items()]
        before = found[_TOLD][ALERTS].values if found[_TOLD] else {}
        after = {each.name: each.status for each in states}
        if after != before:
            changed = [each for each in states if each.status != before.get(each.name, "green")]
            waiting = _waiting(changed, now, "{0.name} is {0.status}. {0.detail}")
            self._board.post_topics({_TOLD: {ALERTS: after}, _OUTBOX: waiting}, now, _MOST_WAITING)

    def _deliver(self, now: int) -> None:
        found, faults = self._board.topics(_OUTBOX, SERVICES), []
        outbox = found[_OUTBOX]
        for destination in self.destinations:
            try:
                self._deliver_to(destination, outbox, now)
            except PitError as error:
                faults.append(str(error))
        everyone = {each.number for each in self.destinations}
        self._board.remove(_OUTBOX, [key for key, each in outbox.items() if everyone <= set(each.values["sent"])])
        detail = f"They are not getting through, and will be tried again. {shortened(faults)}"
        state = {"status": "amber", "detail": detail} if faults else {"status": "green", "detail": "None is waiting."}
        if ALERTS not in found[SERVICES] or found[SERVICES][ALERTS].values != state:
            self._board.post(SERVICES, {ALERTS: state}, now)
            if faults:
                log.warning("Alerts: %s", detail)

    def _deliver_to(self, destination: Destination, outbox: dict[str, Reading], now: int) -> None:
        own = {key: each.values for key, each in outbox.items() if destination.number not in each.values["sent"]}
        if not own:
            return destination.check()  # so that a missing variable shows before it matters
        worst = max((each["status"] for each in own.values()), key=COLOURS.index)
        destination.send(self.store_name, [each["line"] for each in own.values()], worst)
        for each in own.values():
            each["sent"].append(destination.number)
        self._board.post(_OUTBOX, own, now, _MOST_WAITING)


def _waiting(states: Sequence[JobState], now: int, form: str) -> dict[str, dict[str, object]]:
    """The keys sort by time."""
    lines = ((each.status, f"{minute(now)}: {form.format(each)}") for each in states)
    return {
        f"{now:020} {place:02} {secrets.token_hex(4)}": {"status": status, "line": line, "sent": []}
        for place, (status, line) in enumerate(lines)
    }


def shortened(sentences: Sequence[str], most: int = 1500) -> str:
    """On one line, and small enough for the board."""
    whole = " ".join(" ".join(sentences).split())
    whole = "".join(each if each.isprintable() else "?" for each in whole[: most + 1])
    return whole if len(whole) <= most else f"{whole[:most]}..."
