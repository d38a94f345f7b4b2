"""The manual's Python examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
import references

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# These need a vendor or a file of the reader's own.
NOT_RUNNABLE = {"fetching.md", "formats.md"}
NEEDS = {"zipline.md": "needs_zipline", "arcticdb.md": "needs_arcticdb"}
RUNNABLE = [page for page in PAGES if "```python\n" in page.read_text() and page.name not in NOT_RUNNABLE]


@pytest.mark.filterwarnings("error::pit.PitWarning")
@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, request):
    if page.name in NEEDS:
        request.getfixturevalue(NEEDS[page.name])
    examples = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    assert any("assert" in example for example in examples)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples), {})


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^):#]+)[^):]*\)", page.read_text())]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("name", references.PAGES)
def test_a_generated_page_is_current(name):
    assert (references.DOCS / name).read_text() == references.current_page(name), "Run: python tests/references.py"


def test_each_name_in_the_python_reference_has_a_meaning():
    assert [line for line in references.python_lines() if line.endswith("|  |")] == []
