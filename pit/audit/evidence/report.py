"""A bundle's report: one page of HTML, with no script and nothing from elsewhere."""

from typing import Any, NamedTuple

import jinja2
import pandas as pd
import pyarrow as pa

from pit import results, showing, times
from pit.audit.evidence import bundle
from pit.audit.evidence.subjects import Subject

_MOST_ROWS = 200
_PAGES = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined)
_SECTIONS = {
    "members": ("Membership", "The lists that say who was in the universe."),
    "actions": (
        "Corporate actions",
        "An action adjusts the bars before it, or decodes those that were restated for it.",
    ),
    "checks": ("Checks", "The last results for each series, but for those that passed or did not apply."),
    "operations": ("Cleaning operations", "What curators changed. The delivered values are kept."),
    "declarations": ("Declarations", "What was declared of the deliveries and series, voids included."),
}


class _Section(NamedTuple):
    title: str
    words: str
    file: str
    count: int  # type: ignore[assignment]
    names: list[str]
    numeric: list[bool]
    rows: list[list[str]]


def html(
    about: dict[str, str], subject: Subject, lists: dict[str, pa.Table], deliveries: list[Any], commits: list[Any]
) -> str:
    sections = []
    for name, (title, words) in _SECTIONS.items():
        if (frame := subject.tables.get(name)) is not None:
            if name == "checks":
                tally = ", ".join(f"{count:,} {status}" for status, count in frame["status"].value_counts().items())
                words += f" In all: {tally or 'none'}."
                frame = frame[~frame["status"].isin(["pass", "skip", "too_short"])]
            sections.append(_section(title, words, bundle.lineage_file(name), pa.table(frame)))
    words = "As the ledger holds them, with the delivery and line of each."
    stored = [_section(f"Revisions: {kind}", words, bundle.revisions_file(kind), rows) for kind, rows in lists.items()]
    assumed = subject.tables["rows"]["assumed"] if "rows" in subject.tables else pd.Series([], dtype=bool)
    viewpoint, used = subject.viewpoint, {row.commit for row in deliveries}
    return _PAGES.get_template("report.html").render(
        about,
        time=times.show(viewpoint.cutoff),
        commit=viewpoint.commit.number,
        assumed=int(assumed.sum()),
        result=_section("Result", "What the store answered.", bundle.RESULT, subject.result),
        sections=[*sections, *stored],
        deliveries=[
            {"row": each.row, "file": bundle.delivery_file(each.row), "known_at": times.show(each.known_at), "is": each}
            for each in (viewpoint.knowledge.deliveries[row.id] for row in deliveries)
        ],
        commits=[
            each | {"recorded_at": times.show(each["recorded_at"])}
            for each in commits
            if each["id"] in (*used, 0, viewpoint.commit.number, len(commits) - 1)
        ],
        chain=len(commits),
    )


def _section(title: str, words: str, file: str, table: pa.Table) -> _Section:
    shown = results.to_frame(table.slice(0, _MOST_ROWS))
    shown = shown.dropna(axis="columns", how="all").drop(columns=["symbol_id", "held", "statistics"], errors="ignore")
    numeric = [pd.api.types.is_numeric_dtype(each) and each.kind != "b" for each in shown.dtypes]
    return _Section(title, words, file, len(table), list(shown.columns), numeric, showing.cells(shown))
