"""A front and a next contract, sound and then with each fault."""

import numpy as np
import pandas as pd
import pytest
from made_up import PRICES, SESSIONS, changed, daily, scaled

import pit

FRONT, NEXT, ROLL, LAST = "ESH2023", "ESM2023", 46, 51
TERMS = {"source": "v", "known_at": "2024-07-01"}


def chain() -> dict[str, pd.DataFrame]:
    front = daily(LAST + 1, level=4000).assign(volume=np.where(np.arange(LAST + 1) < ROLL - 1, 900, 50))
    later = daily(80, level=4000).assign(volume=np.where(np.arange(80) < ROLL - 1, 100, 800))
    later[PRICES] += 40
    dates = {"last_trade": SESSIONS[[LAST, 113]], "first_notice": SESSIONS[[LAST - 2, 111]]}
    return {
        FRONT: front,
        NEXT: later,
        "roots": pd.DataFrame({"root": ["ES"], "months": "HMUZ", "contract_size": 50}),
        "contracts": pd.DataFrame({"symbol": [FRONT, NEXT], "root": "ES", "month": ["2023-03", "2023-06"], **dates}),
        "rolls": pd.DataFrame({"root": "ES", "date": SESSIONS[[0, ROLL]], "contract": [FRONT, NEXT]}),
    }


def load_chain(store, parts, vendor_rolls=ROLL):
    for kind in ("roots", "contracts", "rolls"):
        getattr(store.load, kind)(parts[kind], **TERMS)
    spliced = pd.concat([parts[FRONT].loc[: vendor_rolls - 1], parts[NEXT].loc[vendor_rolls:]])
    frames = {FRONT: parts[FRONT], NEXT: parts[NEXT], "ES1": spliced}
    store.load.bars(pd.concat([each.assign(symbol=name) for name, each in frames.items()]), basis="raw", **TERMS)


SOUND = chain()
FAULTS = {
    "contract_symbol": {"contracts": changed(SOUND["contracts"], 0, "month", "2023-04")},
    "contract_cycle": {"roots": SOUND["roots"].assign(months="MZ")},
    "contract_dates": {"contracts": SOUND["contracts"].assign(first_trade=SESSIONS[60])},
    "bars_after_expiry": {"contracts": changed(SOUND["contracts"], 0, "last_trade", SESSIONS[LAST - 1])},
    "contract_specification": {"contracts": SOUND["contracts"].assign(contract_size=5)},
    "roll_coverage": {NEXT: SOUND[NEXT][ROLL + 1 :]},
    "contracts_distinct": {NEXT: changed(SOUND[NEXT], slice(20, 30), PRICES, SOUND[FRONT].loc[20:30, PRICES])},
    "roll_spread": {NEXT: scaled(SOUND[NEXT], slice(ROLL - 2, None), 1.05)},
    "roll_migration": {NEXT: SOUND[NEXT].assign(volume=10)},
    "roll_before_notice": {"contracts": changed(SOUND["contracts"], 0, "first_notice", SESSIONS[ROLL - 3])},
    "scheduled_contract": {},
    "roll_jump": {NEXT: scaled(SOUND[NEXT], slice(None), 0.8)},
}


def results(store):
    found = store.quality.validate().to_pandas()
    return (
        found[found["status"] != "skip"].sort_values("symbol", key=lambda each: each != FRONT).drop_duplicates("check")
    )


def test_a_sound_chain_passes_them_all(store):
    load_chain(store, SOUND)
    assert results(store).set_index("check")["status"][list(FAULTS)].tolist() == ["pass"] * len(FAULTS)
    assert store.quality.states("ES")["symbol"].tolist() == [FRONT, NEXT]


@pytest.mark.parametrize("name", FAULTS)
def test_each_finds_its_fault(local, name):
    load_chain(local, SOUND | FAULTS[name], ROLL - 4 * (name == "scheduled_contract"))
    assert name in local.quality.validate().to_pandas().query("status == 'fail'")["check"].tolist()


def test_bars_of_the_wrong_contract_are_taken_from_the_right_one(local):
    load_chain(local, SOUND, ROLL - 4)
    assert [each.bars for each in local.quality.fix_all("ES1")] == [4]
    closes = local.as_of().bars("ES1").adjusted("none").to_pandas()["close"]
    assert closes[:ROLL].tolist() == SOUND[FRONT]["close"][:ROLL].tolist()


def test_an_approximate_first_notice_does_not_count(local):
    early = FAULTS["roll_before_notice"]["contracts"].assign(first_notice_status="approximate")
    load_chain(local, SOUND | {"contracts": early})
    assert local.quality.validate().ok


def test_a_continuous_series_is_made_of_clean_contracts_and_shares_their_quarantine(local):
    load_chain(local, SOUND | {FRONT: scaled(SOUND[FRONT], 9, 100)})
    local.define.continuous("ES.c", root="ES", roll="given", splice="raw")
    local.quality.validate("ES.c")
    with pytest.warns(pit.PitWarning, match=f"{FRONT} is quarantined"):
        local.as_of().bars("ES.c").to_pandas()
    with pytest.raises(pit.GateError, match=f"{FRONT} is quarantined"):
        local.quality.gate(local.as_of(SESSIONS[79]), "ES.c")
    local.quality.fix_all(FRONT)
    query = local.quality.gate(local.as_of(SESSIONS[79]), "ES.c").bars()
    closes = [each.to_pandas()["close"][9] for each in (query, query.raw())]
    assert closes == pytest.approx(SOUND[FRONT]["close"][9] * np.array([1, 100]))
