"""Replay and `--continue` with a real JupyterLab."""

import json
import subprocess
import sys

import pytest
from nbformat.v4 import new_markdown_cell
from support.browser import PANEL
from support.conversations import results, text_of, write_agent

from nbcrew.testing import call

SET_UP = """\
import numpy as np, pandas as pd, statsmodels.formula.api as smf
from pathlib import Path
data = Path("data.csv").absolute()
df = pd.read_csv(data)
fit = smf.ols("y ~ x", df).fit()
print(data)
df"""
CELLS = [
    "%load_ext nbcrew",
    new_markdown_cell("# Does y rise with x?"),
    SET_UP,
    "%%agent checker fit --cells above\nSound?",
    "%%agent checker --continue\nAnd?",
]


def git(*words, cwd=None):
    identity = ["-c", "user.name=Ana", "-c", "user.email=ana@example.org"]
    return subprocess.check_output(["git", *identity, *words], cwd=cwd, text=True)


@pytest.mark.browser
def test_a_team_replays_a_committed_notebook(server, lab, project, monkeypatch):
    calls = [
        call("ask_user", question="Which unit?"),
        call(
            "run_python", code=f"print(fit.summary(), pd.read_csv(r'{project}/data.csv').y.sum())"
        ),
        call("list_variables"),
        call("read_notebook"),
    ]
    server.respond = lambda request: "Sound." if results(request) else calls
    (project / "nbcrew.md").write_text(f"---\nmodel: {server.model}\n---\nBe brief.\nBe kind.\n")
    (project / "data.csv").write_text("x,y\n" + "".join(f"{n},{n * n}\n" for n in range(30)))
    write_agent(project, "checker", "Check it.\nTwice.", tools=["default", "user"])
    lab.open(*CELLS)
    for index in (0, 2):
        lab.run(index)
    lab.start(3)
    box = lab.output(3).get_by_placeholder("Your answer")
    box.fill("Grams")
    box.press("Enter")
    lab.wait()
    lab.run(4)
    lab.save()
    assert results(server.requests[1])[0] == "Grams"
    assert "8555" in results(server.requests[1])[1]
    lab.restart()
    lab.run_all()
    assert "Replayed" in json.dumps(lab.save()["cells"][4])
    assert len(server.requests) == 3

    git("init", "-q")
    assert ".nbcrew" not in git("status", "--porcelain")
    ignore = project / ".nbcrew" / ".gitignore"
    ignore.write_text(ignore.read_text().removesuffix("*\n"))
    git("add", ".")
    git("commit", "-qm", "Analyse")
    shared = git("ls-files", ".nbcrew").split()
    assert {name.split("/")[1] for name in shared} == {".gitignore", "replies"}
    committed = "".join((project / name).read_text() for name in shared)
    for private in (server.environment["OPENAI_API_KEY"], server.url, str(project), "OLS"):
        assert private not in committed

    clone = project.parent / "elsewhere" / "a-clone-at-a-path-of-quite-another-length"
    git("-c", "core.autocrlf=true", "clone", "-q", str(project), str(clone))  # as on Windows
    assert b"\r\n" in (clone / shared[1]).read_bytes()
    (project / "data.csv").unlink()
    for name in server.environment:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NBCREW_HOME", str(clone.parent / "home"))
    monkeypatch.setenv("NBCREW_REPLAY", "only")

    def run(*words):
        command = [sys.executable, "-m", *words]
        return subprocess.run(command, cwd=clone, capture_output=True, text=True)

    papermill = ("papermill", "analysis.ipynb", "../out.ipynb")
    for command in (("pytest", "--nbval-lax", "analysis.ipynb"), papermill):
        done = run(*command)
        assert done.returncode == 0, done.stdout + done.stderr
    assert "Replayed" in (clone.parent / "out.ipynb").read_text()
    assert ".nbcrew" not in git("-c", "core.autocrlf=true", "status", "--porcelain", cwd=clone)

    (clone / "data.csv").write_text("x,y\n" + "".join(f"{n},{n % 7}\n" for n in range(30)))
    assert run(*papermill).returncode != 0
    assert "fit changed" in (clone.parent / "out.ipynb").read_text()
    assert len(server.requests) == 3


@pytest.mark.browser
def test_continue_follows_cells_that_are_added_and_deleted(server, lab):
    server.respond = lambda request: "Noted."
    asks = [f"%%agent analyst --tools variables\n{task}" for task in ("Old", "New", "Below")]
    lab.open("%load_ext nbcrew", *asks[:2], "%%agent analyst --continue --fresh\nAnd?", asks[2])

    def followed(*indices):
        for index in indices:
            lab.run(index)
        return text_of(server.requests[-1]["messages"][1])

    assert followed(0, 1, 3, 4, 3) == "Old"
    assert followed(2, 3) == "New"
    lab.run(1)
    lab.page.evaluate(f"{PANEL}.model.sharedModel.deleteCell(2)")
    assert followed(2) == "Old"
