"""Feeding a parser damaged copies of good input, in a process that may crash or hang without ending the tests."""

import random
import re
import resource
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from nights import child, received

import pit

Parser = Callable[[bytes], object]
ACCEPTED, REFUSED = "accepted", "refused"
_PROCESSOR_SECONDS, _MEMORY = 5, 4 << 30  # for one small input
_WORDS = b"nan inf -inf -0 -1 0 1e999 1e-999 1e18 null true [] {} [[]] 1/0 0:0 1,5 0x1 N/A 0000 9999 24:00 +99:99"
_TOKENS = [
    *_WORDS.split(),
    *(bytes([each]) for each in b"\0\r\n\t \"',;|@:.-+/\\%TZ\x7f\x80\xff"),
    *(text.encode() for text in ("\ufeff", "²", "٣", "İ", "\\ud800", "\\u0000", "0001-01-01", "9999-12-31")),
    *(b"9" * 19, b"9" * 400, b"9" * 5000, b"[" * 2000, b"\xff" * 8, b""),
]


def mutated(sample: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.choice((1, 1, 1, 2, 4))):
        at = chance.randint(0, len(sample))
        words = [found.span() for found in re.finditer(rb'[\w.]+|"[^"]*"|\d{4}-\d\d-\d\d', sample)] or [(at, at)]
        start, end = chance.choice(
            [(at, at), (at, at + 1), (at, at + 8), (at, len(sample)), *chance.choices(words, k=4)]
        )
        other = sample[slice(*chance.choice(words))]
        new = chance.choice([*chance.choices(_TOKENS, k=3), chance.randbytes(1), other, sample[start:end] * 2])
        sample = sample[:start] + new + sample[end:]
    return sample


def outcome(parser: Parser, content: bytes) -> str:
    """Anything but ACCEPTED and REFUSED names a fault: what was raised, and pit's last function before that."""
    try:
        parser(content)
    except pit.PitError:
        return REFUSED
    except BaseException as error:  # a panic in Rust is no Exception
        frames = traceback.walk_tb(error.__traceback__)
        own = [frame.f_code for frame, _ in frames if frame.f_globals["__name__"].startswith("pit.")]
        return f"{type(error).__name__} in {Path(own[-1].co_filename).name}:{own[-1].co_name}" if own else repr(error)
    return ACCEPTED


def _serve(pipe, parser: Parser) -> None:
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    with suppress(EOFError):
        while True:
            content, used = pipe.recv(), sum(resource.getrusage(resource.RUSAGE_SELF)[:2])
            resource.setrlimit(resource.RLIMIT_CPU, (int(used) + 1 + _PROCESSOR_SECONDS, resource.RLIM_INFINITY))
            pipe.send(outcome(parser, content))


class Sandbox(ExitStack):
    def __init__(self, parser: Parser) -> None:
        super().__init__()
        self._parser, self._child = parser, None

    def outcome(self, content: bytes) -> str:
        process, pipe = self._child = self._child or self.enter_context(child(_serve, self._parser))
        try:
            pipe.send(content)
            return received(pipe)
        except EOFError:
            process.join()
            self._child = None
            return f"exit code {process.exitcode}"

    def faults(self, inputs: Iterable[bytes]) -> Iterator[tuple[str, bytes]]:
        """Each new kind of fault, with a short input that causes it."""
        seen = {ACCEPTED, REFUSED}
        for content in inputs:
            if (fault := self.outcome(content)) not in seen:
                seen.add(fault)
                yield fault, content if fault.startswith("exit") else self._shortened(content, fault)

    def _shortened(self, content: bytes, fault: str) -> bytes:
        size = len(content)
        while (size := size // 2) > len(content) // 500:
            at = 0
            while at < len(content):
                if self.outcome(shorter := content[:at] + content[at + size :]) == fault:
                    content = shorter
                else:
                    at += size
        return content
