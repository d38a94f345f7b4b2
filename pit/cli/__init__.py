"""The `pit` command. Modules that define commands import pandas and the store only when run, so that help is quick."""

import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import typer

from pit.cli.app import app
from pit.cli.session import Session, UsageError
from pit.cli.text import complain
from pit.errors import PitError, PitWarning

# What a shell reports for a program that SIGINT or SIGPIPE ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit code."""
    if arguments is None and "_PIT_COMPLETE" in os.environ:
        app(prog_name="pit")  # a shell asks what can come next; Typer answers, and exits
    with warnings.catch_warnings():
        warnings.simplefilter("default", PitWarning)
        warnings.showwarning = lambda message, *_, **__: complain(f"Warning: {message}")
        try:
            code = _exit_code(list(sys.argv[1:] if arguments is None else arguments) or ["--help"])
            sys.stdout.flush()
            return code
        except KeyboardInterrupt:
            return _INTERRUPTED
        except BrokenPipeError:
            _drop_unwritten_output()
            return _PIPE_CLOSED
        except OSError as error:
            complain(f"Error: {error}")
            if error.filename is None:
                _drop_unwritten_output()
            return 1


def _exit_code(arguments: list[str]) -> int:
    try:
        Session(_root()).run(arguments)
    except typer.Exit as end:
        return end.exit_code
    except UsageError as error:
        complain(f"Error: {error.format_message()}")
        complain(f"Try `{error.ctx.command_path if error.ctx else 'pit'} --help`.")
        return 2
    except PitError as error:
        complain(f"Error: {error}")
        return 1
    return 0


@cache
def _root() -> Any:
    """Once, for a program that runs many command lines."""
    return typer.main.get_command(app)


def _drop_unwritten_output() -> None:
    """Else Python tries it again on the way out, and reports that failure too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
