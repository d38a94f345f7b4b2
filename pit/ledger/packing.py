"""Numeric columns as bytes that compress well. Nothing is rounded.

Prices are nearly always short decimals and times whole days or seconds, so a column is stored as the differences
between whole numbers, a byte plane at a time.
"""

import struct
from collections.abc import Mapping, Sequence

import numpy as np

from pit.arrays import Array, Columns, ranges, runs
from pit.errors import StoreError
from pit.times import DAY, SECOND

_VERSION = b"\x01"
_HEADER = struct.Struct("<HcBqqq")  # length of name, form, byte planes, rows, unit, first value
_HEADERS = np.dtype(
    [("length", "<u2"), ("form", "S1"), ("planes", "u1"), ("rows", "<i8"), ("unit", "<i8"), ("first", "<i8")]
)
_MANY, SHORT = 8, 512  # from so many packs on, with at most so many rows each, it pays to take them together
_WHOLE, _DECIMAL, _BITS = b"i", b"d", b"b"
_NAN = -(2**53)
_SAMPLE = 32
_WIDTHS = (1, 1, 2, 4, 4, 8, 8, 8, 8)  # of the narrowest integer that holds so many planes, which is the quickest
_LONGEST_CONSTANT = 1 << 20  # a longer one has a plane of zeros, so that a few bytes cannot ask for all memory


def pack(columns: Mapping[str, Array]) -> bytes:
    parts = [_VERSION]
    for name, values in columns.items():
        form, unit, whole = _as_decimals(values) if values.dtype.kind == "f" else _as_units(values)
        first, label = int(whole[0]) if len(whole) else 0, name.encode()
        planes = _planes(whole[1:] - whole[:-1], int(len(whole) > _LONGEST_CONSTANT))
        parts += [_HEADER.pack(len(label), form, len(planes), len(whole), unit, first), label, *planes]
    return b"".join(parts)


def _planes(steps: Array, fewest: int) -> list[bytes]:
    """Each step is doubled, and inverted if it is negative, so that small ones have high bytes of zero."""
    largest = max(2 * int(steps.max(initial=0)), -2 * int(steps.min(initial=0)) - 1)
    count = max((largest.bit_length() + 7) // 8, fewest)
    narrow = steps.astype(f"i{_WIDTHS[count]}", copy=False)
    zigzag = (narrow << 1) ^ (narrow >> (8 * narrow.itemsize - 1))
    return [(zigzag >> (8 * plane)).astype(np.uint8).tobytes() for plane in range(count)]


def _steps(planes: Array) -> Array:
    """The reverse, from a row for each plane."""
    zigzag = planes[-1].astype(f"u{_WIDTHS[len(planes)]}")
    for plane in planes[-2::-1]:
        zigzag <<= 8
        zigzag |= plane
    return _signed(zigzag)


def _signed(zigzag: Array) -> Array:
    steps: Array = ((zigzag >> 1) ^ -(zigzag & 1)).view(f"i{zigzag.itemsize}")
    return steps


def unpack(packed: bytes) -> Columns:
    try:
        return _unpacked(packed)
    except (struct.error, ValueError, MemoryError):
        raise StoreError("Stored columns cannot be unpacked. Run `pit verify`; restore a backup.") from None


def _unpacked(packed: bytes) -> Columns:
    columns, at = {}, len(_VERSION)
    while at < len(packed):
        length, form, planes, rows, unit, first = _HEADER.unpack_from(packed, at)
        at += _HEADER.size + length
        name = packed[at - length : at].decode()
        if rows > max(_LONGEST_CONSTANT, len(packed)) or planes > 8:
            raise ValueError(name)
        whole = np.full(rows, first, np.int64)
        if planes:
            body = np.frombuffer(packed, np.uint8, planes * len(whole[1:]), at)
            whole[1:] = _steps(body.reshape(planes, -1))
            whole.cumsum(out=whole)
            at += len(body)
        columns[name] = _restored(form, unit, whole)
    return columns


def _restored(form: bytes, unit: int, whole: Array) -> Array:
    if form == _WHOLE:
        return whole * unit if unit > 1 else whole
    if form == _BITS:
        return whole.view(np.float64)
    values = whole / unit
    values[whole == _NAN] = np.nan
    return values


def unpack_many(packs: Sequence[bytes]) -> tuple[Columns, Columns]:
    """Each column of them all, end to end; and for each column, how many rows each pack has."""
    data = np.frombuffer(b"".join([*packs, bytes(_HEADER.size)]), np.uint8) if len(packs) >= _MANY else None
    if data is not None and (found := _short_columns(data, np.array(list(map(len, packs))))) is not None:
        counts = {
            name: np.bincount(which, heads["rows"], len(packs)).astype(np.int64)
            for name, (which, heads, _) in found.items()
        }
        return {name: _joined(data, heads, bodies) for name, (_, heads, bodies) in found.items()}, counts
    parts = list(map(unpack, packs))
    names = dict.fromkeys(name for part in parts for name in part)
    counts = {name: np.array([len(part.get(name, ())) for part in parts]) for name in names}
    if len(parts) == 1:
        return parts[0], counts
    return {name: np.concatenate([part[name] for part in parts if name in part]) for name in names}, counts


def _short_columns(data: Array, sizes: Array) -> dict[str, tuple[Array, Array, Array]] | None:
    """By name: the packs that have it, their headers, and where their planes start. None if any is long or torn."""
    ends, found = sizes.cumsum(), dict[str, list[tuple[Array, Array, Array]]]()
    at = ends - sizes + len(_VERSION)
    while len(which := np.flatnonzero(at < ends)):
        heads = runs(data, _HEADER.size)[at[which]].view(_HEADERS)[:, 0]
        bodies = at[which] + _HEADER.size + heads["length"]
        at[which] = bodies + heads["planes"] * np.maximum(heads["rows"] - 1, 0)
        if (at > ends).any() or ((heads["rows"] < 0) | (heads["rows"] > SHORT) | (heads["planes"] > 8)).any():
            return None
        while len(which):
            length = int(heads["length"][0])
            name, same = data[bodies[0] - length : bodies[0]], heads["length"] == length
            same[same] = (runs(data, length)[bodies[same] - length] == name).all(axis=1)
            found.setdefault(name.tobytes().decode(errors="replace"), []).append(
                (which[same], heads[same], bodies[same])
            )
            which, heads, bodies = which[~same], heads[~same], bodies[~same]
    columns = {}
    for label, pieces in found.items():
        which, heads, bodies = map(np.concatenate, zip(*pieces, strict=True))
        order = np.argsort(which, kind="stable")
        columns[label] = which[order], heads[order], bodies[order]
    return columns


def _joined(data: Array, heads: Array, bodies: Array) -> Array:
    """One column of many packs."""
    whole_form = (heads["form"] == _WHOLE).all()
    heads, bodies = heads[heads["rows"] > 0], bodies[heads["rows"] > 0]
    rows = heads["rows"]
    starts, zigzag = rows.cumsum() - rows, np.zeros(rows.sum(), np.uint64)
    for plane in range(heads["planes"].max(initial=0)):
        has = heads["planes"] > plane
        steps = rows[has] - 1
        bytes_of = data[ranges(bodies[has] + plane * steps, steps)].astype(np.uint64)
        zigzag[ranges(starts[has] + 1, steps)] |= bytes_of << np.uint64(8 * plane)
    whole = _signed(zigzag).cumsum()
    whole += (heads["first"] - whole[starts]).repeat(rows)
    values = np.empty(len(whole), np.int64 if whole_form else np.float64)
    while len(rest := np.flatnonzero(rows)):
        form, unit = heads["form"][rest[0]], int(heads["unit"][rest[0]])
        same = (heads["form"] == form) & (heads["unit"] == unit)
        own = same.repeat(heads["rows"])
        values[own] = _restored(form, unit, whole[own])
        rows = np.where(same, 0, rows)
    return values


def _as_units(values: Array) -> tuple[bytes, int, Array]:
    values = values.astype(np.int64, copy=False)
    for unit in (DAY, SECOND):
        if not (values[:_SAMPLE] % unit).any() and ((whole := values // unit) * unit == values).all():
            return _WHOLE, unit, whole
    return _WHOLE, 1, values


def _as_decimals(values: Array) -> tuple[bytes, int, Array]:
    absent = np.flatnonzero(np.isnan(values))
    present = np.where(np.isnan(values), 0, values) if len(absent) else values
    largest = max(present.max(initial=0), -present.min(initial=0))
    sample = present[:: len(present) // _SAMPLE + 1]
    for unit in (1, 10**2, 10**4, 10**6, 10**8):
        if largest >= 2**52 / unit or (np.rint(sample * unit) / unit != sample).any():
            continue
        scaled = np.rint(present * unit)
        if (scaled / unit == present).all():
            whole = scaled.astype(np.int64)
            whole[absent] = _NAN
            return _DECIMAL, unit, whole
    return _BITS, 1, np.where(np.isnan(values), np.nan, values).view(np.int64)  # NaN has many bit patterns
