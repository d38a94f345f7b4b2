"""`max_revised`: a cap on how much one load may correct."""

from collections import Counter
from numbers import Integral

from pit.errors import RefusedError


def refuse_too_much(counts: Counter[str], omitted: int, most: float | None) -> None:
    """`counts` are the receipt's, and `omitted` is how many values a complete delivery withdraws by its silence."""
    revised = counts["revised"] - counts["restated"] - counts["noise"] + omitted
    covered = max(counts["revised"] + counts["unchanged"], revised)
    if most is not None and revised > (most if isinstance(most, Integral) else most * covered):
        raise RefusedError(
            f"The load would correct or withdraw {revised:,} of the {covered:,} values that it covers, "
            f"which is over max_revised={most}. Nothing was stored. If the vendor means it, raise the cap."
        )
