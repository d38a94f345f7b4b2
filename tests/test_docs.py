"""The manual's Python examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = """calendars changes forecasts futures instruments loading operating prices quality rates reference-data terms
time-model"""
RUNNABLE = ["README.md", *(f"docs/{page}.md" for page in PAGES.split())]


@pytest.mark.filterwarnings("error::pit.PitWarning")
@pytest.mark.parametrize("page", RUNNABLE)
def test_examples_run(page, tmp_path, monkeypatch):
    examples = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    assert any("assert" in example for example in examples)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples), {})


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^):#]+)[^):]*\)", page.read_text())]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
