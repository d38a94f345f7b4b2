"""What the importers share: several loads as one commit, with one receipt."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any

from pit.ledger.commits import Ledger, Writer
from pit.load.options import Options
from pit.load.receipt import Receipt
from pit.reference.declarations import flag

_NOT_COUNTS = ("commit", "deliveries", "ignored")


def as_one_commit(
    ledger: Ledger, options: Options, note: str, loads: Callable[[Writer, Options], Iterable[Receipt]]
) -> Receipt:
    """In a dry run each load sees those before it, and all are then taken back."""
    dry_run = flag(options.get("dry_run", False), "dry_run")
    with ledger.write(keep=not dry_run) as writer:
        if writer.done_before is not None:
            return Receipt(writer.done_before)
        each: Options = {**options, "dry_run": False, "note": options.get("note") or note}
        receipts = list(loads(writer, each))
    counts: dict[str, Any] = {
        name: sum(getattr(receipt, name) for receipt in receipts)
        for name in asdict(Receipt(None))
        if name not in _NOT_COUNTS
    }
    ignored = tuple(dict.fromkeys(name for receipt in receipts for name in receipt.ignored))
    if dry_run:
        return Receipt(None, ignored=ignored, **counts)
    deliveries = tuple(sorted(number for receipt in receipts for number in receipt.deliveries))
    return Receipt(max(receipt.commit or 0 for receipt in receipts), deliveries, ignored=ignored, **counts)
