"""Whatever a parser is given, it answers or raises a PitError, and neither hangs nor exhausts memory."""

import numpy as np
import pyarrow as pa
import pytest
from fuzzing import ACCEPTED, REFUSED, Sandbox, mutated, outcome
from nights import count
from parsers import PARSERS

import pit
from pit.ledger import packing

DIGITS = b"9" * 5000  # more than int() takes
ODD_SYMBOL = PARSERS["actions"][1][1].replace(b'"symbol":"A"', b'"symbol":{}')
# What the fuzzer has found: a parser, and a short input.
FOUND = {
    "long header": ("bars", b"x" * 2000 + b",close"),
    "chart symbol in bars": ("bars", ODD_SYMBOL),
    "chart symbol in actions": ("actions", ODD_SYMBOL),
    "long ref": ("ref", b"2020-08-28@" + DIGITS + b"-0123456789ab"),
    "long pin": ("pin", DIGITS),
    "long digest": ("digest", b"pit:" + DIGITS + b":" + b"ab" * 32),
}


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input(name, chance):
    parser, samples = PARSERS[name]
    with Sandbox(parser) as sandbox:
        assert [sandbox.outcome(sample) for sample in samples] == [ACCEPTED] * len(samples)
        inputs = (mutated(sample, chance) for sample in samples for _ in range(count(15, 2000)))
        assert next(sandbox.faults(inputs), None) is None


@pytest.mark.parametrize("case", FOUND)
def test_what_was_found_before(case):
    name, content = FOUND[case]
    assert outcome(PARSERS[name][0], content) in (ACCEPTED, REFUSED)


def test_a_year_past_9999_is_refused(store):
    table = pa.table({"time": pa.array([2**62], pa.timestamp("us")), "close": [1.5]})
    with pytest.raises(pit.InputError):
        store.load.bars(table, symbol="A", source="v")


def test_a_long_constant_column_is_packed_but_a_few_bytes_cannot_claim_one():
    assert packing.unpack(packing.pack({"x": np.ones(2**21)}))["x"].sum() == 2**21
    short = packing.pack({"x": np.ones(77)})
    with pytest.raises(pit.StoreError):
        packing.unpack(short.replace((77).to_bytes(8, "little"), (2**27).to_bytes(8, "little")))
