"""How a client behaves on the wire."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pit.errors import InputError


@dataclass(frozen=True)
class Settings:
    url: str | None = field(default=None, repr=False)  # the vendor's base address, which may hold a password
    timeout: float = 60  # seconds for one whole reply
    attempts: int = 5
    max_bytes: int = 128 << 20  # of one reply, decompressed
    rate: float | None = None  # requests a second. By default, the vendor's own limit
    sleep: Callable[[float], object] | None = None  # in place of time.sleep

    def __post_init__(self) -> None:
        for name in ("timeout", "attempts", "max_bytes", *(() if self.rate is None else ("rate",))):
            value = getattr(self, name)
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e12:
                raise InputError(f"{name}={value!r} is not understood. Give a number above zero.")
