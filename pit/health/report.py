"""Every market's measures under one banner."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

import pandas as pd
import pyarrow as pa

from pit import results, times
from pit.errors import counted, some
from pit.health.measures import AMBER, GREEN, RED, TIERS, UNKNOWN, Measure, Tier, worst
from pit.results import frame_of, table_of

_MEASURES = dict.fromkeys(("symbol", "source", "interval", "tier", "measure"), "text") | {"value": "float"}
_MEASURES |= dict.fromkeys(("unit", "status", "detail"), "text")
_MARKETS = {"symbol": "text", "source": "text", "open": "bool"} | dict.fromkeys(TIERS, "text")
# Without these nothing says that a market is alive, so the banner cannot be green.
_VITAL = ("age", "read", "handoff", "capture", "tick_age")


class Report(results.Result):
    """`to_pandas()` has a row for each market, tier and measure. `reasons` are sentences, the gravest first."""

    def __init__(self, tiers: list[Tier], others: Sequence[tuple[str, str]], now: int, ref: str) -> None:
        """`others` are the statuses and sentences of what is not a market."""
        self._tiers = sorted(tiers, key=lambda each: (each.symbol, each.source, TIERS.index(each.name)))
        self.time: datetime = times.to_datetime(now)
        self.ref = ref
        reasons = [*others, *_reasons(self._tiers)]
        if not tiers:
            reasons.append((AMBER, "There is no market to judge: no bars have been loaded, and no capture has run."))
        self.banner: str = worst([GREEN, *(status for status, _ in reasons)])
        self.reasons: list[str] = [text for each in (RED, AMBER, GREEN) for status, text in reasons if status == each]

    def to_arrow(self) -> pa.Table:
        return table_of(_MEASURES, ((*tier[:4], *each) for tier in self._tiers for each in tier.measures), self.ref)

    def markets(self) -> pd.DataFrame:
        """A row for each market: whether it is open, and each tier's worst status, or null if it has no such tier."""
        markets: dict[tuple[str, str], list[Tier]] = defaultdict(list)
        for tier in self._tiers:
            markets[tier.symbol, tier.source].append(tier)
        return frame_of(_MARKETS, ((*key, _is_open(own), *_worst(own)) for key, own in markets.items()), self.ref)

    def __repr__(self) -> str:
        return "\n".join([f"<pit health: {self.banner}, as of {self.ref}>", *self.reasons])


def _is_open(tiers: list[Tier]) -> bool | None:
    return max((each.open for each in tiers if each.open is not None), default=None)


def _worst(tiers: list[Tier]) -> list[str | None]:
    statuses = ([each.status for tier in tiers if tier.name == name for each in tier.measures] for name in TIERS)
    return [worst(each) if each else None for each in statuses]


def _reasons(tiers: list[Tier]) -> list[tuple[str, str]]:
    """A sentence for each tier, measure and status, however many markets share it."""
    alike: dict[tuple[str, str, str], list[tuple[Tier, Measure]]] = defaultdict(list)
    blind = 0
    for tier in tiers:
        is_down = any(each.name == "capture" and each.status in (AMBER, RED) for each in tier.measures)
        for each in tier.measures:
            if each.status == UNKNOWN and is_down:  # the capture's own reason says why
                continue
            if each.status in (AMBER, RED) or (each.status == UNKNOWN and each.name in _VITAL):
                alike[tier.name, each.name, each.status].append((tier, each))
            else:
                blind += each.status == UNKNOWN
    found = []
    for (name, measure, status), cases in alike.items():
        symbols = list(dict.fromkeys(tier.symbol for tier, _ in cases))
        market, first = cases[0]
        example = f"{market.symbol} ({market.source}): {first.detail}"
        text = f"{name.capitalize()} {measure.replace('_', ' ')} is {status} for {some(symbols, 3)}. {example}"
        found.append((AMBER if status == UNKNOWN else status, text))
    if blind:
        found.append((GREEN, f"{counted(blind, 'lesser measure')} could not be computed."))
    return found
