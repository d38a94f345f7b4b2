"""Which of an input's headers plays which role."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

from pit.errors import InputError, some

# Headers given to an index that has no name.
DATE_INDEX = "index"
SYMBOL_INDEX = "index_symbol"

SYMBOL = ("ticker", "ticker_symbol", "act_symbol", "sym", SYMBOL_INDEX)
DATE = ("date", "datetime", "timestamp", "dates")
START = ("start_date", "valid_from", "from", "from_date")
END = ("end_date", "valid_to", "to", "to_date", "thru")
SETTLEMENT = ("settle", "settlement", "settlement_price", "settle_price", "px_settle")
DETAILS = {
    "isin": (),
    "name": ("security_name", "company_name", "security", "company"),
    "exchange": ("listing_exchange",),
    "currency": ("ccy",),
    "asset_class": (),
    "sector": ("gics_sector",),
}
KNOWN_AT = ("known",)


@lru_cache(maxsize=4096)
def squashed(header: str) -> str:
    """A header without its case, spaces or punctuation."""
    return re.sub(r"[^\w%]|_", "", header).casefold()


@lru_cache(maxsize=4096)
def snake_case(header: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header.replace("%", " percent "))
    return "_".join(re.findall(r"[^\W_]+", spaced)).lower()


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

    def recognised(self, names: set[str], chosen: Mapping[str, str]) -> set[str]:
        """Those of some squashed headers that have a role."""
        return names & self._roles.keys() | names & set(map(squashed, chosen.values()))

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
        taken = {*found.values(), *(at for header in ignored for at in _all(names, squashed(header)))}
        present = self.roles_among(headers)
        for role in (role for role in self._spellings if role in present and role not in found):
            matches = [
                at for name in self._spellings[role] if name in names for at in _all(names, name) if at not in taken
            ]
            if not matches:
                continue
            if len(matches) > 1 and names[matches[0]] == names[matches[1]]:
                raise InputError(f"{title} has two columns called {headers[matches[0]]!r}. Rename or remove one.")
            found[role] = matches[0]
        return found

    def role_named(self, name: str) -> str:
        if squashed(name) in self._roles:
            return self._roles[squashed(name)]
        if self.extras:
            return snake_case(name)
        raise InputError(f"columns= names {name!r}, which is not loaded. Use one of {some(self._spellings, 20)}.")


def _all(names: list[str], name: str) -> list[int]:
    return [position for position, other in enumerate(names) if other == name]
