"""How a delivery's bytes were read, kept with it so that they can be read again."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from pit.loaders import ReadOptions

_ARGUMENTS = ("root", "approximate")  # those of a load that end up in its rows
_USUAL = vars(ReadOptions())


class Reading(NamedTuple):
    options: ReadOptions
    arguments: Mapping[str, Any]

    def written(self) -> str:
        said = {name: value for name, value in vars(self.options).items() if value != _USUAL[name]}
        said |= {name: value for name in _ARGUMENTS if (value := self.arguments.get(name)) is not None}
        return json.dumps(said, separators=(",", ":"), sort_keys=True, default=str)

    @classmethod
    def parse(cls, text: str) -> Self:
        said = json.loads(text)
        arguments = {name: said.pop(name, None) for name in _ARGUMENTS}
        return cls(ReadOptions(**said), arguments)
