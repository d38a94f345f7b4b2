"""Proposed matches of vendors' symbols to listings. They change nothing until they are approved."""

from typing import Literal

from pit.ledger.kinds import Fact
from pit.reference import history


class Match(Fact):
    source: str  # of the evidence
    symbol: str
    candidate: int  # from 1, among the symbol's
    status: Literal["proposed", "ambiguous"]
    isin: str | None = None
    exchange: str | None = None
    calendar: str | None = None
    currency: str | None = None
    name: str | None = None
    evidence: str


KIND = history.Record("matches", "match", Match, key=("source", "symbol", "candidate"))
