"""Numeric columns as bytes that compress well. Nothing is rounded.

Prices are nearly always short decimals and times whole days or seconds, so a column is stored as the differences
between whole numbers, a byte plane at a time.
"""

import struct
from collections.abc import Mapping

import numpy as np

from pit.arrays import Array, Columns
from pit.errors import StoreError
from pit.times import DAY, SECOND

_VERSION = b"\x01"
_HEADER = struct.Struct("<HcBqqq")  # length of name, form, byte planes, rows, unit, first value
_WHOLE, _DECIMAL, _BITS = b"i", b"d", b"b"
_NAN = -(2**53)
_SAMPLE = 32
_LONGEST_CONSTANT = 1 << 20  # a longer one has a plane of zeros, so that a few bytes cannot ask for all memory


def pack(columns: Mapping[str, Array]) -> bytes:
    parts = [_VERSION]
    for name, values in columns.items():
        form, unit, whole = _as_decimals(values) if values.dtype.kind == "f" else _as_units(values.astype(np.int64))
        first = int(whole[0]) if len(whole) else 0
        steps = whole[1:] - whole[:-1]
        zigzag = ((steps << 1) ^ (steps >> 63)).astype("<i8", copy=False).view("<u8")
        planes = max((int(zigzag.max(initial=0)).bit_length() + 7) // 8, int(len(whole) > _LONGEST_CONSTANT))
        label = name.encode()
        parts += [_HEADER.pack(len(label), form, planes, len(whole), unit, first), label]
        parts += [(zigzag >> np.uint64(8 * plane)).astype(np.uint8).tobytes() for plane in range(planes)]
    return b"".join(parts)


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
        if rows > max(_LONGEST_CONSTANT, len(packed)):
            raise ValueError(rows)
        whole = np.zeros(rows, "<i8")
        steps = whole[1:]
        for plane in range(planes):
            steps.view(np.uint8)[plane::8] = np.frombuffer(packed, np.uint8, rows - 1, at)
            at += rows - 1
        if planes:
            steps[:] = (steps.view(np.uint64) >> np.uint64(1)).view(np.int64) ^ -(steps & 1)
        whole[:1] = first
        whole.cumsum(out=whole)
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


def _as_units(values: Array) -> tuple[bytes, int, Array]:
    for unit in (DAY, SECOND):
        if not (values[:_SAMPLE] % unit).any() and ((whole := values // unit) * unit == values).all():
            return _WHOLE, unit, whole
    return _WHOLE, 1, values


def _as_decimals(values: Array) -> tuple[bytes, int, Array]:
    absent = np.isnan(values)
    present = np.where(absent, 0, values) if absent.any() else values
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
    return _BITS, 1, np.where(absent, np.nan, values).view(np.int64)  # NaN has many bit patterns
