"""From a plain function to a command. One that has a parameter `session` also takes `--store`."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import typer

import pit
from pit.cli.options import Output
from pit.cli.session import Session
from pit.cli.spelling import respelt
from pit.reads import Answer, as_answer, signatures

StoreAddress = Annotated[
    str | None, typer.Option("--store", metavar="STORE", help="A file or a postgresql:// address. Default: PIT_URL.")
]
Ask = Callable[["pit.Store"], Answer]
Function = Callable[..., Any]


class Shown(NamedTuple):
    """A read as a command. It has the read's name and help, and the parameters of both."""

    read: Function
    show: Function  # it is given `ask`, which runs the read


def showing(read: Function) -> Callable[[Function], Shown]:
    return lambda show: Shown(read, show)


def shown(read: Function) -> Shown:
    """As a table, and no more."""
    return Shown(read, _write)


def _write(session: Session, ask: Ask, output: Output) -> None:
    with session.reading() as store:
        output.write(ask(store).rows)


def choose_store(context: typer.Context, store: StoreAddress = None) -> None:
    context.obj.choose(store)


def _enter_group(context: typer.Context, store: StoreAddress = None) -> None:
    if context.invoked_subcommand is None:
        group: Any = context.command
        context.fail(f"Missing command. Give one of: {', '.join(group.commands)}.")
    choose_store(context, store)


def add_group(app: typer.Typer, name: str, description: str, *commands: Function | Shown) -> None:
    group = typer.Typer(help=description, callback=_enter_group, invoke_without_command=True, rich_markup_mode=None)
    add_commands(group, *commands)
    app.add_typer(group, name=name)


def add_commands(app: typer.Typer, *commands: Function | Shown) -> None:
    for command in commands:
        functions = command if isinstance(command, Shown) else (command,)
        description, example = signatures.help_and_example(functions[0])
        epilog = "\b\nExample:\n" + textwrap.indent(example, "  ")  # \b stops it being wrapped
        name = functions[0].__name__.replace("_", "-")
        app.command(name, help=description, epilog=epilog)(_flattened(functions))


def _flattened(functions: tuple[Function, ...]) -> Function:
    """Typer has no way to share options, so it is shown a signature that has each one by itself."""
    first, last = functions[0], functions[-1]
    declared = [each for function in functions for each in signatures.parameters(function)]

    def run(context: typer.Context, store: str | None = None, **given: Any) -> None:
        def ask(opened: "pit.Store") -> Answer:
            return as_answer(signatures.call(first, given, store=opened, limits=None))

        choose_store(context, store)
        try:
            signatures.call(last, given, session=context.obj, context=context, ask=ask)
        except pit.PitError as error:
            error.args = (respelt(str(error), context.command.params, given.values()),)
            raise

    context, store = inspect.signature(choose_store).parameters.values()
    flat = [*declared, context, store] if "session" in inspect.signature(last).parameters else [*declared, context]
    run.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run
