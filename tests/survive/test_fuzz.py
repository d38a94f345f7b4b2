"""Whatever a parser is given, it answers or raises a PitError, and neither hangs nor exhausts memory."""

import pytest
from fuzzing import ACCEPTED, REFUSED, Sandbox, mutated, outcome
from nights import count
from parsers import PARSERS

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
