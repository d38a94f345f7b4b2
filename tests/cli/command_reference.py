"""The reference in docs/commands.md, made from the commands themselves. Run this file to bring it up to date."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from pit.cli.app import app

PAGE = Path(__file__).resolve().parents[2] / "docs" / "commands.md"
MARK = "<!-- The rest is generated: python tests/cli/command_reference.py -->\n"


def commands(group: Any = None, path: str = "pit") -> Iterator[tuple[str, Any]]:
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def examples(command: Any) -> list[str]:
    return textwrap.dedent(command.epilog.partition("Example:\n")[2]).splitlines()


def current_page() -> str:
    sections = (line for name, command in commands() for line in _section(name, command))
    return PAGE.read_text().partition(MARK)[0] + MARK + "".join(f"{line}\n" for line in sections)


def _section(name: str, command: Any) -> Iterator[str]:
    yield from ("", f"### `{name}`", "", command.help, "", "```sh", *examples(command), "```")
    if parameters := [each for each in command.params if each.name != "store"]:
        yield from ("", "| Argument | Meaning |", "|---|---|")
    for each in parameters:
        if each.param_type_name == "argument":
            usage = each.metavar + ("..." if each.nargs == -1 else "")
        else:
            usage = f"{' / '.join([*each.opts, *each.secondary_opts])} {each.metavar or ''}".strip()
        default = f" Default: {each.default}." if isinstance(each.default, str) else ""
        yield f"| `{usage}` | {each.help}{' Required.' if each.required else default} |"


if __name__ == "__main__":
    PAGE.write_text(current_page())
