"""Models of what a caller may set, which refuse a bad value with pit's own error."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from pit.errors import InputError, refuse_unknown


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, defer_build=True, allow_inf_nan=False)
    page: ClassVar[str]  # of the manual

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        refuse_unknown("setting", arguments, cls.model_fields, cls.page)
        try:
            return cls.model_validate(arguments)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(
                f"{problem['loc'][0]}={problem['input']!r:.80}: {problem['msg']}. See {cls.page}."
            ) from None
