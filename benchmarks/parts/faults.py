"""How many seeded faults the checks find in real series, and how many sound series they fail.

It reads the real files from PIT_TEST_DATA, as the tests do. The faults are generated, so this measures those kinds.
"""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import product
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import pandas as pd

import pit
from benchmarks.parts import futures_injections
from benchmarks.parts.finding import Finding, Setting
from benchmarks.parts.injections import FAULTS, Frames
from benchmarks.systems.pit_store import connect
from benchmarks.timing import progress

SEED = 2027
CASES = {"daily": 200, "minutes": 100, "futures": 40}
MOST_MISSED, MOST_FAILED = 5, 1  # per cent
KNOWN_FAULTS = {"UA"}  # its bar of 2021-05-05 opens below its low
_STOCK = {"source": "v", "calendar": "XNYS", "basis": "split", "known_at": "2022-05-11"}
_FUTURE = {"source": "v", "known_at": "2022-05-11"}
# How each frame of a case is loaded, in this order.
_LOADS = {
    "instruments": ("instruments", _FUTURE),
    **dict.fromkeys(("bars", "yahoo"), ("bars", _STOCK)),
    "minutes": ("bars", _STOCK | {"interval": "1m", "basis": "raw"}),
    "later": ("bars", _STOCK | {"known_at": "2022-06-11"}),
    "other": ("bars", _STOCK | {"source": "w"}),
    "actions": ("actions", _FUTURE | {"basis": "raw"}),
    **dict.fromkeys(("futures", "continuous"), ("bars", _FUTURE | {"basis": "raw"})),
    **{name: (name, _FUTURE) for name in ("roots", "contracts", "rolls")},
}


def measure(setting: Setting, seed: int = SEED) -> Iterator[Finding]:
    data = Path(os.environ.get("PIT_TEST_DATA") or Path(__file__).resolve().parents[3] / "shared" / "data")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pit.PitWarning)
        with closing(connect(setting.folder("sound"))) as store:
            series = _load_real(store, data)
            yield from _false_alarms(store)
        for number, (name, (into, check, inject)) in enumerate(FAULTS.items()):
            progress(f"  {name}")
            rng, count = np.random.default_rng([seed, number]), setting.instruments(CASES[into])
            cases = [inject(series[into][at].copy(), rng) for at in rng.integers(len(series[into]), size=count)]
            with closing(connect(setting.folder(str(number)))) as store:
                missed = 100 * (1 - len(_found(store, cases, check)) / count)
            yield Finding(f"Missed by {check}, of {count}: {name}", missed, "%", MOST_MISSED)


def _load_real(store: "pit.Store", data: Path) -> dict[str, list[pd.DataFrame]]:
    """Loads the sound files, and returns the series that faults go into."""
    files, minutes = sorted((data / "bars/sp500_2020_2021").iterdir()), sorted(data.glob("as_traded/lean/minute/*/*"))
    with store.batch():
        for file in files:
            store.load.bars(file, symbol=file.stem, **_STOCK)
        for file in minutes:
            store.load.bars(file, symbol=file.parent.name, source="lean", interval="1m", calendar="XNYS")
        store.load.actions(b"symbol,ex_date,type,value\naapl,2014-06-09,split,7\n", source="lean", basis="raw")
        for root in ("ES", "CL", "VX"):
            store.load.futures(data / "futures" / root, source="quandl")
        store.load.contracts(data / "futures/expiry_table.csv", source="rtl")
        store.load.roots(data / "futures/symbol-properties-database.csv", source="lean")
    view = store.as_of()

    def read(symbols: list[str], source: str) -> pd.DataFrame:
        return view.bars(symbols, source).adjusted("delivered").to_pandas().drop(columns="assumed")

    daily = read([file.stem for file in files if file.stem not in KNOWN_FAULTS], "v").groupby("symbol")
    chain = read([file.stem for file in (data / "futures/ES").iterdir()], "quandl").drop(columns="efp", errors="ignore")
    return {
        "daily": [bars.reset_index(drop=True) for _, bars in daily if len(bars) > 250],
        "minutes": [read(["spy"], "lean")],
        "futures": [chain.assign(symbol="{root}" + chain["symbol"].str[2:])],
    }


def _false_alarms(store: "pit.Store") -> Iterator[Finding]:
    results = store.quality.validate().to_pandas()
    results = results[~results["symbol"].isin(KNOWN_FAULTS)]
    failed = (results["status"] == "fail").groupby([results["symbol"], results["source"]]).any()
    yield Finding(f"Sound series that fail any check, of {len(failed)}", 100 * failed.mean(), "%", MOST_FAILED)
    for check, own in results[results["status"].isin(["pass", "warn", "fail"])].groupby("check", sort=False):
        advisory = own["level"].iloc[0] == "advisory"
        share = 100 * (own["status"] == ("warn" if advisory else "fail")).mean()
        title = f"Sound series that {check} {'warns of' if advisory else 'fails'}, of {len(own)}"
        yield Finding(title, share, "%", None if advisory else MOST_FAILED)


def _found(store: "pit.Store", cases: list[Frames], check: str) -> set[str]:
    """The cases in which the check fails; or warns, if it is advisory. Each is named by three letters."""
    frames = defaultdict(list)
    for case, letters in zip(cases, product(ascii_uppercase, repeat=3), strict=False):
        for slot, frame in case.items():
            name = "".join(letters)
            named = {
                each: frame[each].str.replace("{root}", name)
                for each in ("symbol", "root", "contract")
                if each in frame
            }
            frames[slot].append(frame.assign(**named if "futures" in case else {"symbol": name}))
    for slot, (kind, options) in _LOADS.items():
        if slot in frames:
            getattr(store.load, kind)(pd.concat(frames[slot], ignore_index=True), **options)
    found = store.quality.validate().findings
    found = found[(found["check"] == check) & ((found["status"] == "fail") | (found["level"] == "advisory"))]
    return set(found["symbol"].str[:3])


assert futures_injections  # importing it adds its faults
