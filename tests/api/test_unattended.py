import json
import shutil
import subprocess
import sys

import nbformat
import psutil
from support.conversations import results

from nbcrew.testing import call

SET_UP = """\
%load_ext nbcrew
import numpy as np, pandas as pd, statsmodels.formula.api as smf
df = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["x", "y"])
fit = smf.ols("y ~ x", df).fit()"""
CODE = "print(fit.summary(), set('abcdef'), df.sample(2), object())"


def test_a_team_runs_a_saved_notebook_from_recordings_with_no_key(server, project, monkeypatch):
    calls = [call("run_python", code=CODE), call("read_notebook"), call("list_variables")]
    server.respond = lambda request: "Sound." if results(request) else calls
    cells = [SET_UP, "%%agent statistician fit --bg\nSound?", "%%agent analyst --cells above\nAnd?"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbformat.write(notebook, "study.ipynb")
    papermill = [sys.executable, "-m", "papermill", "study.ipynb", "study.ipynb", "-k", "python3"]
    subprocess.run([*papermill, "-l", "python"], check=True)
    assert len(server.requests) == 4
    assert "OLS Regression Results" in results(server.requests[1])[0]

    clone = project.parent / "clone"
    shutil.copytree(project, clone, ignore=shutil.ignore_patterns("runs", "threads"))
    (clone / "nbcrew.md").write_text("---\nmodel: openai/scripted\n---\n")
    for name in server.environment:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NBCREW_REPLAY", "only")
    subprocess.run(papermill, check=True, cwd=clone)
    saved = nbformat.read(clone / "study.ipynb", 4)
    assert "replayed" in json.dumps(saved.cells[1].outputs).lower()
    assert "widgets" not in saved.metadata
    assert len(server.requests) == 4


def test_a_script_leaves_no_process_and_no_noise(server, project):
    server.add(call("run_python", code="sum(values)"), "It is 6.")
    script = (
        "import nbcrew, psutil\nvalues = [1, 2, 3]\nnbcrew.ask('analyst', 'Sum?', values)\n"
        "print(*[child.pid for child in psutil.Process().children(recursive=True)])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    answer, pids = done.stdout.strip().splitlines()
    assert (answer, "Traceback" in done.stderr) == ("It is 6.", False)
    left = [psutil.Process(pid) for pid in map(int, pids.split()) if psutil.pid_exists(pid)]
    alive = psutil.wait_procs(left, timeout=10)[1]
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
