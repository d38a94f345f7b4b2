"""Messages for people. They quote files and arguments, so nothing in them may act on a terminal."""

import re
import sys

_PASSWORD = re.compile(r"(\w:/+[^\s:/@]*:).*(?=@)|(password=)[^\s&]+", re.IGNORECASE)


def printable(text: str) -> str:
    """On one line, with each control character written as its escape."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def encodable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def without_passwords(text: str) -> str:
    return _PASSWORD.sub(r"\1\2***", text)


def say(text: str = "") -> None:
    print(encodable(printable(without_passwords(text))))


def complain(text: str) -> None:
    print(printable(without_passwords(text)), file=sys.stderr)
