from pathlib import Path

import pytest
from cli_running import ok, refused, rows, run

pytestmark = pytest.mark.usefixtures("empty")


def test_a_folder_of_lists_is_not_taken_for_a_ticker():
    Path("lists").mkdir()
    Path("lists/2024-06-03.csv").write_text("symbol\nA\n")
    Path("lists/2024-06-04.csv").write_text("symbol\nB\n")
    ok("load members lists --universe u --source v")
    assert rows("universe u --start 2024-06-03", "symbol") == ["A", "B"]
    assert "Cannot read" in refused("load members list --universe u --source v")


def test_rates_by_vintage_and_in_a_replay():
    ok(
        "load rates - --series GDP --source v",
        "date,value,known_at\n2013-10-01,1,2014-01-30\n2013-10-01,2,2014-02-28\n",
    )
    assert rows("rates GDP --as-of 2014-02-01", "value") == rows("rates GDP --first-release", "value") == [1]
    assert rows("rates GDP --vintages", "date", "2014-01-30", "2014-02-28") == [("2013-10-01", 1, 2)]
    assert rows("rates GDP --trace", "status", "line") == [("superseded", 2), ("served", 3)]
    assert rows("replay GDP --rates --start 2014-02-27 --end 2014-02-28", "GDP") == [1, 2]
    assert "different questions" in refused("rates GDP --history --vintages")
    assert "different questions" in refused("rates GDP --first-release --revision 2")
    assert "--max-revised 0.1" in refused(
        "load rates - --series GDP --source v --max-revised 10%", "date,value\n2013-10-01,3\n"
    )
    assert rows("changes --summary", "change", "values") == [("correction", 1), ("new", 1)]


def test_a_defined_continuous_series_reads_as_bars():
    daily = "symbol,date,close,volume\nESM2024,2024-06-03,100,1\nESU2024,2024-06-03,110,2\nESU2024,2024-06-04,111,2\n"
    ok("load futures - --source v", daily)
    ok("define continuous ES.1 --root ES --splice difference")
    assert rows("bars ES.1", "contract", "close") == [("ESM2024", 110), ("ESU2024", 111)]
    assert rows("continuous ES.1 --splice raw --bars", "close") == [100, 111]
    assert rows("continuous ES", "front", "start") == [("ESM2024", None), ("ESU2024", "2024-06-04")]


def test_a_markets_status_and_holidays():
    assert ok("calendar XNYS --at 2025-01-09T15:00Z --as-of 2024-12-20") == "open\n"
    assert ok("calendar XNYS --as-of 2025-01-09T15:00Z") == "holiday\n"
    assert rows("calendar XNYS --start 2024-12-01 --end 2024-12-31 --holidays", "date") == ["2024-12-25"]


def test_stale_forecasts_fail_the_command():
    ok("load bars - --symbol A --source v --basis raw --known-at 2024-06-03", "date,close\n2024-06-03,1\n")
    ok("load forecasts - --model m --input A --symbol A --as-of 2024-06-03", "value\n0.5\n")
    assert rows("forecasts --stale", "value") == []
    ok("load bars - --symbol A --source v --basis raw", "date,close\n2024-06-03,2\n")
    ran = run("forecasts --stale")
    assert (ran.code, "close was 1 and is 2" in ran.out) == (1, True)


def test_identity_commands_join_a_batch():
    ok("load members - --universe u --source v --known-at 2024-06-03", "symbol\nBRK-B\nBRK.B\n")
    Path("fund.csv").write_text("Ticker,Exchange\nBRKB,NYSE\n")
    ok("batch -", "identity merge BRK-B BRK.B\nidentity match fund.csv --source fund\nidentity approve 3\n")
    assert rows("instruments", "symbol", "calendar") == [("BRK.B", "XNYS")]
    assert rows("log", "commit") == [0, 1, 2]
