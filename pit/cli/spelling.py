"""The library's errors name its arguments, as in source='yahoo'. A command's user must type --source 'yahoo'."""

import re
from collections.abc import Iterable
from typing import Any

_ARGUMENT = re.compile(
    r"""
    (?<!\S) (?P<name>[a-z_]+) =
    (?P<value> True\b | False\b | '[^']*' | "[^"]*" | -?\d[\w.]*\b | [A-Z]+\b | (?=[\s,.:]|$) )
    (?: \ \(--[a-z-]+\) )?  # some errors give both spellings
    """,
    re.VERBOSE,
)


def respelt(message: str, parameters: Iterable[Any], typed: Iterable[Any]) -> str:
    """Only the arguments that are among a command's parameters, and none that is quoted from what was typed."""
    own_words = " ".join(map(str, typed))
    options = [each for each in parameters if each.param_type_name == "option"]
    by_name = {each.opts[0].removeprefix("--").replace("-", "_"): each for each in options}
    by_name |= {each.name: each for each in options}

    def as_typed(found: re.Match[str]) -> str:
        option, value = by_name.get(found["name"]), found["value"]
        if option is None or found[0] in own_words:
            return found[0]
        if value == "False":
            return str(option.secondary_opts[0] if option.secondary_opts else found[0])
        return str(option.opts[0] if value in ("", "True") else f"{option.opts[0]} {value}")

    return _ARGUMENT.sub(as_typed, message)
