"""`pit lineage`, `history`, `diff` and `evidence`."""

from cli_running import ok, refused, rows, run


def test_lineage_takes_the_options_of_bars_and_other_kinds(local):
    asked = "--universe sp500 --as-of 2020-08-31 --last 3"
    assert rows(f"lineage {asked} --part deliveries", "file") == [
        "first.csv",
        "second.csv",
        "actions.csv",
        "ranges.csv",
    ]
    assert rows(f"lineage {asked} --part actions", "symbol", "type") == [("AAPL", "split")]
    assert rows("lineage AAPL --kind actions --start 2020-08-31 --part rows", "delivery", "line") == [(3, 3)]
    assert "take only --start" in refused("lineage AAPL --kind actions --last 2")
    assert "by their universe" in refused("lineage AAPL --kind members")


def test_history_and_diff_show_a_correction(local):
    assert rows("history MSFT 2020-08-28", "close", "status") == [(2280, "superseded"), (228, "served")]
    found = rows("diff 2020-08-28 2020-08-31 MSFT --end 2020-08-28 --values", "old", "new", "cause")
    assert found == [(2280, 228, "revision")]
    assert set(rows("diff 3 head", "kind", "cause")) == {("members", "membership")}


def test_evidence_is_written_and_checked(local):
    digest = ok("digest").strip()
    assert digest in ok("evidence MSFT --bar 2020-08-28 --output bar.zip")
    assert "The bar of MSFT at 2020-08-28" in ok(f"verify --evidence bar.zip --digest {digest}")
    assert "Give --digest" in run("verify --evidence bar.zip").err
    assert run(f"verify --evidence bar.zip --digest pit:4:{'0' * 64}").code == 1
    assert "is a database" in refused("evidence MSFT --output market.db")
    assert "one symbol" in refused("evidence MSFT AAPL --bar 2020-08-28 --output bar.zip")
