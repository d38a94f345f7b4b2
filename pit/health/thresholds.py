"""Where green ends and red begins."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field

from pit.errors import InputError
from pit.health.measures import BLEND
from pit.reference.settings import Settings

Amount = Annotated[float, Field(ge=0, le=1e6)]
Share = Annotated[float, Field(ge=0, le=1)]
Days = Annotated[int, Field(ge=1, le=250)]

# In each pair, the first may not be above the second.
_ORDERED = (
    ("fresh_hours", "stale_hours"),
    ("blend_fresh_hours", "blend_stale_hours"),
    ("density_short_days", "density_long_days"),
    ("density_red", "density_amber"),
    ("coverage_red", "coverage_amber"),
    *(
        (f"{name}_amber", f"{name}_red")
        for name in ("gaps", "stray", "tracking", "tick_age", "quote_delay", "crossed", "zero_spread")
    ),
)


class Thresholds(Settings):
    page = "docs/health.md"

    fresh_hours: Amount = 16
    stale_hours: Amount = 48
    blend_fresh_hours: Amount = 4
    blend_stale_hours: Amount = 18
    abandoned_days: Amount = 60
    density_short_days: Days = 5
    density_long_days: Days = 20
    baseline_days: Days = 60
    density_amber: Share = 0.8
    density_red: Share = 0.5
    gap_days: Days = 5
    gap_minutes: Amount = 30
    gaps_amber: Amount = 0
    gaps_red: Amount = 3
    bad_bar_days: Days = 20
    stray_amber: Amount = 0.05
    stray_red: Amount = 0.1
    tracking_amber: Amount = 0.01
    tracking_red: Amount = 0.03
    capture_seconds: Amount = 60
    tick_age_amber: Amount = 60
    tick_age_red: Amount = 300
    quote_delay_amber: Amount = 2
    quote_delay_red: Amount = 10
    coverage_amber: Share = 0.1
    coverage_red: Share = 0.01
    crossed_amber: Share = 0
    crossed_red: Share = 0.05
    zero_spread_amber: Share = 0.01
    zero_spread_red: Share = 0.5

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        limits = super().of(arguments)
        for lower, upper in _ORDERED:
            if (low := getattr(limits, lower)) > (high := getattr(limits, upper)):
                raise InputError(f"{lower}={low:g} is above {upper}={high:g}. Lower the one, or raise the other.")
        return limits

    def ages(self, tier: str) -> tuple[float, float]:
        """Fresh up to the first, and stale from the second."""
        if tier == BLEND:
            return self.blend_fresh_hours, self.blend_stale_hours
        return self.fresh_hours, self.stale_hours
