import json
import os
import signal
import subprocess
import sys
import threading

import pytest
from support.conversations import last
from support.reviews import WRONG_P, script, write_notebook

from nbcrew.cli import main
from nbcrew.testing import call, say

COMMAND = [sys.executable, "-c", "import sys, nbcrew.cli as c; sys.exit(c.main())", "review"]


@pytest.fixture
def files(project):
    write_notebook(project / "wrong.ipynb", "open('ran.txt', 'w')", f"md:{WRONG_P}")
    (project / "clean.md").write_text("# Nothing to see")
    (project / "broken.ipynb").write_text("{")


@pytest.fixture
def audited(capsys):
    """The findings of one file, as (kind, severity, cell), and their messages."""

    def run(file, *options):
        main(["review", file, "--no-model", "--json", *options])
        (report,) = json.loads(capsys.readouterr().out)
        found = report["findings"]
        return [(f["kind"], f["severity"], f["cell"]) for f in found], [f["message"] for f in found]

    return run


def test_exit_codes_and_lines(files, project, capsys):
    assert main(["review", "clean.md", "--no-model"]) == 0
    assert capsys.readouterr().out == "clean.md: No findings.\n"
    assert main(["review", "wrong.ipynb", "--no-model"]) == 1
    assert capsys.readouterr().out.startswith("wrong.ipynb, cell 2: error [p-value] ")
    assert not (project / "ran.txt").exists()


def test_unreadable_files_stop_no_other_and_are_on_the_page(files, project, capsys):
    names = ["broken.ipynb", "absent.md", ".", "nul\0.md", "wrong.ipynb", "clean.md"]
    assert main(["review", *names, "--no-model", "--json", "-j", "2", "--html", "out.html"]) == 2
    reports = json.loads(capsys.readouterr().out)
    assert [each["file"] for each in reports] == names
    assert ["error" in each for each in reports] == [True] * 4 + [False] * 2
    assert list(reports[4]["findings"][0]) == ["kind", "severity", "cell", "message"]
    page = (project / "out.html").read_text(encoding="utf-8")
    assert "p-value" in page and "not valid JSON" in page


def test_an_empty_file_is_said_to_be_empty(project, capsys):
    (project / "empty.md").touch()
    assert main(["review", "empty.md"]) == 0
    assert "is empty" in capsys.readouterr().err


def test_the_page_is_never_written_over_a_notebook(files, project):
    assert main(["review", "--html", "broken.ipynb", "wrong.ipynb", "--no-model"]) == 2
    assert (project / "broken.ipynb").read_text() == "{"


def test_a_trouble_that_all_files_share_is_said_once_and_the_audit_stands(files, capsys):
    assert main(["review", "wrong.ipynb", "clean.md"]) == 2
    printed = capsys.readouterr()
    assert "[p-value]" in printed.out
    assert printed.err.startswith("wrong.ipynb and 1 more: No model is set.")


def test_an_open_finding_is_shown_as_text_and_fails_no_build(server, files, capsys):
    claim = "Bad \x1b[2J sample"
    script(
        server, fact_checker=[call("record_finding", claim=claim, severity="error"), "Resample."]
    )
    assert main(["review", "clean.md"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        r"clean.md: error [open] Bad \x1b[2J sample",
        "clean.md: Fact checker: Resample.",
    ]


def test_j_is_how_many_files_go_at_once(server, project):
    names = [write_notebook(project / f"{n}.ipynb", f"md:Study {n}") for n in "abcd"]
    two_files = threading.Barrier(4, timeout=30)

    def respond(request):
        if "Memo from" not in last(request):
            two_files.wait()
        return "Fine."

    server.respond = respond
    assert main(["review", *names, "-j", "2"]) == 0
    assert not any("Study c" in last(request) for request in server.requests[:5])


@pytest.mark.skipif(os.name == "nt", reason="needs a pty and SIGINT")
def test_the_bar_counts_files_and_ctrl_c_keeps_those_that_ended(server, files, project):
    import pty

    (project / "slow.md").write_text("Slow")
    asked = threading.Event()

    def respond(request):
        if "Slow" not in last(request):
            return "Fine."
        asked.set()
        return say("Never", delay=600)

    server.respond = respond
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, "clean.md", "slow.md", "wrong.ipynb", "--json"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        asked.wait(90)
        process.send_signal(signal.SIGINT)
        reports = json.loads(process.communicate(timeout=60)[0])
    shown = os.read(screen, 100_000).decode()
    os.close(screen)
    os.close(terminal)
    assert process.returncode == 2
    assert [each.get("error", "")[:11] for each in reports] == ["", "Interrupted", "Interrupted"]
    assert "1/3" in shown and "Traceback" not in shown


def test_a_pipe_that_is_not_utf_8_loses_no_finding(files):
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(
        [*COMMAND, "wrong.ipynb", "--no-model"], capture_output=True, env=environment, check=False
    )
    assert (done.returncode, done.stderr) == (1, b"")
    assert b"[p-value]" in done.stdout


def test_execute_is_confined_and_checks_objects_and_text_against_what_ran(project, audited):
    (project / "study").mkdir()
    (project / "study" / "n.txt").write_text("41.237")
    chunks = [
        "%load_ext nbcrew\n%pip install nothing\nprint(open('n.txt').read())",
        "import numpy as np, pandas as pd, statsmodels.formula.api as smf\n"
        "d = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), columns=['x', 'y'])\n"
        "d.loc[:40, 'x'] = np.nan\nfit = smf.ols('y ~ x', d).fit()",
        "open('ran.txt', 'w')",
        "%review",
    ]
    text = "".join(f"```{{python}}\n{chunk}\n```\n" for chunk in chunks)
    (project / "study" / "r.qmd").write_text(f"{text}The mean is 41.2, and the median is 38.5.")
    found, messages = audited("study/r.qmd", "--execute")
    assert sorted(found, key=str) == [
        ("dropped-rows", "warning", None),
        ("failed-cell", "warning", 3),
        ("unsupported-number", "warning", 5),
    ]
    assert "gives 38.5," in "".join(messages)
    assert not list(project.rglob("ran.txt"))


def test_execute_reports_the_first_failure_and_not_what_follows_from_it(project, audited):
    chunks = ["#| eval: false\n1/0", "#| error: true\n1/0", "import math\nx = math.sqroot(4)", "x"]
    (project / "r.qmd").write_text("".join(f"```{{python}}\n{chunk}\n```\n" for chunk in chunks))
    assert audited("r.qmd", "--execute") == (
        [("failed-cell", "error", 3)],
        ["It fails when run: AttributeError: module 'math' has no attribute 'sqroot'"],
    )
