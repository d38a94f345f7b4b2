import pytest


@pytest.mark.parametrize(
    "content",
    [
        "symbol,name\nNA,Nano Labs\nTRUE,Nestlé\n",
        "```\nTicker,Company\nNA,Nano Labs\nTRUE,Nestlé\n```\n",
        "ACT Symbol|Security Name|ETF\nNA|Nano Labs|N\nTRUE|Nestlé|N\nFile Creation Time: 0630202621:31|",
    ],
)
def test_a_directory_gives_its_symbols_and_nothing_else(store, rows, write, content):
    store.load.instruments(write(content), source="vendor")
    assert rows(store.as_of().instruments(), "symbol", "name") == [("NA", "Nano Labs"), ("TRUE", "Nestlé")]


def test_ids_are_text_and_tie_tickers_together(store, write):
    content = "symbol,id,from,to\nFB,013,2012-05-18,2022-06-09\nMETA,013,2022-06-09,\nOTHER,13,,\n"
    store.load.instruments(write(content), source="vendor")
    view = store.as_of()
    assert view.instrument("FB").id == view.instrument("META").id != view.instrument("OTHER").id


def test_a_footnote_is_no_instrument(store, write):
    assert store.load.instruments(write("symbol,name\nNA,Nano Labs\nSource: a vendor\n"), source="vendor").rows == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,isin\nApple,US0378331005\n", "AAPL.csv has no symbol column"),
        ("symbol,name\n,Apple\n", "line 2: symbol '' is empty"),
        ("symbol,name,currency\nFB,Facebook, Inc.,USD\n", "line 2: the row that starts 'FB' has more cells"),
        ("symbol,name,currency\nFB,Faceb", "line 2: the row that starts 'FB' has fewer cells"),
    ],
)
def test_bad_input_is_refused_with_its_cause(refusal, write, content, message):
    assert message in refusal("instruments", write(content))


def test_a_real_directory(store, data):
    path = data / "symbols" / "nasdaq-listed-symbols_2026-07-01.csv"
    assert store.load.instruments(path, source="nasdaq").rows == 5532
    assert store.as_of().instrument("NA").name.startswith("Nano Labs")
