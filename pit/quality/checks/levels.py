"""Checks for prices at the wrong level."""

from collections.abc import Iterator

import numpy as np

from pit import times
from pit.arrays import Array, distinct, take
from pit.bars import layout
from pit.quality.bars import RECENT, Bars
from pit.quality.findings import Finding, Fix, few_runs
from pit.quality.jumps import UNITS, Jump, jumps, offsets, split_like, surge
from pit.quality.registry import check
from pit.quality.series import Series
from pit.reference.doubts import DOUBT_BITS, Doubt, doubt_kinds, doubted
from pit.times import DAY

_LONGEST_SPIKE = 3
_VAST_WICK = 50
_TICKS_AROUND = 100


def _wide(bars: Bars, ratio: float) -> Array:
    wide: Array = bars.highest > ratio * bars.lowest
    return wide


def _is_unit(powers: Array) -> Array:
    """Whether each power of ten is near one by which units differ."""
    near: Array = np.isin(np.abs(np.rint(powers)), UNITS) & (np.abs(powers - np.rint(powers)) < 0.25)
    return near


def _edges(series: Series, rows: Array) -> Array:
    """A wrong level grows with each new bar, but where it starts and ends does not change."""
    return distinct(np.array([rows[0], *([rows[-1]] if rows[-1] < len(series) - 1 else [])]))


@check("bar", suspects=lambda bars: bars.jumped | _wide(bars, 30), reach=RECENT)
def unit_jump(series: Series) -> Iterator[Finding]:
    """Prices that are 100 or 1,000 times their neighbours, or the rest of their bar, as when pence and pounds mix."""
    off = offsets(series, "unit")
    if not off.any() and not _wide(series, 30).any():
        return
    right, names = series.price / np.exp(off), series.price_fields
    powers = np.log10(np.array([series[name] for name in names]) / right)
    whole = np.where(_is_unit(powers) & ~series.idle, np.rint(powers), 0)
    whole = np.where(np.isnan(powers) | series.idle, np.rint(off / np.log(10)), whole)
    for power in np.unique(whole[whole != 0]).tolist():
        patterns = (2 ** np.arange(len(names))) @ (whole == power)
        for pattern in np.unique(patterns[patterns != 0]).tolist():
            some = tuple(name for at, name in enumerate(names) if pattern >> at & 1)
            fields, what = (None, "Prices are") if len(some) == len(names) else (some, f"The {' and '.join(some)}:")
            for rows in few_runs(patterns == pattern):
                detail = f"{what} {10.0**power:g} times the level of the rest {series.where(rows)}."
                yield Finding(detail, rows, Fix("rescale", fields, 10.0**-power), evidence=_edges(series, rows))


def _basis_suspects(bars: Bars) -> Array:
    book = bars.scope.stock.book
    doubled = np.bincount(book.instrument[book.doubled], minlength=len(bars.scope.has)) > 0
    doubtful = bars.flagged(layout.DOUBTFUL)
    if doubtful.any():
        doubtful &= ~np.isin(doubt_kinds(bars.detail("doubt", 0)), (0, Doubt.NO_ACTIONS))
    suspects: Array = bars.jumped | (bars.shares != 1) | doubtful | bars.each(doubled)
    return suspects


@check("series", suspects=_basis_suspects, reach=RECENT)
def false_basis(series: Series) -> Iterator[Finding]:
    """A split that is missing from the prices, applied twice, or applied to a part of them; or a basis in doubt."""
    if refusals := list(_refusals(series)):
        yield from refusals
        return
    off = offsets(series, "split")
    for level in np.unique(off[off != 0]).tolist():
        factor = float(f"{np.exp(-level):.12g}")
        for rows in few_runs(off == level):
            detail = (
                f"Prices are {1 / factor:.6g} times the level of the rest {series.where(rows)}: a split is missing "
                "from them, or was applied once too often."
            )
            fix = Fix("rescale", None, factor, 1 / factor if _volume_follows(series, rows, factor) else None)
            advice = _redeclaration(series, rows, factor)
            yield Finding(detail, rows, fix, advice, reference=advice is not None, evidence=_edges(series, rows))


def _refusals(series: Series) -> Iterator[Finding]:
    """What keeps the bars from being decoded at all."""
    events = take(series.events, series.scope.stock.book.doubled[series.events["event"]])
    if len(events["event"]):
        days = " and ".join(map(times.show_day, events["ex_date"][:2].tolist()))
        yield Finding(
            f"A split of {events['ratio'][0]:g} is doubled, on {days}.",
            advice="Void the delivery that has the wrong one, or load that action again with withdrawn=true.",
            reference=True,
        )
        return
    doubts = series.detail("doubt", 0)
    for doubt in distinct(doubts[~np.isin(doubt_kinds(doubts), (0, Doubt.NO_ACTIONS))]).tolist()[:3]:
        delivery = series.scope.survey.knowledge.deliveries[doubt >> DOUBT_BITS]
        yield Finding(str(doubted(Doubt(doubt_kinds(doubt)), series.symbol, delivery)), doubts == doubt, reference=True)


def _volume_follows(series: Series, rows: Array, factor: float) -> bool:
    volume, inside = series["volume"], np.zeros(len(series), bool)
    inside[rows] = True
    near = np.abs(np.arange(len(series))[:, None] - rows[[0, -1]]).min(axis=1) <= 2 * RECENT
    sides = [volume[near & side & (volume > 0)] for side in (inside, ~inside)]
    if not all(map(len, sides)):
        return False
    apart = np.log(np.median(sides[0]) / np.median(sides[1]))
    return bool(abs(apart - np.log(factor)) < abs(apart))


def _redeclaration(series: Series, rows: Array, factor: float) -> str | None:
    """If all bars up to an ex-date are off, the file may be sound and only its basis wrong."""
    after = rows[-1] + 1
    if rows[0] or after == len(series) or series.shares[after] == 1:
        return None
    restated, too_high = series.scale[rows[-1]] != series.scale[after], (factor < 1) == (series.shares[after] > 1)
    if restated != too_high:
        return None
    basis = "raw" if restated else "split"
    return f"If the whole file is so, its basis is wrong: `pit declare --delivery N --basis {basis}`."


@check("series", least=2, suspects=lambda bars: bars.jumped | bars.each(bars.scope.traits["peers"]), reach=RECENT)
def inverted_quote(series: Series) -> Iterator[Finding]:
    """Prices that are the reciprocals of their neighbours, or of another source's."""
    turned = offsets(series, "inversion") != 0
    for rows in few_runs(turned):
        detail = f"The quote is upside down {series.where(rows)}."
        yield Finding(detail, rows, Fix("invert"), evidence=_edges(series, rows))
    for peer in () if turned.any() else series.peers:
        theirs = series.aligned(peer, peer.quoted)
        both = (series.quoted > 0) & (theirs > 0)
        own, other = np.log(series.quoted[both]), np.log(theirs[both])
        product, ratio = np.abs(own + other), np.abs(own - other)
        if len(product) and np.mean((product < 0.02) & (ratio > 4 * product + 0.01)) > 0.9:
            yield Finding(
                f"The quote is the reciprocal of {peer.scope.source}'s throughout.",
                advice=f"Declare the one that is upside down: `pit declare --source NAME --symbol {series.symbol} "
                "--quote inverted`.",
                reference=True,
            )


def _spikes(series: Series) -> Iterator[tuple[Array, float]]:
    """The rows and the size of each brief excursion that nothing else explains."""
    found = series.kept(jumps)
    explained, done = {each.row for each in found if each.cause != "other"}, -1
    for jump in (each for each in found if each.cause == "other"):
        net = np.nan_to_num(series.move[jump.row : jump.row + _LONGEST_SPIKE + 1]).cumsum()
        back = np.flatnonzero(np.abs(net) < 0.4 * abs(jump.move))
        if jump.row <= done or not len(back) or (end := jump.row + int(back[0])) in explained:
            continue
        noise = series.typical_move(jump.row, end)
        size = min(abs(jump.move), abs(series.move[end]))
        least = 0.2 if np.isnan(noise) else max(min(7 * noise, 1), 3 * noise, 0.08 if series.length == DAY else 0.03)
        if size > least and not _really_traded(series, jump, end, noise) and not _within_ticks(series, jump.row):
            done = end
            yield np.arange(jump.row, end), jump.move


def _within_ticks(series: Series, row: int) -> bool:
    """A penny share moves by a large part of its price with every tick."""
    near = slice(max(row - _TICKS_AROUND, 0), row + _TICKS_AROUND)
    steps = np.abs(series.price - series.price[series.previous])
    seen = steps[near][steps[near] > 0]
    # The least step is the grid if the price often takes it. A spike alone takes its own twice.
    grid = seen.min() if np.count_nonzero(seen < 1.01 * seen.min(initial=np.inf)) > 4 else 0
    cent = 0.01 * (series.price[row] < 1) * np.allclose(series.price[near], series.price[near].round(2), equal_nan=True)
    return bool(steps[row] < 2.5 * np.fmax.reduce([series.scope.tick[series.instrument], grid, cent]))


def _really_traded(series: Series, jump: Jump, end: int, noise: float) -> bool:
    """A real move draws volume, and is seldom undone by the very next print. A vast one needs the volume, since some
    vendors' open is only the last close."""
    if abs(jump.move) > np.log(4):
        return False
    overnight, drawn = np.log(series["open"][end] / series.price[end - 1]) / series.move[end], surge(series, jump.row)
    return bool(drawn > 3 or (overnight < 0.6 and (drawn > 1.5 or abs(jump.move) < max(15 * noise, 0.15))))


def replacement(series: Series, rows: Array) -> Fix:
    """Another source's bars, if one has them all; else none."""
    for peer in series.peers:
        theirs = series.aligned(peer, peer.quoted)[rows]
        if (theirs > 0).all() and not np.isclose(theirs, series.quoted[rows]).all():
            return Fix("take", from_source=peer.scope.source)
    return Fix("drop")


@check("bar", least=3, suspects=lambda bars: bars.jumped | _wide(bars, 1.5), reach=RECENT)
def spike(series: Series) -> Iterator[Finding]:
    """A price that leaps by many times the usual move and is back within three bars, with no trading to show for it;
    or a high or low far beyond its bar. In a bar without trades it only warns, unless it is vast."""
    inside = np.zeros(len(series), bool)
    for rows, size in _spikes(series):
        inside[rows] = True
        detail = f"The price moves {np.expm1(size):+.0%} {series.where(rows)}, and straight back."
        quote = bool(series.untraded[rows].all()) and abs(size) < 0.4 and not series.is_future
        # With only closes, nothing can show that a move of several days was traded.
        unprovable = (
            len(rows) > 1 and abs(size) < 0.4 and np.isnan([series["volume"][rows], series["high"][rows]]).all()
        )
        yield Finding(detail, rows, replacement(series, rows), warning=bool(quote or unprovable))
    body = [series.price, series["open"], series.price[series.previous] / series.shares]
    usual = series.trailing(np.log(series.highest / series.lowest))
    for field, beyond in (
        ("high", series["high"] / np.fmax.reduce(body)),
        ("low", np.fmin.reduce(body) / series["low"]),
    ):
        others = (series[field] <= 0) | _is_unit(np.log10(series[field] / series.price)) | series.idle | inside
        wick = (np.log(beyond) > np.maximum(np.log(1.6), 12 * usual)) & (usual > 0)
        vast = (beyond > _VAST_WICK) & (field == "high")  # no trading explains that; a low near zero may be real
        for row in np.flatnonzero((wick | vast) & ~others)[:RECENT]:
            if not vast[row] and surge(series, row) >= 3:
                continue
            detail = f"The {field} of {series[field][row]:g} on {series.label(row)} is far beyond the rest of its bar."
            yield Finding(detail, np.array([row]), Fix("blank", (field,)))


@check("advisory", least=2, suspects=lambda bars: bars.jumped, reach=RECENT)
def split_like_jump(series: Series) -> Iterator[Finding]:
    """A lasting jump by a usual split's ratio, with no action and no trading to show for it."""
    spiked = {row for rows, _ in _spikes(series) for row in (rows[0], rows[-1] + 1)}
    for jump in () if series.is_future else series.kept(jumps):
        if jump.cause == "other" and not jump.traded and jump.row not in spiked and (exact := split_like(jump)):
            yield Finding(
                f"The price moves {np.expm1(jump.move):+.0%} on {series.label(jump.row)}, as a split of "
                f"{np.exp(-exact):.3g} would, and no action is known.",
                np.array([jump.row]),
                advice="If there was one, load it with `pit load actions`.",
            )
