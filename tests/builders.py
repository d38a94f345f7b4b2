"""Small inputs, and short ways to read results."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import pandas as pd
from sqlalchemy import Connection, NullPool, Select, create_engine, make_url

import pit

# Consecutive trading days, Monday to Friday.
D1, D2, D3, D4, D5 = "2024-06-03", "2024-06-04", "2024-06-05", "2024-06-06", "2024-06-07"
LATER = "2024-09-02"


def csv(header: str, *lines: str) -> bytes:
    return "\n".join([header, *lines, ""]).encode()


def load_closes(store: pit.Store, by_day: Mapping[str, float], symbol: str = "A", **options) -> pit.Receipt:
    """As traded and known on the last day, unless told otherwise."""
    rows = csv("time,close", *(f"{day},{close}" for day, close in by_day.items()))
    return store.load.bars(rows, symbol=symbol, **{"source": "v", "basis": "raw", "known_at": max(by_day)} | options)


def load_actions(store: pit.Store, *lines: str, symbol: str = "A", **options) -> pit.Receipt:
    """Each line is ex_date,type,value. With none, the source was asked and had none."""
    rows = csv("ex_date,type,value", *lines) if lines else None
    return store.load.actions(rows, symbol=symbol, **{"source": "v", "basis": "raw", "known_at": LATER} | options)


def load_members(store: pit.Store, rows: bytes | list[str], known_at: str, **options) -> pit.Receipt:
    return store.load.members(rows, known_at=known_at, **{"universe": "u", "source": "v"} | options)


def load_symbols(store: pit.Store, *lines: str, known_at: str = LATER) -> pit.Receipt:
    """Each line is id,symbol,start,end."""
    return store.load.instruments(csv("id,symbol,start,end", *lines), source="master", known_at=known_at)


def fill_every_table(store: pit.Store) -> None:
    """The last commit, 8, is a tag."""
    load_closes(store, {D1: 10, D2: 11}, calendar="XNYS")
    load_actions(store, f"{D2},dividend,1", known_at=D2)
    load_actions(store, f"{D2},dividend,2", known_at=LATER)
    load_members(store, ["A"], D1)
    with store.batch():
        load_symbols(store, f"1,A,{D1},")
        store.load.rates(csv("date,value", f"{D1},5"), series="R", source="v")
        store.load.terms(csv("symbol,min_size", "A.IP,1"), source="v")
        store.load.roots(csv("root,tick_size", "ES,0.25"), source="v")
        store.load.futures(csv("symbol,date,close,volume", f"ESU2024,{D1},5,1"), source="v")
        store.load.rolls(csv("root,date,contract", f"ES,{D1},ESU2024"), source="v")
        store.load.sessions(csv("date,status", f"{LATER},closed"), calendar="XNYS", source="v")
        store.load.forecasts(csv("symbol,value", "A,1"), model="m", inputs=store.as_of(D2).bars("A"))
        store.identity.match(csv("symbol,exchange", "A,NYSE"), source="v")
        store.identity.rename("A", "B", on=LATER)
    store.quality.validate()
    with store.batch():
        store.clean.drop("B", D1, reason="a test")
        store.quality.dismiss(store.quality.findings("B")["id"][0], reason="a test")
        store.quality.mark("ESU2024", "corrupt", reason="a test")
        store.quality.gate(store.as_of(D2), "A")
    store.tag("v1")


def tickers(count: int, prefix: str = "S") -> list[str]:
    return [f"{prefix}{number:03}" for number in range(count)]


def closes(view: pit.View, symbol: str | int = "A", mode: str = "all") -> list[float]:
    return view.bars(symbol).adjusted(mode).to_pandas()["close"].tolist()


def members(view: pit.View) -> list[str]:
    return view.universe("u").symbols()


def days(values: Iterable) -> list[str | None]:
    return [None if pd.isna(value) else f"{value:%Y-%m-%d}" for value in values]


def ranges(universe) -> list[tuple[str, str | None, str | None]]:
    found = universe.to_pandas()
    return list(zip(found["symbol"], days(found["start"]), days(found["end"]), strict=True))


@contextmanager
def sql(url: str) -> Iterator[Connection]:
    """A transaction on a store's database that does not go through pit."""
    address = make_url(url).set(drivername="postgresql+psycopg") if "://" in url else f"sqlite:///{url}"
    with create_engine(address, poolclass=NullPool).begin() as connection:
        yield connection


def selected(url: str, query: Select) -> pd.DataFrame:
    with sql(url) as connection:
        return pd.read_sql(query, connection)
