"""The jobs that there are. Those that are overdue together run in this order."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from pit import times
from pit.errors import InputError
from pit.health.thresholds import Thresholds
from pit.jobs import checking, fetching, markets, verifying
from pit.jobs.work import Done
from pit.live.settings import GapSettings, SweepSettings, settings_of
from pit.reference.declarations import flag, positive, text


class Option(NamedTuple):
    check: Callable[[Any, str], object]  # of its value, given its name
    example: str = ""  # for the first file


@dataclass(frozen=True)
class Kind:
    work: Callable[..., Done]
    does: str
    schedule: str
    timeout: str
    options: Mapping[str, Option] = field(default_factory=dict)


def _path(value: Any, name: str) -> None:
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise InputError(f"{name}={value!r:.80} is not a path. On Windows, write it in single quotes.")


def _symbols(value: Any, name: str) -> None:
    if not isinstance(value, list) or not value:
        raise InputError(f'{name}={value!r:.80} is not a list of symbols. Write ["AAPL", "MSFT"], or leave it out.')
    for each in value:
        text(each, name)


def _thresholds(value: Any, name: str) -> None:
    if not isinstance(value, dict):
        raise InputError(f"{name}={value!r:.80} is not a table. Write {{ stale_hours = 72 }}.")
    Thresholds.of(value)


def _settings(kind: Any, **examples: str) -> dict[str, Option]:
    """Every one that `store.live` takes."""

    def check(value: Any, name: str) -> object:
        return settings_of(kind, {name: value})

    return _NARROWING | {each.name: Option(check, examples.get(each.name, "")) for each in fields(kind)}


_NARROWING: dict[str, Option] = {"symbols": Option(_symbols, '["BTCUSDT"]'), "source": Option(text, '"binance"')}
_ASKING: dict[str, Option] = {"attempts": Option(positive, "5")}
KINDS = {
    "universes": Kind(fetching.refresh_universes, "Refresh the subscribed lists", "0 2 * * *", "30min", _ASKING),
    "terms": Kind(fetching.fetch_terms, "Fetch the broker's dealing terms", "15 2 * * *", "2h", _ASKING),
    # Twice a day, since health takes bars to be fresh for 16 hours.
    "prices": Kind(fetching.fetch_prices, "Fetch the subscribed bars and rates", "30 2,14 * * *", "3h", _ASKING),
    "actions": Kind(
        fetching.fetch_actions,
        "Ask again for recent dividends and splits",
        "30 3 * * *",
        "2h",
        {"back": Option(times.duration, '"90d"')} | _ASKING,
    ),
    "refetch": Kind(
        markets.refetch_gaps,
        "Fetch gaps in intraday bars again",
        "15 4 * * *",
        "2h",
        _settings(GapSettings, shortest='"30min"') | _ASKING,
    ),
    "futures": Kind(checking.check_futures, "Check every future anew", "45 4 * * *", "1h"),
    "battery": Kind(
        checking.run_battery, "Validate the datasets that are due", "0 5 * * *", "1h", {"full": Option(flag, "false")}
    ),
    "coverage": Kind(
        checking.summarise_coverage,
        "Summarise gaps and missing actions",
        "30 5 * * *",
        "30min",
        {"last": Option(positive, "252")},
    ),
    "verify": Kind(
        verifying.verify,
        "Verify the ledger against the saved digest, and save the new one",
        "0 6 * * *",
        "2h",
        {"digest": Option(_path, f'"{verifying.DIGEST}"'), "incremental": Option(flag, "false")},
    ),
    "sweep": Kind(
        markets.sweep_hours,
        "Find hours with minute bars but no hourly bar, and fetch them",
        "10 * * * *",
        "30min",
        _settings(SweepSettings, minute_only="false") | {"fetch": Option(flag, "true")} | _ASKING,
    ),
    "status": Kind(
        markets.post_status,
        "Judge each market's health, and tell when the banner changes",
        "*/5 * * * *",
        "5min",
        {"symbols": _NARROWING["symbols"], "thresholds": Option(_thresholds, "{ stale_hours = 48 }")},
    ),
}
