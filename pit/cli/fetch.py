"""`pit fetch`."""

import typer


def add_to(app: typer.Typer) -> None:
    """The commands that ask vendors."""
