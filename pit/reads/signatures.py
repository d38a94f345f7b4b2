"""A function's signature as a flat list of parameters. One whose type is a dataclass stands for that class's fields."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import is_dataclass
from functools import cache
from typing import Any

_SUPPLIED = ("ask", "context", "limits", "session", "store")  # by pit, not by the user
_signature = cache(inspect.signature)


def parameters(function: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    """Those that a user gives. Each is annotated with an `option` or an `argument`."""
    for name, parameter in _signature(function).parameters.items():
        if name in _SUPPLIED:
            continue
        if is_dataclass(parameter.annotation):
            yield from parameters(parameter.annotation)  # type: ignore[arg-type]
        else:
            yield parameter


def call(function: Callable[..., Any], given: Mapping[str, Any], **supplied: Any) -> Any:
    """`given` has a value for each of `parameters(function)`."""
    arguments = {}
    for name, parameter in _signature(function).parameters.items():
        if name in _SUPPLIED:
            arguments[name] = supplied[name]
        elif is_dataclass(group := parameter.annotation):
            arguments[name] = call(group, given)  # type: ignore[arg-type]
        else:
            arguments[name] = given[name]
    return function(**arguments)


def help_and_example(function: Callable[..., Any]) -> tuple[str, str]:
    description, _, example = (inspect.getdoc(function) or "").rpartition("\n\n")
    return description, example
