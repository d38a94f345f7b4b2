"""Arguments and frames that cannot be used get pit's own error, and nothing is stored."""

import numpy as np
import pandas as pd
import pytest

import pit
from pit.errors import collected_warnings

BARS = pd.DataFrame({"symbol": ["A", "B"], "time": "2024-06-03", "close": [1.0, 2.0]})
GIVEN = {"source": "v", "basis": "raw", "known_at": "2024-06-04"}


def test_an_unusable_option_of_a_load_is_refused_by_name(store):
    wrong = {"note": 5, "progress": "x", "date_format": 5, "layout": ["a"], "max_revised": 1.5}
    for name, value in [*wrong.items(), ("columns", ["a"]), ("columns", {5: "close"})]:
        with pytest.raises(pit.InputError, match=f"^{name}="):
            store.load.bars(BARS, **GIVEN, **{name: value})
    with pytest.raises(pit.InputError, match="symbol=5"):
        store.load.actions(symbol=5, **GIVEN)
    with pytest.raises(pit.InputError, match="is not valid Unicode"):
        store.load.bars(BARS, note="caf\udce9", **GIVEN)
    assert store.load.bars(BARS, max_revised=np.int64(5), **GIVEN).commit == 1


def test_a_column_that_arrow_cannot_hold_is_refused_by_name(store):
    texts = pd.Series(["caf\udce9", "b"], dtype=object)
    for values in (1j, [10**30, 1], pd.arrays.SparseArray([1.0, 0]), pd.Categorical([1, "a"]), texts):
        with pytest.raises(pit.InputError, match="column 'extra'"):
            store.load.bars(BARS.assign(extra=values), **GIVEN)


def test_a_declared_number_may_be_numpys_but_must_fit_a_float(store):
    store.load.bars(BARS, **GIVEN)
    for terms in ({"priority": 10**400}, {"unit": 10**400}):
        with pytest.raises(pit.InputError, match="is not a"):
            store.declare(source="v", **terms)
    store.declare(source="v", priority=np.int64(1))
    store.declare(source="v", unit=np.float32(0.5), basis="n/a")
    assert store.as_of().bars("B").to_pandas()["close"].tolist() == [1]


def test_what_came_in_a_void_file_is_restored_only_with_it(store):
    file = store.load.bars(BARS.assign(dividends=0.1), **GIVEN).delivery
    store.void(file, reason="wrong file")
    with pytest.raises(pit.InputError, match=f"Restore that: delivery {file}"):
        store.restore(file + 1)
    store.restore(file)
    assert store.deliveries()["outcome"].tolist() == ["accepted", "accepted"]


def test_a_calendar_does_not_guess(store):
    rules = {"zone": "UTC", "open": "09:00", "close": "17:00"}
    late = {"holidays_of": "XBOM", "first_day": "2100-01-01", "last_day": "2101-01-01"}
    for wrong, problem in (({"open": "09:00+01:00"}, "no offset"), ({1: 2}, "'mine': 1"), (late, "XBOM has no days")):
        with pytest.raises(pit.InputError, match=problem):
            store.define.calendar("mine", rules | wrong)
    store.define.calendar("mine", rules)
    with pytest.raises(pit.PitError, match="2190-01-01 is unknown"):
        store.as_of().calendar("mine").between("2190-01-01", "2191-01-01").holidays()


def test_warnings_of_files_that_are_read_together_reach_whoever_gathers_them(store, tmp_path):
    (folder := tmp_path / "files").mkdir()
    for symbol in "ABC":
        (folder / f"{symbol}.csv").write_text("date,close,dividends\n2024-06-03,1,oops\n")
    with collected_warnings() as messages:
        store.load.bars(folder, **GIVEN)
    assert sorted(message[:5] for message in messages) == ["A.csv", "B.csv", "C.csv"]
