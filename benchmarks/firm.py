"""A firm's reference data, simulated from a seed."""

import numpy as np
import pandas as pd
from stdnum import isin

from pit.reference.contracts import MONTH_CODES

KNOWN_AT = "2026-01-02"
DIVIDENDS_EACH, CONTRACTS_EACH, DATES_EACH, RELEASES = 5, 100, 250, 4


def tickers(count: int) -> list[str]:
    return [f"S{number:05}" for number in range(count)]


def instruments(count: int) -> pd.DataFrame:
    bodies = [f"US{number:09}" for number in range(count)]
    frame = pd.DataFrame({"symbol": tickers(count), "isin": [body + isin.calc_check_digit(body) for body in bodies]})
    return frame.assign(name=frame["symbol"] + " Holdings", exchange="NYSE", currency="USD", tick_size=0.01)


def dividends(count: int) -> pd.DataFrame:
    days = np.tile(pd.date_range("2024-01-15", periods=DIVIDENDS_EACH, freq="91D"), count)
    values = np.random.default_rng(1).uniform(0.05, 2, len(days)).round(2)
    return pd.DataFrame(
        {"symbol": np.repeat(tickers(count), DIVIDENDS_EACH), "ex_date": days, "type": "dividend", "value": values}
    )


def rates(series: int) -> pd.DataFrame:
    """Each month's value is released four times, a month apart."""
    dates = np.tile(pd.date_range("2000-01-01", periods=DATES_EACH, freq="MS").repeat(RELEASES), series)
    known = dates + np.tile(np.arange(RELEASES) * 30 + 45, DATES_EACH * series).astype("m8[D]")
    names = np.repeat([f"R{number:04}" for number in range(series)], DATES_EACH * RELEASES)
    values = (
        np.random.default_rng(2).integers(100, 10_000, len(dates)) * RELEASES + np.arange(len(dates)) % RELEASES
    ) / 10
    return pd.DataFrame({"series": names, "date": dates, "value": values, "known_at": known})


def contracts(roots: int) -> pd.DataFrame:
    months = pd.date_range("2016-01-01", periods=CONTRACTS_EACH, freq="MS")
    return pd.DataFrame(
        {"symbol": f"F{root:03}{MONTH_CODES[month.month - 1]}{month.year}", "last_trade": month + pd.offsets.BDay(12)}
        for root in range(roots)
        for month in months
    )


def daily_files(listed: pd.DataFrame) -> pd.DataFrame:
    """Each contract's last 40 days. Its volume peaks 10 days before the end."""
    days = np.concatenate([pd.bdate_range(end=last, periods=40) for last in listed["last_trade"]])
    volume = np.tile(1000 - 25 * np.abs(np.arange(40) - 30), len(listed))
    close = np.random.default_rng(3).uniform(90, 110, len(days)).round(2)
    return pd.DataFrame(
        {
            "symbol": listed["symbol"].repeat(40).to_numpy(),
            "date": days,
            "close": close,
            "settle": close,
            "volume": volume,
        }
    )


def terms(count: int, days: int) -> pd.DataFrame:
    """Observed daily. Each changes once."""
    known = np.tile(pd.date_range("2025-01-01", periods=days), count)
    sizes = np.tile(1 + (np.arange(days) > days // 2), count)
    symbols = np.repeat([f"E{number:05}.IP" for number in range(count)], days)
    return pd.DataFrame(
        {"symbol": symbols, "min_size": sizes, "min_size_unit": "POINTS", "margin": 5.0, "known_at": known}
    )
