import ast
import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from nbcrew.definitions import load_catalog

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# What the examples take a reader to have already.
EARLIER_CELLS = """
import pandas as pd, pytest, statsmodels.formula.api as smf
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

penguins = pd.read_csv("penguins.csv").dropna()
fit = smf.ols("bill_depth_mm ~ bill_length_mm", penguins).fit()
X, y, model = penguins[["flipper_length_mm"]], penguins.body_mass_g, LinearRegression()
"""
EXAMPLE_TESTS = """
for name in [name for name in globals() if name.startswith("test_")]:
    with pytest.MonkeyPatch.context() as patch:
        globals()[name](patch)
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def example(page):
    return blocks(ROOT / "docs" / page, "markdown")[0]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def test_every_example_runs(server, kernel, project, tmp_path, monkeypatch):
    home = tmp_path / "home"
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("NBCREW_HOME", str(home))
    shutil.copy(ROOT / "notebooks/data/penguins.csv", project)
    write(project / "tasks/profile.md", example("tasks-and-skills.md"))
    write(home / ".pi/agent/subagent-manager/agents/scout.md", "---\ndescription: Look.\n---\nGo.")
    # The page's own librarian names servers that don't exist.
    papers = {"command": sys.executable, "args": [str(ROOT / "tests/support/mcp_server.py")]}
    header = f"description: Find.\nmcp_servers: {json.dumps({'papers': papers})}"
    write(home / "agents/librarian.md", f"---\n{header}\n---\nCite.")
    server.respond = lambda request: "An answer."

    examples = [(page.name, code) for page in PAGES for code in blocks(page, "python")]
    cells = [("before", EARLIER_CELLS), *examples, ("after", EXAMPLE_TESTS)]
    errors = [(name, code, kernel.run(code).error) for name, code in cells]
    assert [each for each in errors if each[2]] == []
    assert len(examples) > 10 and len(server.requests) > 10


def test_the_example_files_have_no_problems(project):
    write(project / "agents/skeptic.md", example("agents.md"))
    write(project / "nbcrew.md", example("settings.md"))
    catalog = load_catalog(project)
    assert not catalog.notices and not catalog.agents["skeptic"].problems
    assert catalog.settings.max_cost == 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"`.*?`", "", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def strings():
    """The source's strings, with an f-string's fields as they are written."""
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.JoinedStr):
                yield "".join(
                    part.value if isinstance(part, ast.Constant) else ast.unparse(part.value)
                    for part in node.values
                )
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


def test_troubleshooting_is_headed_by_real_errors():
    source = "\0".join(strings())
    page = (ROOT / "docs/troubleshooting.md").read_text("utf-8")
    for heading in re.findall(r"^### (.*)", page, re.M):
        pieces = map(re.escape, heading.strip("… ").split("…"))
        assert re.search("[^\0]*".join(pieces), source), heading
