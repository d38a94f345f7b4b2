"""The actions that apply to one source's bars, as one event for each instrument and ex-date."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pit.arrays import NO_INTS, Array, Columns, Each, firsts, grown, lasts, matches, mix, pick, take, where
from pit.reference import labels
from pit.reference.actions import DELISTING, Splits, is_cash, is_latest
from pit.reference.resolve import day_key, key_owner
from pit.reference.sources import is_implied
from pit.times import DAWN, FOREVER

# The major currency of each minor unit, of which there are a hundred.
_MINOR_UNITS = {"GBX": "GBP", "GBp": "GBP", "ZAC": "ZAR", "ZAc": "ZAR", "ILA": "ILS", "USX": "USD"}
_FEW = 100


class Book:
    """`chosen` has each instrument's source, as a position in `sources`, or a negative code from `sources.choose`.

    `signatures` has a hash of all that each instrument's actions depend on. Only those whose signature differs in an
    earlier book are `read` again, so a day's dividends cost what they add.
    """

    def __init__(
        self,
        sources: list[str],
        chosen: Array,
        signatures: Array,
        read: Callable[[Array], Columns],
        earlier: "Book | None",
    ) -> None:
        self.sources, self.chosen, self.signatures = sources, chosen, signatures
        size = max(len(chosen), 0 if earlier is None else len(earlier.chosen))
        stale = grown(signatures, size, 0) != grown(NO_INTS if earlier is None else earlier.signatures, size, 0)
        self._read = read
        versions = read(stale[: len(chosen)])
        self._events: Columns = _events(versions)
        self._awkward: Columns = _awkward(versions)
        if earlier is not None:
            self._awkward = _spliced(earlier._awkward, self._awkward, stale.nonzero()[0])
            self._events = _spliced(earlier._events, self._events, stale.nonzero()[0])
        events, self.splits = self._events, Splits(self._awkward)
        self.keys, self.instrument, self.ex_date = events["place"], events["instrument"], events["ex_date"]
        self.ratio, self.doubled, self.settled = events["ratio"], events["doubled"], events["settled"]
        self.first_event = self.instrument.searchsorted(np.arange(len(chosen) + 1))

    @cached_property
    def versions(self) -> Columns:
        """Every version of every action. Reads of bars do without most of them."""
        return self._read(np.ones(len(self.chosen), bool))

    @cached_property
    def implied(self) -> Array:
        """The instruments whose only actions are the cash that adjusted closes imply."""
        return np.isin(self.chosen, [at for at, name in enumerate(self.sources) if is_implied(name)])

    @cached_property
    def delistings(self) -> Columns:
        return take(self._awkward, self._awkward["type"] == DELISTING)

    @cached_property
    def _hashes(self) -> list[Array]:
        return [np.concatenate([[0], self._events[name].cumsum()]) for name in ("split_hash", "cash_hash")]

    def after(self, instruments: Array | int, days: Array | int) -> Array:
        """The first event of each instrument that is later than its day."""
        wanted = day_key(instruments, days)
        if wanted.size < _FEW or not len(self.keys):
            return self.keys.searchsorted(wanted, "right")
        # Bisecting a long array is slow. Start from the first event of the day's period, which is seldom two short.
        start, length, table, keys = self._periods
        at: Array = table[instruments, np.minimum(np.maximum((days - start) // length, 0), table.shape[1] - 1)]
        at += keys[at] <= wanted
        if len(behind := (keys[at] <= wanted).nonzero()[0]):
            at[behind] = self.keys.searchsorted(wanted[behind], "right")
        return at

    @cached_property
    def _periods(self) -> tuple[int, int, Array, Array]:
        """Equal periods that seldom have two events of an instrument, and the first event in or after each."""
        size, start = len(self.chosen), int(self.ex_date.min())
        payers = int(np.count_nonzero(np.diff(self.first_event)))
        periods = 2 * len(self.keys) // max(payers, size // 4) + 1
        length = (int(self.ex_date.max()) - start) // periods + 1
        counts = np.bincount(self.instrument * periods + (self.ex_date - start) // length, minlength=size * periods)
        return start, length, (counts.cumsum() - counts).reshape(size, periods), np.append(self.keys, FOREVER)

    def cash(self, events: Array, cutoff: Each, currency: Array) -> Array:
        """All cash of each event as known at the cut-off, in the prices' currency; NaN where that is in doubt."""
        amounts: Array = self._events["cash"][events]
        unsettled = np.flatnonzero(self.settled[events] > cutoff)
        if len(unsettled):
            owner, rows = self.cash_versions(self._awkward, events[unsettled], pick(cutoff, unsettled))
            values = rows["value"] * conversions(rows["currency"], currency[unsettled[owner]])
            amounts[unsettled] = np.bincount(owner, np.where(rows["doubt"] != 0, np.nan, values), len(unsettled))
        return amounts

    def cash_versions(self, versions: Columns, events: Array, cutoff: Each) -> tuple[Array, Columns]:
        """The cash actions that stand at the cut-off, and the position in `events` of each."""
        at, owner = matches(versions["place"], self.keys[events])
        rows, cutoff = take(versions, at), pick(cutoff, owner)
        standing = is_cash(rows) & rows["present"] & (rows["since"] <= cutoff) & (cutoff < rows["until"])
        return owner[standing], take(rows, standing)

    def any_cash(self, low: Array, high: Array) -> Array:
        """Whether the latest version of any event in each range has cash."""
        found: Array = self._hashes[1][high] != self._hashes[1][low]
        return found

    def fingerprints(self, through: Array, with_cash: Array) -> Array:
        """For every instrument, a hash of the actions up to its day."""
        low, high = self.first_event[:-1], self.after(np.arange(len(through)), through)
        splits, cash = (sums[high] - sums[low] for sums in self._hashes)
        hashes: Array = splits + cash * with_cash
        return hashes


def _events(versions: Columns) -> Columns:
    splits, cash = Splits(versions), where(versions, is_cash(versions) & versions["present"])
    places = np.concatenate([cash["place"], splits.keys])
    order = np.argsort(places, kind="stable")
    order = order[firsts(places[order])]
    keys, count, latest = places[order], len(order), is_latest(cash)
    of_split, of_cash = keys.searchsorted(splits.keys), keys.searchsorted(cash["place"])
    events = {
        "place": keys,
        "instrument": key_owner(keys),
        "ex_date": np.concatenate([cash["ex_date"], splits.ex_date])[order],
        "ratio": np.ones(count),
        "doubled": np.bincount(of_split, splits.doubled, count) > 0,
        "cash": np.bincount(of_cash, cash["value"] * latest, count).astype(float),
        "settled": np.full(count, DAWN),  # from when `cash` is the answer
        "split_hash": np.zeros(count, np.int64),
        "cash_hash": np.zeros(count, np.int64),
    }
    np.multiply.at(events["ratio"], of_split, splits.ratio)
    always = (cash["doubt"] != 0) | (cash["currency"] != 0)  # these always need their versions looked at
    np.maximum.at(events["settled"], of_cash, np.where(always, FOREVER, np.where(latest, cash["since"], cash["until"])))
    np.add.at(events["split_hash"], of_split, mix(splits.keys, splits.ratio, splits.doubled.astype(np.int64)))
    np.add.at(events["cash_hash"], of_cash, mix(cash["place"], cash["value"], cash["doubt"], cash["currency"]) * latest)
    return events


def _awkward(versions: Columns) -> Columns:
    """All but the lone, plain payments. Until one of those has settled, there is simply no cash."""
    lone = firsts(versions["place"]) & lasts(versions["place"]) & is_cash(versions)
    return take(versions, ~lone | (versions["doubt"] != 0) | (versions["currency"] != 0))


def _spliced(old: Columns, new: Columns, replaced: Array) -> Columns:
    """Both are in order of instrument, and `new` has the rows of the instruments to be replaced."""
    if not len(replaced):
        return old
    # Neighbours are replaced together.
    run = replaced - np.arange(len(replaced))
    first, last = replaced[firsts(run)], replaced[lasts(run)]
    old_from = [0, *old["instrument"].searchsorted(last, "right")]
    old_to = [*old["instrument"].searchsorted(first), None]
    new_from = [*new["instrument"].searchsorted(first), len(new["instrument"]), None]
    kept, added = list(map(slice, old_from, old_to)), list(map(slice, new_from, new_from[1:]))
    return {
        name: np.concatenate([part for a, b in zip(kept, added, strict=True) for part in (values[a], new[name][b])])
        for name, values in old.items()
    }


def conversions(paid_in: Array, priced_in: Array) -> Array:
    """Prices' units per unit of cash: 1 if either is unknown, and NaN if it would take an exchange rate."""
    factors = np.ones(len(paid_in))
    differ = (paid_in != 0) & (priced_in != 0) & (paid_in != priced_in)
    for paid, priced in set(zip(paid_in[differ].tolist(), priced_in[differ].tolist(), strict=True)):
        paid_major, paid_units = major_currency(str(labels.text(paid)))
        priced_major, priced_units = major_currency(str(labels.text(priced)))
        factor = priced_units / paid_units if paid_major == priced_major else np.nan
        factors[(paid_in == paid) & (priced_in == priced)] = factor
    return factors


def major_currency(name: str) -> tuple[str, int]:
    """And how many of these units make one of it."""
    minor = _MINOR_UNITS.get(name) or _MINOR_UNITS.get(name.upper())
    return (minor, 100) if minor else (name.upper(), 1)
