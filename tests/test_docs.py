import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"```python\n(import nbcrew\n.*?)```", page.read_text(), re.S)
    if page.stem in ("usage", "delegation")
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(code, server):
    server.respond = lambda request: "An answer."
    exec(code, {"__name__": "example"})
    assert server.requests


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", re.sub(r"`.*?`", "", page.read_text()))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_troubleshooting_is_headed_by_real_errors():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    source = re.sub(r'"\s+f?"', "", source).replace("{kinds}", "agent, variable or file")
    headings = re.findall(r"^### (.*)", (ROOT / "docs/troubleshooting.md").read_text(), re.M)
    assert [heading for heading in headings if heading not in source] == []
