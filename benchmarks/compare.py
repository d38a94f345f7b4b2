"""Time pit and its peers on the same simulated market, after checking their answers."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks import chart, report, standings
from benchmarks.market import DELIVERIES, INSTRUMENTS, Market
from benchmarks.rows import READS, ROWS
from benchmarks.systems import SYSTEMS, system_named
from benchmarks.timing import Effort, progress
from benchmarks.trial import Plan, Trial


def main() -> None:
    options = _options()
    kinds = {name: system_named(name) for name in options.systems}
    market = Market(report.scaled(INSTRUMENTS, options.scale), options.deliveries, seed=options.seed)
    earlier = standings.samples_in(json.loads(options.earlier.read_text()), market) if options.earlier else {}
    rows = [row for row in ROWS if row in options.rows or ("reads" in options.rows and row in READS)]
    efforts = Effort(options.repeats, options.seconds), Effort(options.long_repeats, options.seconds)
    samples: standings.Samples = {}
    with tempfile.TemporaryDirectory(prefix="pit-bench-") as scratch:
        plan = Plan(market, Path(scratch), rows, *efforts)
        stores = (options.keep or plan.scratch).resolve() / f"{len(market.symbols)}-{options.deliveries}-{market.seed}"
        for name, kind in kinds.items():
            progress(name)
            samples[name] = Trial(kind, plan, stores / name).run()
            results = standings.results(market, samples, earlier)
            report.save(options.out / "compare", results, standings.markdown(results))  # a long run may be cut short
    chart.draw(results, options.out / "compare.svg")
    print(standings.markdown(results))


def _options() -> argparse.Namespace:
    parser = report.command_line(__doc__)
    add = parser.add_argument
    add("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS), metavar="NAME", help="to run")
    add("--rows", nargs="+", choices=[*ROWS, "reads"], default=list(ROWS), metavar="ROW", help="or reads, for all five")
    add("--deliveries", type=int, default=DELIVERIES, help="daily deliveries, and decisions in a walk")
    add("--long-repeats", type=int, default=3, help="timed repeats of each backfill and walk")
    add("--seed", type=int, default=1, help="of the market and the reads")
    add("--keep", type=Path, metavar="FOLDER", help="keep the stores here, and read those already built")
    add("--earlier", type=Path, metavar="JSON", help="results that supply the figures this run does not measure")
    options = parser.parse_args()
    if options.deliveries < 4:
        parser.error("--deliveries must be at least 4, to leave some on each side of the restatement")
    return options


if __name__ == "__main__":
    main()
