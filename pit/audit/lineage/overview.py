"""A lineage's tables as one, with a sentence for each row."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from pit.showing import moment_of

FORMS = {"part": "text", "symbol": "text", "first": "moment", "last": "moment", "rows": "int", "assumed": "int"} | {
    **{"delivery": "int", "detail": "text"}
}


def rows(lineage: Any) -> Iterator[list[Any]]:
    for each in lineage.deliveries.itertuples():
        what = " ".join(filter(pd.notna, (each.name, each.kind)))
        file = each.file if pd.notna(each.file) else "unnamed input"
        detail = f"{what} from {each.source}, {file}, in commit {each.commit}"
        yield _row("delivery", None, each.first, each.last, each.rows, each.assumed, each.delivery, detail)
    for each in lineage.members.itertuples():
        detail = f"{each.form} of {each.universe}"
        yield _row("members", None, each.first, each.last, each.rows, each.rows * each.assumed, each.delivery, detail)
    for each in lineage.actions.itertuples():
        detail = f"{each.type}{f' {each.value:.10g}' * pd.notna(each.value)}, for: {each.used_for}"
        yield _row("action", each.symbol, each.ex_date, each.ex_date, 1, int(each.assumed), each.delivery, detail)
    yield from _checks(lineage.checks)
    for each in lineage.operations.itertuples():
        detail = f"{each.operation}: {each.change}, by {each.author}: {each.reason}"
        yield _row("operation", each.symbol, each.first, each.last, each.bars, None, None, detail)
    for each in lineage.declarations.itertuples():
        delivery = int(each.subject) if each.about == "delivery" else None
        detail = f"{each.about} {each.subject}: {each.name} = {each.value}, in commit {each.commit}"
        yield _row("declaration", None, None, None, None, None, delivery, detail)


def _checks(checks: pd.DataFrame) -> Iterator[list[Any]]:
    series: dict[tuple[str, str], dict[str, list[Any]]] = {}
    for symbol, source, check, status in checks[["symbol", "source", "check", "status"]].to_numpy().tolist():
        series.setdefault((symbol, source), {}).setdefault(status, []).append(check)
    for (symbol, source), statuses in series.items():
        words = [
            f"{status}: {', '.join(names)}" if status in ("fail", "warn") else f"{len(names)} {status}"
            for status, names in sorted(statuses.items())
        ]
        detail = "not validated" if "not validated" in statuses else "; ".join(words)
        yield _row("check", symbol, None, None, None, None, None, f"{source}: {detail}")


def _row(part: str, symbol: str | None, first: Any, last: Any, *rest: Any) -> list[Any]:
    return [part, symbol, *(None if pd.isna(each) else moment_of(each) for each in (first, last)), *rest]
