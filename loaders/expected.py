"""What a reader is looking for in an input: its header, and its layout."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from pit.loaders.grid import Grid
from pit.loaders.headers import Vocabulary, is_code, squashed
from pit.loaders.layout import Layout
from pit.loaders.layouts import all_layouts
from pit.loaders.rows import ReadOptions

from pit.errors import InputError, misspelt, some

MOST_TITLE_ROWS = 30
_SURELY_THE_HEADER = 3  # recognised names in one row
_OF_MARKETS = ("bars", "actions", "ticks")
PLAIN = Layout("plain", ())


class _Likeness(NamedTuple):
    """Of a row to the header. The greater is the likelier."""

    names: int  # that are recognised
    has_several_cells: bool


class Expected:
    def __init__(self, vocabulary: Vocabulary, options: ReadOptions, title: str, nameless: bool = False) -> None:
        """An input is `nameless` if neither the caller nor its file's name gives a symbol."""
        self.vocabulary, self.options, self.title = vocabulary, options, title
        self._takes_a_code = nameless and vocabulary.kind in _OF_MARKETS
        self._layouts, self._names, self._symbols = _candidates(vocabulary.kind, options.format)

    def score(self, cells: Sequence[str]) -> int:
        """How much a row looks like the header."""
        names = set(map(squashed, cells))
        return len(self.vocabulary.recognised(names, self.options.columns) | names & self._names)

    def header_among(self, rows: Iterable[Sequence[str]]) -> int | None:
        """The row near the top that has the most known names; or the first row of a layout that has no header."""
        best: int | None = None
        best_score, best_roles = _Likeness(-1, False), set[str]()
        has_passed_figures = after_gap = False
        for number, cells in enumerate(islice(rows, MOST_TITLE_ROWS)):
            filled = sum(bool(cell.strip()) for cell in cells)
            score, roles = _Likeness(self.score(cells), filled > 1), self.vocabulary.roles_among(cells)
            # A title such as "Series, GDP" can tie with the header, which then has more cells or follows a gap.
            follows_title = after_gap and score.names == best_score.names and bool(roles - best_roles)
            if filled and (score > best_score or follows_title):
                best, best_score, best_roles = number, score, roles
            if best_score.names >= _SURELY_THE_HEADER:
                break
            if cells[0][:1].isdigit():
                if best_score.names == 0 and any(layout.starts(cells) for layout in self._layouts):
                    return best if has_passed_figures else number  # a faulty first row must not pass for a title
                has_passed_figures |= filled > 1
            after_gap = not filled
        return best

    def headless(self, cells: Sequence[str]) -> Layout | None:
        """The layout whose rows look like this one, if it is not a header."""
        if not cells[0][:1].isdigit():
            return None
        if self.options.format is not None:
            named = [layout for layout in self._layouts if layout.names]
            return next((layout for layout in named if layout.starts(cells)), named[0] if named else None)
        return self._own([layout for layout in all_layouts() if layout.starts(cells)])

    def answering(self, reply: Any) -> Layout | None:
        layouts = all_layouts() if self.options.format is None else self._layouts
        return self._own([layout for layout in layouts if layout.answers(reply)])

    def roles(self, headers: Sequence[str], layout: Layout) -> dict[str, int]:
        chosen = {self.vocabulary.role_named(role): header for role, header in self.options.columns.items()}
        if layout.columns:
            free = set(map(squashed, headers)) - set(map(squashed, chosen.values()))
            declared = {role: header for role, header in layout.columns.items() if squashed(header) in free}
            chosen = {role: header for role, header in declared.items() if self.vocabulary.accepts(role)} | chosen
        roles = self.vocabulary.positions(headers, chosen, self.title, layout.ignored)
        if self._takes_a_code and "symbol" not in roles:
            codes = [at for at, header in enumerate(headers) if is_code(header) and at not in roles.values()]
            if len(codes) == 1:
                roles["symbol"] = codes[0]
        return roles

    def is_text(self, header: str) -> bool:
        """Whether a layout may take this column for a symbol, whose leading zeros would matter."""
        return squashed(header) in self._symbols

    def applied(self, grid: Grid) -> tuple[Grid, Layout]:
        """The grid as its layout has it read."""
        layout = self._layout_of(grid)
        grid = replace(grid, facts=layout.facts)
        if layout.adapt is not None and (grid.headers or grid.reply is not None):
            with misfit_reported(self.title, layout):
                grid = layout.adapt(grid.without_blank_rows(), with_facts(self.options, grid))
        return grid, layout

    def _layout_of(self, grid: Grid) -> Layout:
        names = set(map(squashed, grid.headers))
        if grid.layout is not None:
            return next((layout for layout in self._layouts if layout.name == grid.layout), PLAIN)
        forced = self.options.format not in (None, PLAIN.name)
        for layout in self._layouts:
            if layout.headers and layout.signature <= names and (forced or not layout.only_if or layout.only_if(grid)):
                return layout
        if not forced or not grid.headers:
            return PLAIN
        # A layout that only declares can be laid over a table that has lost some of its columns.
        layout = self._layouts[0]
        if layout.adapt is None and layout.headers:
            return layout
        needs = f"the columns {some(layout.headers)}" if layout.headers else "the file as its vendor writes it"
        raise InputError(f"{self.title} is not in the format {layout.name!r}, which needs {needs}. Check layout=.")

    def _own(self, fitting: list[Layout]) -> Layout | None:
        kind = self.vocabulary.kind
        own = [layout for layout in fitting if kind is None or kind in layout.kinds]
        if fitting and not own:
            holds = " and ".join(dict.fromkeys(kind for layout in fitting for kind in layout.kinds))
            raise InputError(
                f"{self.title} is in the format {fitting[0].name!r}, which holds {holds}, not {kind}. Load it as that."
            )
        return own[0] if own else None


@contextmanager
def misfit_reported(title: str, layout: Layout) -> Iterator[None]:
    """A layout takes the rest of an input's shape for granted, once it has recognised it."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{title} looks like the format {layout.name!r}, but is not as its vendor writes it ({error!r}). "
            "Fetch it again, or give layout='plain'."
        ) from error


def with_facts(options: ReadOptions, grid: Grid) -> ReadOptions:
    """The caller's options, and the input's own where the caller gave none."""
    names = ("zone", "date_format", "month_first", "decimal")
    said = {name: getattr(grid.facts, name) for name in names if not getattr(options, name)}
    return replace(options, **said) if any(said.values()) else options


@cache
def _candidates(kind: str | None, name: str | None) -> tuple[list[Layout], frozenset[str], frozenset[str]]:
    """The layouts to try, every header that they have, and their headers for a symbol."""
    layouts = [layout for layout in all_layouts() if kind is None or kind in layout.kinds]
    if name is not None:
        names = dict.fromkeys([PLAIN.name, *(layout.name for layout in layouts)])
        if name not in names:
            raise misspelt(f"format of {kind} called", name, names, f"Use one of {some(names, 30)}.")
        layouts = [layout for layout in layouts if layout.name == name]
    symbols = frozenset(squashed(layout.columns["symbol"]) for layout in layouts if "symbol" in layout.columns)
    return layouts, frozenset().union(*(layout.signature for layout in layouts)), symbols
