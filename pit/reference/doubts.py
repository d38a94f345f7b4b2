"""Values whose level is in doubt, and what to tell whoever asks for one."""

import shlex
from enum import IntEnum
from typing import Any

from pit.errors import LevelError
from pit.reference.deliveries import Delivery

DOUBT_BITS = 3  # a bar's doubt holds a Doubt, and above it the delivery at fault


def doubt_kinds(doubts: Any) -> Any:
    return doubts & ((1 << DOUBT_BITS) - 1)


class Doubt(IntEnum):
    """Why a delivered value cannot be turned into an as-traded one."""

    NO_BASIS = 1
    NO_BASIS_DATE = 2
    DOUBLED_SPLIT = 3
    NO_CLOSE = 4
    BAD_CASH = 5
    NO_ACTIONS = 6  # matters only to as-traded reads


def doubted(doubt: Doubt, ticker: str, delivery: Delivery) -> LevelError:
    declare, load = f"pit declare --delivery {delivery.id}", load_actions(ticker, delivery.row.source)
    problem = {
        Doubt.NO_BASIS: f"has no declared basis, so its values may or may not reflect a later action. "
        f"Say which: `{declare} --basis raw` (as traded), or split, or total",
        Doubt.NO_BASIS_DATE: f"is restated, and an action lies between its last row and its load, so it may or may not "
        f"reflect that action. Say when it was downloaded: `{declare} --known-at DATE` (or --basis-date)",
        Doubt.DOUBLED_SPLIT: "is restated for two equal splits within a week, which is one split reported twice. "
        "Void the delivery that has the wrong one: `pit void N --reason ...`",
        Doubt.NO_CLOSE: f"is restated for cash paid after its last bar, and the close before that ex-date is unknown. "
        f"Load the bars up to it, or correct the basis date: `{declare} --basis-date DATE`",
        Doubt.BAD_CASH: f"is restated for cash that cannot be right. See `pit actions {shlex.quote(ticker)}`; "
        f"correct the action with `{load}`",
        Doubt.NO_ACTIONS: f"{'is restated' if delivery.basis else 'has no declared basis'}, and its actions were never "
        f"loaded up to its date, so as-traded prices are unknown. Load them, even if there are none: `{load}`. "
        f"If it is as traded, say so: `{declare} --basis raw`",
    }
    return LevelError(f"{ticker}: {delivery} {problem[doubt]}.")


def load_actions(ticker: str, source: str) -> str:
    return f"pit load actions FILE --symbol {shlex.quote(ticker)} --source {shlex.quote(source)}"
