"""Frames as a person reads them."""

from collections.abc import Mapping
from html import escape
from typing import Any

import pandas as pd

from pit import times

_MOST_ROWS = 40
_MOST_CHARACTERS = 300  # of one cell in a notebook


def moment_of(stamp: pd.Timestamp) -> int:
    """Of a frame's time, or its date."""
    return times.from_datetime(stamp if stamp.tz else stamp.tz_localize("UTC"))


def cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        moment = moment_of(value)
        return times.show_day(moment) if moment % times.DAY == 0 else times.show(moment)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def cells(frame: pd.DataFrame) -> list[list[str]]:
    return [list(map(cell, row)) for row in frame.astype(object).to_numpy().tolist()]


def lines(frame: pd.DataFrame) -> str:
    """Its first rows, for a repr."""
    rows = [list(map(str, frame.columns)), *cells(frame.head(_MOST_ROWS))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join([*("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows), *_more_rows(frame)])


def card(title: str, facts: Mapping[str, Any], frames: Mapping[str, pd.DataFrame] | None = None, note: str = "") -> str:
    """For a notebook. Every text is escaped, and the classes keep Jupyter from reading $...$ as mathematics."""
    about = "".join(f"<tr>{_tag('th', name)}{_tag('td', cell(value))}</tr>" for name, value in facts.items())
    parts = [_tag("strong", title), f"<table>{about}</table>" if about else ""]
    for name, frame in (frames or {}).items():
        heading = "".join(_tag("th", str(each)) for each in frame.columns)
        rows = "".join(f"<tr>{''.join(_tag('td', each) for each in row)}</tr>" for row in cells(frame.head(_MOST_ROWS)))
        parts += [_tag("p", name), f"<table><thead><tr>{heading}</tr></thead><tbody>{rows}</tbody></table>"]
        parts += [_tag("p", each) for each in _more_rows(frame)]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}{_tag("p", note)}</div>'


def _more_rows(frame: pd.DataFrame) -> list[str]:
    return [f"and {len(frame) - _MOST_ROWS:,} more rows"] if len(frame) > _MOST_ROWS else []


def _tag(name: str, text: str) -> str:
    if name == "p" and not text:
        return ""
    short = text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}..."
    style = "text-align: left; white-space: pre; padding-right: 1em" if name in ("th", "td") else "text-align: left"
    return f'<{name} style="{style}">{escape(short)}</{name}>'
