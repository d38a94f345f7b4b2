"""Measure how pit holds up as its history, its size and its database change."""

import tempfile
from dataclasses import asdict
from pathlib import Path

from benchmarks import report
from benchmarks.parts import (
    audit,
    capture,
    databases,
    faults,
    footprint,
    health,
    http,
    interfaces,
    minutes,
    pins,
    ragged,
    reference,
    scale_out,
    sql,
    startup,
    validation,
)
from benchmarks.parts.finding import Finding, Setting
from benchmarks.timing import Effort, progress

PARTS = {
    "pins": pins,
    "ragged": ragged,
    "databases": databases,
    "minutes": minutes,
    "footprint": footprint,
    "startup": startup,
    "reference": reference,
    "faults": faults,
    "validation": validation,
    "audit": audit,
    "capture": capture,
    "health": health,
    "http": http,
    "sql": sql,
    "interfaces": interfaces,
    "scale_out": scale_out,
}


def main() -> None:
    parser = report.command_line(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="to measure")
    options = parser.parse_args()
    environment = report.environment(["pit-store"])
    for name in options.parts:
        progress(name)
        with tempfile.TemporaryDirectory(prefix="pit-bench-") as scratch:
            setting = Setting(Path(scratch), options.scale, Effort(options.repeats, options.seconds))
            findings = list(PARTS[name].measure(setting))
        table = report.table([name.capitalize(), "Measured", "Limit", ""], map(_cells, findings))
        results = {"environment": environment, "scale": options.scale, "findings": list(map(asdict, findings))}
        report.save(options.out / f"scaling-{name}", results, f"{table}\n\n{report.describe(environment)}")
        print(table, end="\n\n", flush=True)
    print(report.describe(environment))


def _cells(finding: Finding) -> list[str]:
    measured = [finding.title, f"{report.figure(finding.value)} {finding.unit}"]
    if finding.limit is None:
        return [*measured, "", ""]
    return [*measured, f"{report.figure(finding.limit)} {finding.unit}", report.verdict(finding.value <= finding.limit)]


if __name__ == "__main__":
    main()
