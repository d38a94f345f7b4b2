"""Whatever a parser is given, it answers or raises a PitError, and neither hangs nor exhausts memory."""

import pytest
from fuzzing import ACCEPTED, REFUSED, Sandbox, mutated, outcome
from nights import count
from parsers import PARSERS

DIGITS = b"9" * 5000  # more than int() takes
ODD_SYMBOL = PARSERS["actions"][1][1].replace(b'"symbol":"A"', b'"symbol":{}')
# What the fuzzer has found: a parser, a short input, and its fault, or None once that is mended.
FOUND = {
    "long header": ("bars", b"x" * 2000 + b",close", "Error in delimited.py:_delimiter"),
    "chart symbol in bars": ("bars", ODD_SYMBOL, None),
    "chart symbol in actions": ("actions", ODD_SYMBOL, None),
    "long ref": ("ref", b"2020-08-28@" + DIGITS + b"-0123456789ab", "ValueError in viewpoint.py:parse"),
    "long pin": ("pin", DIGITS, "ValueError in pins.py:find_commit"),
    "long digest": ("digest", b"pit:" + DIGITS + b":" + b"ab" * 32, "ValueError in verify.py:<genexpr>"),
}
UNGUARDED = {"packing": "unpack lets struct's and NumPy's errors out"}


def expecting(fault, name):
    return pytest.param(name, marks=pytest.mark.xfail(fault is not None, reason=str(fault), strict=True))


@pytest.mark.parametrize("name", [expecting(UNGUARDED.get(name), name) for name in PARSERS])
def test_damaged_input(name, chance):
    parser, samples = PARSERS[name]
    with Sandbox(parser) as sandbox:
        assert [sandbox.outcome(sample) for sample in samples] == [ACCEPTED] * len(samples)
        inputs = (mutated(sample, chance) for sample in samples for _ in range(count(15, 2000)))
        assert next(sandbox.faults(inputs, [fault for _, _, fault in FOUND.values()]), None) is None


@pytest.mark.parametrize("case", [expecting(fault, case) for case, (_, _, fault) in FOUND.items()])
def test_what_was_found_before(case):
    name, content, _ = FOUND[case]
    assert outcome(PARSERS[name][0], content) in (ACCEPTED, REFUSED)
