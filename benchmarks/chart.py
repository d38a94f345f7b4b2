"""The comparison as a chart. To draw it again: python -m benchmarks.chart RESULTS.json CHART.svg"""

import json
import math
import sys
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.report import figure
from benchmarks.rows import ROWS

OURS, PEER = "#1f6feb", "#aab2bd"


def draw(results: dict, path: Path) -> None:
    rows = [row for row in results["rows"] if row["row"] in ROWS]
    if not rows:
        return
    lines = math.ceil(len(rows) / 2)
    chart = Figure(figsize=(11, 0.5 + lines * (0.6 + 0.2 * len(results["systems"]))), layout="constrained")
    for place, row in enumerate(rows, start=1):
        _draw_row(chart.add_subplot(lines, 2, place), row)
    chart.supxlabel(f"Median ms; shorter is faster. {results['environment']['hardware']}", fontsize=9)
    # Text stays text, and no date or random id is written, so the file is small and changes only with the figures.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "pit"}):
        chart.savefig(path, metadata={"Date": None})


def _draw_row(axes: Axes, row: dict) -> None:
    times = dict(sorted(row["median_ms"].items(), key=lambda item: -item[1]))
    bars = axes.barh(list(times), list(times.values()), color=[OURS if name == "pit" else PEER for name in times])
    axes.bar_label(bars, [figure(value) for value in times.values()], padding=3, fontsize=9)
    axes.set_title(row["title"], loc="left", fontsize=10, fontweight="bold")
    axes.set_xticks([])
    axes.margins(x=0.15)
    axes.tick_params(length=0, labelsize=9)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


if __name__ == "__main__":
    draw(json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2]))
