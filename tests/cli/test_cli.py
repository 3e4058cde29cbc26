import json

import nbformat
import pytest
from support.conversations import last, results, system, tools

from nbcrew.cli import main
from nbcrew.testing import call

LEAKY = """\
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
x, y = load_iris(return_X_y=True)
a, b, c, d = train_test_split(x, y, random_state=0)
open("ran.txt", "w")
"""


@pytest.fixture
def report(project):
    cells = [
        nbformat.v4.new_code_cell(LEAKY),
        nbformat.v4.new_markdown_cell("t(20) = 0.5, p < .001"),
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), project / "report.ipynb")
    return "report.ipynb"


def test_ask_prints_the_answer(server, project, capsys):
    (project / "t.csv").write_text("town,n\nAa,1\n")
    server.add("A table.")
    assert main(["ask", "analyst", "What is it?", "t.csv", "--tools", "files_read"]) == 0
    assert capsys.readouterr().out.strip() == "A table."
    assert "town" in last(server.requests[0])


@pytest.mark.parametrize(
    "words", [["asq"], ["ask"], ["ask", "nobody", "Hi"], ["ask", "analyst", "Hi", "no.csv"]]
)
def test_bad_input_exits_2_with_a_line(words, capsys):
    assert main(words) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_chat_keeps_the_conversation(server, monkeypatch):
    typed = iter(["First", "Second", ""])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    server.add("One.", "Two.")
    assert main(["chat", "researcher"]) == 0
    assert len(server.requests[1]["messages"]) == 4


def test_review_exit_codes_and_an_unreadable_file(report, project, capsys):
    (project / "clean.md").write_text("# Nothing to see")
    (project / "broken.ipynb").write_text("{")
    assert main(["review", "clean.md", "--no-model"]) == 0
    assert main(["review", report, "--no-model", "--html", "out.html"]) == 1
    assert "p-value" in (project / "out.html").read_text()
    capsys.readouterr()
    assert main(["review", "broken.ipynb", report, "--no-model", "--json", "-j", "2"]) == 2
    broken, read = json.loads(capsys.readouterr().out)
    assert broken["findings"] == []
    assert {"kind": "p-value", "cell": 2}.items() <= read["findings"][0].items()


def test_the_review_has_a_fixed_order_and_runs_no_code_unasked(server, report, capsys):
    server.respond = lambda request: "Checked." if "last reader" in system(request) else "MEMO"
    assert main(["review", report]) == 1
    first, second, checker = server.requests
    assert "MEMO" not in last(first) + last(second)
    assert last(checker).count("MEMO") == 2
    assert "p-value" in last(checker)
    assert not any("run_python" in tools(request) for request in server.requests)
    printed = capsys.readouterr().out
    assert "**Reproduced:** p-value in cell 2" in printed
    assert "Checked." in printed


def test_a_finding_that_the_checker_drops_is_gone(server, project, capsys):
    def respond(request):
        if "statistician whom" in system(request) and not results(request):
            return call("record_finding", claim="False alarm", severity="error")
        return "No correction is needed."

    server.respond = respond
    (project / "clean.md").write_text("# Nothing to see")
    assert main(["review", "clean.md", "--json"]) == 0
    assert "False alarm" in last(server.requests[-1])
    assert json.loads(capsys.readouterr().out) == [{"file": "clean.md", "findings": []}]


def test_execute_checks_live_objects_and_is_confined(project, capsys):
    code = (
        "import numpy as np, pandas as pd, statsmodels.formula.api as smf\n"
        "d = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), columns=['x', 'y'])\n"
        "d.loc[:40, 'x'] = np.nan\nfit = smf.ols('y ~ x', d).fit()\nopen('ran.txt', 'w')"
    )
    (project / "r.qmd").write_text(f"```{{python}}\n{code}\n```\n")
    main(["review", "r.qmd", "--no-model", "--execute", "--json"])
    kinds = [finding["kind"] for finding in json.loads(capsys.readouterr().out)[0]["findings"]]
    assert "failed-cell" in kinds
    assert any("dropped" in kind for kind in kinds)
    assert not (project / "ran.txt").exists()
