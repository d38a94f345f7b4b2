"""FRED's replies and the New York Fed's reference rates. FRED's downloads need no layout: they are plain tables."""

from pit.loaders.grid import Facts, Grid
from pit.loaders.layout import Layout
from pit.loaders.rows import ReadOptions

from pit.errors import InputError


def _levels(grid: Grid, options: ReadOptions) -> Grid:
    if (units := grid.reply.get("units", "lin")) != "lin":
        raise InputError(
            f"{grid.title} has units={units!r}, so its values were computed from the series and are not the series. "
            "Ask FRED for units=lin."
        )
    return grid


def _refused(grid: Grid, options: ReadOptions) -> Grid:
    holds = [key for key, value in grid.reply.items() if isinstance(value, list)]
    raise InputError(
        f"{grid.title} is a FRED reply of {' and '.join(holds) or 'no list'}, not of observations. "
        "Ask FRED for /fred/series/observations."
    )


def _published_rates(grid: Grid, options: ReadOptions) -> Grid:
    return grid.keep(~grid["Rate (%)"].empty())  # the rows of SOFR's averages and index have no rate


LAYOUTS = (
    Layout("fred", ("rates",), keys=("observations",), adapt=_levels),
    Layout("fred-other", ("rates",), keys=("realtime_start", "realtime_end"), records=lambda reply: [], adapt=_refused),
    Layout(
        "new-york-fed",
        ("rates",),
        headers=("Effective Date", "Rate Type", "Rate (%)"),
        columns={"date": "Effective Date", "symbol": "Rate Type", "value": "Rate (%)"},
        facts=Facts(month_first=True),
        adapt=_published_rates,
    ),
)
