"""What a delivery covers, and how that is stored."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pit.arrays import NO_INTS, Array
from pit.ledger import blobs
from pit.ledger.packing import pack, unpack, unpack_many
from pit.ledger.summaries import PLAIN_SPANS

_FEW_SPANS, _FEW_DELIVERIES = 8, 32


class Spans(NamedTuple):
    """The symbols that a delivery covers, in order, with the first and last time of each."""

    symbol: Array
    first: Array
    last: Array

    def packed(self) -> bytes:
        """A few are written plainly, so that those of many deliveries can be read in one step."""
        if len(self.symbol) <= _FEW_SPANS:
            return PLAIN_SPANS + np.column_stack(self).astype("<i8").tobytes()
        content = pack(self._asdict())
        return len(content).to_bytes(8, "little") + blobs.compress(content)


NO_SPANS = Spans(NO_INTS, NO_INTS, NO_INTS)


def _opened(packed: bytes) -> bytes:
    return bytes(pa.decompress(packed[8:], int.from_bytes(packed[:8], "little"), "zstd", asbytes=True))


@lru_cache(maxsize=512)
def _plain_spans(packed: bytes) -> bytes:
    """Symbol, first and last, span after span."""
    return np.column_stack(Spans(**unpack(_opened(packed)))).astype("<i8").tobytes()


def unpacked_spans(packed: list[bytes]) -> tuple[Array, Array]:
    """A row for each span, and how many each delivery has."""
    if len(packed) > _FEW_DELIVERIES and not any(each.startswith(PLAIN_SPANS) for each in packed):
        columns, counts = unpack_many(list(map(_opened, packed)))
        return np.column_stack(Spans(**columns)), counts["symbol"]
    parts = [each[8:] if each.startswith(PLAIN_SPANS) else _plain_spans(each) for each in packed]
    return np.frombuffer(b"".join(parts), "<i8").reshape(-1, 3), np.array(list(map(len, parts)), np.int64) // 24
