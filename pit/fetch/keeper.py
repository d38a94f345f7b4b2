"""Putting replies into the ledger, and counting what they did."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from pit import times
from pit.fetch.report import Outcome, Status
from pit.ledger.commits import Ledger
from pit.load.intake import Intake
from pit.load.loader import Loader
from pit.load.receipt import Receipt
from pit.load.running import run
from pit.load.unread import record_unread, unread
from pit.loaders import Document
from pit.loaders.vendors.replies import Refusal, Reply
from pit.reference.deliveries import FeedName

_ARGUMENTS = {"rates": "series", "members": "universe"}  # what names a subject, where that is not `symbol`
_COUNTED = ("rows", "new", "revised", "actions", "joined", "left")


class Keeper:
    """For one subject of one feed."""

    def __init__(self, ledger: Ledger, load: Loader, feed: FeedName, name: str) -> None:
        self.ledger, self.load, self.feed, self.name = ledger, load, feed, name
        self.counts: Counter[str] = Counter()
        self.note = f"Fetch {feed.kind} of {name} from {feed.source}"

    def keep(
        self,
        reply: Reply,
        name: str,
        subject: str | None,
        *,
        empty: bool = False,
        kind: str | None = None,
        known: int | None = None,
        **options: Any,
    ) -> Receipt:
        """Load a reply: by default into this feed, and as known when it was received."""
        feed = self.feed if kind is None else FeedName(kind, self.feed.source, "")
        known = reply.received if known is None else known
        document = Document(name, reply.content)
        if empty:
            return self._record_unread(feed, document, [subject or self.name], known, None)
        if subject is not None:
            options[_ARGUMENTS.get(feed.kind, "symbol")] = subject
        if feed.kind == "bars":
            options["interval"] = feed.feed
        try:
            receipt: Receipt = getattr(self.load, feed.kind)(
                document, source=feed.source, known_at=times.to_datetime(known), note=self.note, **options
            )
        # InputError is among these. The rest are from a reply so odd that its reader fails, which must stop no other.
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
            raise Refusal(f"The reply cannot be read. {error}", reply) from None
        return receipt

    def count(self, *receipts: Receipt) -> None:
        """Once they are committed."""
        for receipt in receipts:
            self.counts.update({name: getattr(receipt, name) for name in _COUNTED}, replies=1, kept=1)

    def count_repeat(self) -> None:
        self.counts.update(replies=1, repeats=1)

    def refuse(self, refusal: Refusal, reason: str, feeds: Sequence[FeedName], subjects: list[str]) -> None:
        document = Document(f"{self.name} refusal", b"" if refusal.reply is None else refusal.reply.content)
        with self.ledger.write(f"{self.note}: refused"):
            for feed in feeds:
                self._record_unread(feed, document, subjects, times.now(), reason)

    def outcome(self, status: Status | None = None, reason: str | None = None) -> Outcome:
        counts = self.counts
        kind, source, feed = self.feed
        if status is None and any(counts[name] for name in ("new", "revised", "joined", "left")):
            status = "stored"
        elif status is None:
            status = "empty" if counts["kept"] and not counts["rows"] else "unchanged"
        numbers = {name: counts[name] for name in ("replies", *_COUNTED[1:])}
        return Outcome(source, kind, self.name, feed if kind == "bars" else None, status, reason=reason, **numbers)

    def _record_unread(
        self, feed: FeedName, document: Document, subjects: list[str], known: int, reason: str | None
    ) -> Receipt:
        """A refusal; or a reply that says there is nothing, perhaps as an error that no reader takes."""

        def record(intake: Intake) -> None:
            for arrival in intake.arrivals([document], partial(unread, subjects)):
                record_unread(intake, arrival)

        return run(self.ledger, record, feed, {"known_at": times.to_datetime(known), "note": self.note}, refused=reason)
