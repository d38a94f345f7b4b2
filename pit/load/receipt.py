"""What a load did."""

from dataclasses import dataclass, fields

from pit import showing
from pit.errors import some


@dataclass(frozen=True)
class Receipt:
    commit: int | None  # None in a dry run; if nothing was loaded, the commit that already had it
    deliveries: tuple[int, ...] = ()  # one for each file
    rows: int = 0
    new: int = 0
    revised: int = 0
    unchanged: int = 0
    # Revised bars, by why: the same as traded on another basis, really different, or different in the last digits.
    restated: int = 0
    corrected: int = 0
    noise: int = 0
    withdrawn: int = 0
    # Rows that are kept in the delivery, but never served.
    unfinished: int = 0
    duplicates: int = 0
    # Against the membership list in force.
    joined: int = 0
    left: int = 0
    actions: int = 0  # that came beside bars, or that their Adj Close implies
    skipped: int = 0  # files that had been loaded already
    ignored: tuple[str, ...] = ()  # columns that were not loaded

    @property
    def delivery(self) -> int | None:
        """The last, if there were several."""
        return self.deliveries[-1] if self.deliveries else None

    def _shown(self) -> dict[str, object]:
        always = ("commit", "rows", "new", "revised", "unchanged")
        shown = {f.name: value for f in fields(self) if (value := getattr(self, f.name)) or f.name in always}
        if len(self.deliveries) > 3:
            shown["deliveries"] = range(min(self.deliveries), max(self.deliveries) + 1)
        return shown

    def _repr_html_(self) -> str:
        facts = {name: f"{value:,}" if isinstance(value, int) else value for name, value in self._shown().items()}
        facts |= {name: some(getattr(self, name)) for name in ("deliveries", "ignored") if name in facts}
        return showing.card("Receipt" if self.commit is not None else "Receipt of a dry run", facts)

    def __repr__(self) -> str:
        return f"Receipt({', '.join(f'{name}={value!r}' for name, value in self._shown().items())})"
