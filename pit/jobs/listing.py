"""Jobs and their runs as frames."""

import pandas as pd

from pit.board import Board
from pit.board.jobs import RunRecord, service_states, settled, standings
from pit.jobs.catalogue import KINDS
from pit.jobs.plan import Plan, known
from pit.jobs.running import history_of
from pit.results import frame_of
from pit.times import SECOND

_STATUS = {"job": "text", "status": "text", "schedule": "text", "zone": "text", "last_run": "moment"}
_STATUS |= {"result": "text", "due": "moment", "detail": "text"}
_RUNS = {"job": "text", "started": "moment", "seconds": "float", "result": "text", "by": "text", "host": "text"}
_RUNS |= {"detail": "text"}


def status(board: Board, now: int) -> pd.DataFrame:
    rows: list[tuple[object, ...]] = []
    order = {name: place for place, name in enumerate(KINDS)}
    for each in sorted(standings(board), key=lambda each: order.get(each.name, len(order))):
        state, plan = each.state(now), each.expected
        started, result = (None, None) if each.run is None else (each.run.started, each.run.result)
        rows.append((each.name, state.status, plan.schedule, plan.zone, started, result, each.due[0], state.detail))
    rows += [(name, colour, *[None] * 5, detail) for name, colour, detail in service_states(board, now)]
    return frame_of(_STATUS, rows)


def runs(board: Board, only: str | None, limit: int) -> pd.DataFrame:
    jobs = list(KINDS) if only is None else [known(only)]
    found = board.topics(*map(history_of, jobs))
    records = [(job, RunRecord(**each.values)) for job in jobs for each in found[history_of(job)].values()]
    rows = []
    for job, record in sorted(records, key=lambda each: (each[1].started, each[1].number), reverse=True)[:limit]:
        run = settled(board, job, record)
        seconds = None if run.ended is None else round((run.ended - run.started) / SECOND, 3)
        rows.append((job, run.started, seconds, run.result, run.by, run.host, run.detail))
    return frame_of(_RUNS, rows)


def coming(plan: Plan, now: int) -> pd.DataFrame:
    forms = {"job": "text", "schedule": "text", "zone": "text", "next": "moment", "then": "moment"}
    schedules = ((name, job.schedule) for name, job in plan.jobs.items())
    return frame_of(forms, ((name, each.text, each.zone, *each.after(now)) for name, each in schedules))
