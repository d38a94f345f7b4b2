"""How a continuous series is made."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import AfterValidator, Field

from pit.errors import InputError
from pit.reference.contracts import month_codes
from pit.reference.settings import Settings

Roll = Literal["given", "calendar", "volume", "open_interest"]
Splice = Literal["ratio", "difference", "raw"]
Before = Literal["first_notice", "last_trade", "expiry"]


class RuleArguments(TypedDict, total=False):
    roll: Roll
    splice: Splice
    days: int
    before: Before | None
    approximate: bool
    months: str | None
    position: Literal[1, 2]
    price: str | None
    roll_source: str | None


class Rules(Settings):
    page = "docs/futures.md"

    root: str
    roll: Roll = "volume"
    splice: Splice = "ratio"
    days: int = Field(5, ge=0, le=250)  # trading days before the date, in a roll by calendar
    before: Before | None = None  # that date; by default the earliest that the contract has
    approximate: bool = False
    months: Annotated[str, AfterValidator(month_codes)] | None = None
    position: Literal[1, 2] = 1  # the front contract, or the next
    price: str | None = None  # the field in which the gap is measured; by default the close
    roll_source: str | None = None  # of the observations, or of the given rolls

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        rules = super().of(arguments)
        if rules.roll != "calendar" and (rules.before or rules.days != cls.model_fields["days"].default):
            raise InputError("days= and before= place a roll by calendar. Give roll='calendar', or leave them out.")
        return rules
