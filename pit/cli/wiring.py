"""From a plain function to a command.

Typer has no way to share options, so a parameter whose type is a dataclass stands for that class's fields, and one
whose type is `Session` stands for `--store`. The last paragraph of the docstring is the worked example.
"""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Annotated, Any

import typer

from pit.cli.session import Session

StoreAddress = Annotated[
    str | None, typer.Option("--store", metavar="STORE", help="A file or a postgresql:// address. Default: PIT_URL.")
]


def choose_store(context: typer.Context, store: StoreAddress = None) -> None:
    context.obj.choose(store)


def add_commands(app: typer.Typer, *functions: Callable[..., None]) -> None:
    for function in functions:
        description, _, example = (inspect.getdoc(function) or "").rpartition("\n\n")
        epilog = "\b\nExample:\n" + textwrap.indent(example, "  ")  # \b stops it being wrapped
        app.command(function.__name__.replace("_", "-"), help=description, epilog=epilog)(_flattened(function))


def add_group(app: typer.Typer, name: str, description: str, *functions: Callable[..., None]) -> None:
    group = typer.Typer(help=description, callback=choose_store, rich_markup_mode=None)
    add_commands(group, *functions)
    app.add_typer(group, name=name)


def _flattened(function: Callable[..., None]) -> Callable[..., None]:
    declared = inspect.signature(function).parameters.values()

    def call(**given: Any) -> None:
        function(**{parameter.name: _gathered(parameter, given) for parameter in declared})

    in_help_order = sorted(declared, key=lambda parameter: parameter.annotation is Session)
    flat = [each.replace(kind=each.KEYWORD_ONLY) for parameter in in_help_order for each in _spread(parameter)]
    call.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in flat}
    return call


def _spread(parameter: inspect.Parameter) -> list[inspect.Parameter]:
    kind: Any = choose_store if parameter.annotation is Session else parameter.annotation
    if kind is choose_store or is_dataclass(parameter.annotation):
        return list(inspect.signature(kind).parameters.values())
    return [parameter]


def _gathered(parameter: inspect.Parameter, given: dict[str, Any]) -> Any:
    kind = parameter.annotation
    if kind is Session:
        choose_store(given["context"], given["store"])
        return given["context"].obj
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{field.name: given[field.name] for field in fields(kind)})
    return given[parameter.name]
