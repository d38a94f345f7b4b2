"""A read's parameters as those of a request."""

import csv
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, create_model

from pit.reads import signatures


class Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal["json", "csv", "arrow"] = Field("json", description="json (the default), csv or arrow.")


def model_of(read: Callable[..., Any], name: str) -> type[Asked]:
    fields: dict[str, Any] = {each.name: _field(each) for each in signatures.parameters(read)}
    return create_model(name, __base__=Asked, **fields)


def _field(parameter: inspect.Parameter) -> tuple[Any, Any]:
    kind, declared = get_args(parameter.annotation)
    # Help names other parameters as a command's options.
    description = re.sub(r"--([a-z-]+)", lambda found: found[1].replace("-", "_"), declared.help)
    if kind in _LISTS:
        kind, description = _LISTS[kind], f"{description.replace(' May be repeated.', '')} Several take commas."
    return kind, Field(... if parameter.default is parameter.empty else parameter.default, description=description)


def _names(line: str | None) -> list[str] | None:
    """A list is a line of CSV, so a name that holds a comma can be quoted."""
    if line is None:
        return None
    try:
        names = [name.strip() for name in next(csv.reader([line], strict=True), [])]
    except csv.Error:
        names = []
    if not names or not all(names):
        raise ValueError("It is not a list. Separate names with commas, as in AAPL,MSFT")
    return names


def _numbers(line: str | None) -> list[int] | None:
    if line is not None and not re.fullmatch(r"\d{1,9}(,\d{1,9})*", line):
        raise ValueError("It is not a list of whole numbers. Separate them with commas, as in 1,2")
    return None if line is None else [int(each) for each in line.split(",")]


_LISTS = {
    list[str] | None: Annotated[str | None, AfterValidator(_names)],
    list[int] | None: Annotated[str | None, AfterValidator(_numbers)],
}
