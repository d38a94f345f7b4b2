"""Recording a broker's dealing terms."""

import numpy as np

from pit import times
from pit.load.facts import fields_of, load_records
from pit.load.intake import Arrival, Intake
from pit.reference import names
from pit.reference.terms import KIND


def load_terms(intake: Intake, arrival: Arrival, instrument: str | None) -> None:
    """A row is linked to the ticker that it names, or that the call does."""
    values = [({} if instrument is None else {"instrument": instrument}) | row for row in fields_of(arrival, KIND)]
    if linked := [row for row in values if "instrument" in row]:
        day = times.day_of(arrival.known_at)
        symbols = names.register(
            intake.writer, names.SYMBOL, [row["instrument"] for row in linked], [np.full(len(linked), day)] * 2
        )
        for row, number in zip(linked, symbols.tolist(), strict=True):
            row["instrument"] = number
    load_records(intake, KIND, arrival, values)
