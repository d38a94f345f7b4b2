"""Which of an input's headers plays which role."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

from pit.errors import InputError, some

# Headers given to an index that has no name.
DATE_INDEX = "index"
SYMBOL_INDEX = "index_symbol"

SYMBOL = (
    "ticker",
    "ticker_symbol",
    "act_symbol",
    "sym",
    "stock_symbol",
    "stock_ticker",
    "trading_symbol",
    SYMBOL_INDEX,
)
# These name the symbol in some files, and something else in others.
CODES = ("code", "stock_code", "security_code", "ts_code", "ric", "epic", "instrument", "pair", "permno")
DATE = ("date", "datetime", "timestamp", "dates")
START = ("start_date", "valid_from", "from", "from_date", "effective_from", "date_from")
END = ("end_date", "valid_to", "to", "to_date", "thru", "effective_to", "date_to")
SETTLEMENT = ("settle", "settlement", "settlement_price", "settle_price", "px_settle")
DETAILS = {
    "isin": ("isin_code",),
    "name": ("security_name", "company_name", "security", "company"),
    "exchange": ("listing_exchange",),
    "currency": ("ccy", "price_currency"),
    "asset_class": (),
    "sector": ("gics_sector",),
}
KNOWN_AT = ("known",)

_PRICES = {"open": "opening", "high": "highest", "low": "lowest", "close": "closing"}
_CURRENCIES = ("usd", "eur", "gbp", "gbx", "chf", "jpy", "cad", "aud", "hkd", "cny", "inr")
# Less usual headers. One takes a role only if the role has no usual header, and no second such one.
_RARER = {
    **{
        price: (word, f"{word}_price", f"{price}_price", f"price_{price}", *(price + each for each in _CURRENCIES))
        for price, word in _PRICES.items()
    },
    "volume": ("trading_volume", "traded_volume", "volume_traded", "share_volume", "volume_shares", "shares_traded"),
    "time": ("time_utc", "time_gmt", "utc_time", "gmt_time", "local_time", "datetime_utc", "timestamp_utc"),
    "date": (
        *("trading_date", "price_date", "quote_date", "exchange_date", "business_date", "as_of_date", "date_utc"),
        *("ts", "ts_event", "window_start", "start_time", "snapped_at", "dt", "dtyyyymmdd"),
    ),
}


@lru_cache(maxsize=4096)
def squashed(header: str) -> str:
    """A header without its case, spaces or punctuation."""
    return re.sub(r"[^\w%]|_", "", header).casefold()


@lru_cache(maxsize=4096)
def snake_case(header: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header.replace("%", " percent "))
    return "_".join(re.findall(r"[^\W_]+", spaced)).lower()


def is_code(header: str) -> bool:
    return squashed(header) in map(squashed, CODES)


def is_in_utc(header: str) -> bool:
    """As "Gmt time" and "Date (UTC)" are, and "Time (UTC+2)" is not."""
    return not re.search(r"\d", header) and not {"utc", "gmt"}.isdisjoint(snake_case(header).split("_"))


def is_row_number(header: str) -> bool:
    """Whether this is what pandas calls an index that has no name."""
    return bool(re.fullmatch(r"|index|(unnamed|level)\d+", squashed(header)))


class Vocabulary:
    """The roles of one kind of input, each with the other headers that it goes by, best first."""

    def __init__(
        self, kind: str | None, roles: Mapping[str, Sequence[str]], numeric: Sequence[str] = (), extras: bool = False
    ) -> None:
        self.kind = kind  # None for any
        self.numeric = frozenset(numeric)
        self.extras = extras  # whether other columns are loaded, and a caller may name a role of their own
        self._last: tuple[object, dict[str, int]] | None = None
        self._spellings = {role: dict.fromkeys(map(squashed, (role, *others))) for role, others in roles.items()}
        self._roles = {name: role for role, names in self._spellings.items() for name in names}
        self._rarer = {role: set(map(squashed, names)) for role, names in _RARER.items() if role in roles}
        self._known = set(self._roles).union(*self._rarer.values())

    def recognised(self, names: set[str], chosen: Mapping[str, str]) -> set[str]:
        """Those of some squashed headers that have a role."""
        return names & self._known | names & set(map(squashed, chosen.values()))

    def roles_among(self, headers: Sequence[str]) -> set[str]:
        return {self._roles[name] for name in map(squashed, headers) if name in self._roles}

    def accepts(self, role: str) -> bool:
        return self.extras or role in self._spellings

    def positions(
        self, headers: Sequence[str], chosen: Mapping[str, str], title: str, ignored: Collection[str] = ()
    ) -> dict[str, int]:
        """The position of each role that is present. `chosen` is the caller's own mapping, which comes first."""
        key = (tuple(headers), tuple(chosen.items()), tuple(ignored))
        last = self._last  # the files of a folder have one header
        if last is None or last[0] != key:
            last = self._last = key, self._positions(headers, chosen, title, ignored)
        return dict(last[1])

    def _positions(
        self, headers: Sequence[str], chosen: Mapping[str, str], title: str, ignored: Collection[str]
    ) -> dict[str, int]:
        names = [squashed(header) for header in headers]
        found = {}
        for role, header in chosen.items():
            if not isinstance(header, str) or squashed(header) not in names:
                raise InputError(f"{title} has no column {header!r}. In columns=, use one of {some(headers, 20)}.")
            position = headers.index(header) if header in headers else names.index(squashed(header))
            found[self.role_named(role)] = position
        wanted = self._known - set(map(squashed, ignored))
        free = {at: name for at, name in enumerate(names) if name in wanted and at not in found.values()}
        for role, spellings in self._spellings.items():
            best = next((name for name in spellings if name in free.values()), None)
            if role in found or best is None:
                continue
            first, *twins = (at for at, name in free.items() if name == best)
            if twins:
                raise InputError(f"{title} has two columns called {headers[first]!r}. Rename or remove one.")
            found[role] = first
        return found | self._by_rarer_headers(free, found)

    def _by_rarer_headers(self, free: dict[int, str], found: dict[str, int]) -> dict[str, int]:
        filled = {*found, "date"} if "time" in found else set(found)  # beside a time, such a date is another one
        fitting = {
            role: [at for at, name in free.items() if name in spellings and at not in found.values()]
            for role, spellings in self._rarer.items()
            if role not in filled
        }
        return {role: positions[0] for role, positions in fitting.items() if len(positions) == 1}

    def role_named(self, name: str) -> str:
        if squashed(name) in self._roles:
            return self._roles[squashed(name)]
        if self.extras:
            return snake_case(name)
        raise InputError(f"columns= names {name!r}, which is not loaded. Use one of {some(self._spellings, 20)}.")
