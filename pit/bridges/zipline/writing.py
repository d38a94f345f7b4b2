"""Writing a bundle's files, through zipline's own writers."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from zipline.assets import AssetDBWriter
from zipline.data.adjustments import SQLiteAdjustmentWriter
from zipline.data.bcolz_daily_bars import BcolzDailyBarWriter
from zipline.data.bcolz_minute_bars import BcolzMinuteBarWriter
from zipline.data.bundles import core

from pit.bridges.zipline.adjustments import adjustments_of, splits_of, write_adjustments
from pit.bridges.zipline.assets import Life, write_assets
from pit.bridges.zipline.bundle import MEMBERS, STAMP
from pit.bridges.zipline.plan import Choices, Plan, plan_of, replayed
from pit.bridges.zipline.prices import Losses, storable
from pit.errors import InputError, collected_warnings, warn
from pit.view import View

_MINUTE = pd.Timedelta(minutes=1)
_OFF_CALENDAR = "Bars left out, because they are outside the sessions of zipline's calendar"
_HINDSIGHT = "Closes that came or were corrected after their own day, which a backtest on this bundle sees too early"


def write(view: View, choices: Choices, folder: Path) -> None:
    def place(relative: Any) -> str:
        return str(folder / relative("", "")[-1])

    with collected_warnings() as notes:
        plan, losses = plan_of(view, choices), Losses()
        span = plan.calendar, plan.sessions[0], plan.sessions[-1]
        daily = _Daily(plan, losses)
        BcolzDailyBarWriter(place(core.daily_equity_relative), *span).write(daily, invalid_data_behavior="raise")
        if not daily.lives:
            raise InputError("zipline needs bars with a close, and these have none. Check source=.")
        Path(place(core.minute_equity_relative)).mkdir()
        minutes = BcolzMinuteBarWriter(place(core.minute_equity_relative), *span, _minutes_per_day(plan))
        minutes.write(_minute_bars(plan, daily.lives, losses), invalid_data_behavior="raise")
        with SQLiteAdjustmentWriter(place(core.adjustment_db_relative), None) as adjustments:
            write_adjustments(adjustments, daily.adjustments)
        write_assets(AssetDBWriter(place(core.asset_db_relative)), plan, daily.lives)
        losses.warn()
    if plan.members is not None:
        plan.members.filter(list(daily.lives)).rename(columns=str).to_parquet(folder / MEMBERS)
    stamp = {
        "ref": plan.view.ref,
        "calendar": plan.calendar.name,
        "first": str(plan.sessions[0].date()),
        "last": str(plan.sessions[-1].date()),
        "assets": len(daily.lives),
        "minutes": bool(plan.with_minutes),
        "universe": choices.get("universe"),
        "notes": notes,
    }
    (folder / STAMP).write_text(json.dumps(stamp, indent=2))
    for note in notes:
        warn(note)


class _Daily:
    """Gives each asset's bars, with a row for every session of its life, and gathers what they imply."""

    def __init__(self, plan: Plan, losses: Losses) -> None:
        self._plan, self._losses = plan, losses
        self.lives: dict[int, Life] = {}
        self.adjustments: list[dict[str, pd.DataFrame]] = []

    def __iter__(self) -> Iterator[tuple[int, pd.DataFrame]]:
        plan, sessions, ids = self._plan, self._plan.sessions, self._plan.instruments.index.tolist()
        adjusted = plan.bars(ids).panel("close").reindex(sessions)
        day_ends = (sessions + pd.Timedelta(days=1, microseconds=-1)).tz_localize("UTC")
        replay = replayed(plan.view, [min(end, pd.Timestamp(plan.view.time)) for end in day_ends])
        with collected_warnings():  # they would be of a replay that the caller did not ask for
            as_lived = replay.bars(ids, plan.source, "1d").panel("close").to_numpy()
        for at, (sid, symbol) in enumerate(zip(ids, plan.instruments["symbol"], strict=True)):
            bars = plan.bars(sid).adjusted("none").quietly().set_index("time")
            rows = sessions.get_indexer(bars.index)
            self._losses.add(_OFF_CALENDAR, symbol, np.count_nonzero(rows < 0))
            bars, rows = bars[rows >= 0], rows[rows >= 0]
            stored = storable(bars, symbol, self._losses)
            priced = stored["close"].to_numpy() > 0
            if not priced.any():
                self._losses.add("Bars of instruments that were left out, having no close", symbol, len(bars))
                continue
            closes = stored["close"][priced].rename(symbol)
            same = np.isclose(as_lived[np.minimum(rows[priced], len(as_lived) - 1), at], closes, rtol=1e-4, atol=0)
            self._losses.add(_HINDSIGHT, symbol, np.count_nonzero(~same))
            self.lives[sid] = sessions[rows[0]], sessions[rows[-1]]
            self.adjustments.append(adjustments_of(sid, closes, adjusted.iloc[rows[priced], at], splits_of(plan, sid)))
            yield sid, stored.reindex(sessions[rows[0] : rows[-1] + 1], fill_value=0)


def _minutes_per_day(plan: Plan) -> int:
    schedule = plan.calendar.schedule.loc[plan.sessions]
    if plan.with_minutes and schedule["break_start"].notna().any():
        raise InputError(
            f"zipline's minute files have no place for the midday break of {plan.calendar.name}. "
            "Give minutes=False (--no-minutes)."
        )
    return int((schedule["close"] - schedule["open"]).max() / _MINUTE)


def _minute_bars(plan: Plan, lives: dict[int, Life], losses: Losses) -> Iterator[tuple[int, pd.DataFrame]]:
    """zipline labels a minute by its end, and would put a bar from outside the session in the next minute's place."""
    if not (ids := [sid for sid in plan.with_minutes if sid in lives]):
        return
    for sid in lives.keys() - set(ids):
        losses.add("Assets with no minute bars", str(plan.instruments.at[sid, "symbol"]), 1)
    plan.bars(ids, "1m").last(1).to_pandas()  # builds the index in one pass, and gives any warnings
    for sid in ids:
        symbol = str(plan.instruments.at[sid, "symbol"])
        bars = plan.bars(sid, "1m").adjusted("none").quietly()
        bars.index = pd.DatetimeIndex(bars["time"] + _MINUTE).as_unit("ns")
        inside = bars.index.isin(plan.calendar.sessions_minutes(*lives[sid]))
        losses.add("Minute bars left out, being outside the sessions of the daily bars", symbol, (~inside).sum())
        if inside.any():
            yield sid, storable(bars[inside], symbol, losses)
