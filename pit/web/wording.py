"""Values as the console words them."""

import math
import re
from typing import Any

from markupsafe import Markup

from pit.errors import counted

_TIME = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d)(:\d\d)(\.\d+)?Z")
_WHOLE_DAY = ("T23:59:59.999999Z", "T00:00:00Z")  # a cut-off that was a bare date, and a daily bar's label
_TONES = {
    "good": ("green", "clean", "pass", "ok", "served", "joined", "accepted", "applied"),
    "warn": ("amber", "warn", "warning", "cleaning", "correction", "late", "lapsed", "superseded"),
    "bad": ("red", "fail", "failed", "quarantined", "corrupt", "misderived", "left", "refused", "void", "withdrawal"),
    "note": ("running", "new", "restatement"),
}
_WORDS = {"cleaning": "under review", "unclean": "not validated"}


def shown(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and math.isfinite(value) and abs(value) >= 1e-4:
        return f"{value:,.0f}" if abs(value) >= 1e7 else f"{value:,.7g}"
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, int):
        return f"{value:,}"
    if found := _TIME.fullmatch(text := str(value)):
        return found[1] if text.endswith(_WHOLE_DAY) else f"{found[1]} {found[2]}{found[3]}"
    return text


def sentence(text: str) -> Markup:
    """pit's messages put commands in backquotes."""
    parts = re.split(r"`([^`]+)`", text)
    return Markup().join(Markup("<code>{}</code>").format(each) if at % 2 else each for at, each in enumerate(parts))


def tone(word: str) -> str:
    return next((name for name, words in _TONES.items() if word in words), "plain")


FILTERS = {
    "shown": shown,
    "sentence": sentence,
    "tone": tone,
    "counted": counted,
    "word": lambda word: _WORDS.get(word, word),
    "heading": lambda name: name.replace("_", " ").capitalize(),
    "is_time": lambda value: isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d(T\S+)?$", value) is not None,
}
