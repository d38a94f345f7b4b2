"""From the comparison's samples to its medians, ratios and Markdown."""

from statistics import median

from benchmarks import report
from benchmarks.market import Market
from benchmarks.rows import ROWS, UNTARGETED, Row
from benchmarks.systems import SYSTEMS, system_named

Samples = dict[str, dict[str, list[float]]]  # system -> row -> seconds

METHOD = (
    "Peers return values as delivered, unadjusted, and are handed each day's members."
    " Reads are warm: each system first reads the whole market, as of the first and the last day."
    ' "Until readable" adds a first read to the load: the close panel after a backfill, every newest close after a'
    " daily delivery. Slow work is repeated less often, down to once; the JSON results hold every sample."
)
FINAL_VALUES_ONLY = " Read from one write of the final values, so not asked what was known earlier."


def results(market: Market, measured: Samples, earlier: Samples) -> dict:
    names = [name for name in SYSTEMS if name in measured or name in earlier]
    samples = {name: earlier.get(name, {}) | measured.get(name, {}) for name in names}
    rows = []
    for key, row in (ROWS | UNTARGETED).items():
        if seconds := {name: taken[key] for name, taken in samples.items() if key in taken}:
            medians = {name: 1000 * median(taken) for name, taken in seconds.items()}
            figures = {"row": key, "title": row.describe(market), "median_ms": medians, "seconds": seconds}
            carried = [name for name in seconds if key not in measured.get(name, {})]
            rows.append(figures | {"from_earlier_run": carried} | _standing(row, medians))
    return {
        "environment": report.environment(system_named(name).package for name in names),
        "data": _describe(market),
        "systems": {name: _layout(name) for name in names},
        "rows": rows,
    }


def samples_in(saved: dict, market: Market) -> Samples:
    if saved["data"] != _describe(market):
        raise SystemExit(f"The earlier results are of other data: {saved['data']}. This run: {_describe(market)}.")
    return {
        name: {row["row"]: row["seconds"][name] for row in saved["rows"] if name in row["seconds"]}
        for name in saved["systems"]
    }


def markdown(results: dict) -> str:
    systems, rows = results["systems"], results["rows"]
    parts = [f"{results['data']}.", report.describe(results["environment"])]
    if judged := [_standing_cells(row) for row in rows if "fastest" in row]:
        parts.append(report.table(["Work", "Against the fastest peer", "Against the target's", "Target", ""], judged))
    times = [[row["title"], *(_time_cell(row, name) for name in systems)] for row in rows]
    parts.append(report.table(["Median, ms", *systems], times))
    if any(row["from_earlier_run"] for row in rows):
        parts.append("† From an earlier run.")
    return "\n\n".join([*parts, report.table(["System", "Layout"], systems.items()), METHOD])


def _describe(market: Market) -> str:
    return (
        f"{len(market.symbols):,} instruments, {len(market.symbols) * (market.backfill_day + 1):,} bars backfilled,"
        f" {len(market.live_days)} daily deliveries, {len(market.restated)} instruments restated; seed {market.seed}"
    )


def _layout(name: str) -> str:
    kind = system_named(name)
    return f"{kind.__doc__}{'' if kind.has_vintages else FINAL_VALUES_ONLY}"


def _standing(row: Row, medians: dict[str, float]) -> dict:
    """How many times faster pit is than the fastest peer, and than the one that sets the target."""
    peers = sorted((name for name in medians if name != "pit"), key=medians.__getitem__)
    if row.target is None or "pit" not in medians or not peers:
        return {}
    speedup = {name: medians[name] / medians["pit"] for name in peers}
    standing = {"fastest": {"peer": peers[0], "ratio": speedup[peers[0]]}}
    if rival := next((name for name in peers if row.against in ("", system_named(name).package)), None):
        met = speedup[rival] >= row.target
        standing["target"] = {"peer": rival, "ratio": speedup[rival], "wanted": row.target, "met": met}
    return standing


def _standing_cells(row: dict) -> list[str]:
    def against(standing: dict) -> str:
        return f"{report.figure(standing['ratio'])}x {standing['peer']}"

    target = row.get("target")
    judged = [against(target), f"{target['wanted']}x", report.verdict(target["met"])] if target else ["", "", ""]
    return [row["title"], against(row["fastest"]), *judged]


def _time_cell(row: dict, name: str) -> str:
    if name not in row["median_ms"]:
        return ""
    return report.figure(row["median_ms"][name]) + ("†" if name in row["from_earlier_run"] else "")
