"""`pit batch`."""

import shlex
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pit.cli.options import Author, Note
from pit.cli.session import Session, UsageError
from pit.errors import InputError, PitError
from pit.reads.options import argument, option

_WRITING_COMMANDS = ("load", "declare", "void", "restore", "tag", "define", "identity", "clean")


def batch(
    session: Session,
    file: Annotated[str, argument("FILE", "A command on each line; - is standard input.")],
    key: Annotated[str | None, option("--key", "KEY", "If a commit has this key already, do nothing.")] = None,
    note: Note = None,
    author: Author = None,
) -> None:
    """Run several commands as one commit, or none.

    Each line is a load, declare, void, restore, tag, define, identity or clean command, with or without `pit`.
    Quotes, comments and a backslash at a line's end work as in a shell; variables and wildcards do not.

    pit batch nightly.txt --key nightly-2024-03-09
    """
    commands = list(_commands(file))
    reports: list[str] = []  # held back, since none is true until the batch commits
    with session.writing() as store, store.batch(key, note=note, author=author) as made:
        inner = replace(session, batched=store, report=reports.append)
        if made.done_before:
            commands.clear()
        for place, words in commands:
            try:
                inner.run(words)
            except (PitError, UsageError) as error:
                message = error.format_message() if isinstance(error, UsageError) else error
                raise PitError(f"The batch was not stored. {place}: {message}") from None
    for report in reports:
        session.report(report)
    if made.done_before:
        session.report(f"Commit {made.commit} has the key {key} already: nothing was stored.")
    else:
        session.report("The batch added nothing." if made.commit is None else f"The batch is commit {made.commit}.")


def _commands(file: str) -> Iterator[tuple[str, list[str]]]:
    pending, first = "", 1
    for number, line in enumerate([*_read(file).splitlines(), ""], 1):
        if line.endswith("\\") and not line.lstrip().startswith("#"):
            pending += line[:-1]
            continue
        place = f"{'Standard input' if file == '-' else file}, line {first}"
        try:
            words = list(_words(pending + line))
        except ValueError as error:
            raise InputError(f"{place}: {error}. Quote it as in a shell.") from None
        pending, first = "", number + 1
        if words[:1] == ["pit"]:
            del words[0]
        if not words:
            continue
        if words[0] not in _WRITING_COMMANDS:
            raise InputError(f"{place}: a batch cannot run {words[0]!r}. Use {', '.join(_WRITING_COMMANDS)}.")
        yield place, words


def _words(line: str) -> Iterator[str]:
    """shlex would also start a comment within a word, and so shorten a name such as run#2."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    while not line[lexer.instream.tell() :].lstrip().startswith("#"):  # type: ignore[attr-defined]
        if (word := lexer.get_token()) is None:
            return
        yield word


def _read(file: str) -> str:
    try:
        return (sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()).decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {file!r}: {error.strerror}. Check the path and its permissions.") from None
    except UnicodeDecodeError:
        raise InputError(f"{file!r} is not UTF-8 text. Give a file with a command on each line.") from None
