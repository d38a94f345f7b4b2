"""Which listings a vendor's symbol may be. A match that anything speaks against, or that has a rival, is ambiguous."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

from pit.reference.book import major_currency
from pit.reference.listings import checked_isin


class Exchange(NamedTuple):
    mic: str
    calendar: str
    suffixes: tuple[str, ...]


class Evidence(NamedTuple):
    """One row of holdings or of metadata."""

    file: int
    line: int
    row: dict[str, Any]


def _squashed(text: str) -> str:
    """BRK.B, BRK-B and BRKB are one, and so are 0700 and 700."""
    return re.sub(r"^0+(?=\d+$)", "", re.sub(r"[\W_]", "", text).upper())


@cache
def _exchanges() -> dict[str, Exchange]:
    """By each of their names."""
    listed = tomllib.loads(resources.files(__package__).joinpath("exchanges.toml").read_text("utf-8"))
    return {
        _squashed(name): Exchange(mic, each.get("calendar", mic), tuple(each["suffixes"]))
        for mic, each in listed.items()
        for name in (mic, *each["names"])
    }


def _readings(symbol: str) -> Iterator[tuple[str, str]]:
    """As a ticker and a suffix. MKC.V may be a class of shares, or a listing in Vancouver."""
    ticker, _, suffix = symbol.upper().rpartition(".")
    if ticker and suffix and any(suffix in each.suffixes for each in _exchanges().values()):
        yield _squashed(ticker), suffix
    yield _squashed(symbol), ""


def by_ticker(evidence: list[Evidence]) -> dict[str, list[Evidence]]:
    found: dict[str, list[Evidence]] = {}
    for each in evidence:
        found.setdefault(_squashed(each.row["symbol"]), []).append(each)
    return found


def candidates(
    symbol: str, record: dict[str, Any], index: dict[str, list[Evidence]]
) -> list[tuple[Evidence, dict[str, Any]]]:
    """`record` has the details that the store holds already."""
    found: dict[tuple[Any, ...], tuple[Evidence, dict[str, Any], list[str]]] = {}
    for ticker, suffix in _readings(symbol):
        for each in index.get(ticker, []):
            exchange = _exchanges().get(_squashed(each.row.get("exchange", "")))
            if suffix and exchange is not None and suffix not in exchange.suffixes:
                continue
            match = {name: each.row.get(name) for name in ("isin", "currency", "name")}
            match |= {
                "exchange": exchange.mic if exchange else each.row.get("exchange"),
                "calendar": exchange and exchange.calendar,
            }
            doubts = list(_doubts(symbol, suffix, each.row["symbol"], exchange, match, record))
            listing = match["isin"] or _squashed(match["name"] or ""), match["exchange"]
            found.setdefault(listing, (each, match, doubts))
    rivals = [f"one of {len(found)} listings with this ticker"] if len(found) > 1 else []
    for number, (each, match, doubts) in enumerate(found.values(), 1):
        against = rivals + doubts
        match.update(candidate=number, status="ambiguous" if against else "proposed", evidence=_said(each.row, against))
    return [(each, match) for each, match, _ in found.values()]


def _doubts(
    symbol: str, suffix: str, written: str, exchange: Exchange | None, match: dict[str, Any], record: dict[str, Any]
) -> Iterator[str]:
    """Also drops an ISIN that is not valid."""
    if match["isin"] is not None:
        try:
            match["isin"] = checked_isin(match["isin"])
        except ValueError:
            yield f"the ISIN {match['isin']} is not valid"
            match["isin"] = None
    own_suffix = written == symbol and len(list(_readings(symbol))) > 1  # the vendor's own metadata
    if exchange is None and suffix:
        yield f"nothing shows that it is the listing of .{suffix}"
    elif (
        exchange is not None
        and suffix not in exchange.suffixes
        and not own_suffix
        and record["calendar"] != exchange.calendar
    ):
        yield f"it is listed on {exchange.mic}, and {symbol} has no suffix to say so"
    for name in ("isin", "calendar", "currency"):
        plain: Any = (lambda text: major_currency(text)[0]) if name == "currency" else str
        if match[name] and record[name] and plain(match[name]) != plain(record[name]):
            yield f"the store has the {name} {record[name]}"


def _said(row: dict[str, Any], doubts: list[str]) -> str:
    listed = ", ".join(row[name] for name in ("symbol", "name", "exchange") if name in row)
    return f"Listed as {listed}" + (f"; but {'; '.join(doubts)}" if doubts else "")
