"""The order of a review, its list of corrections, and reproducing what it found."""

import json
import threading

import pandas as pd
import pytest
from support.conversations import everything, last, system, tools, write_agent
from support.reviews import WRONG_P, first_request, role, script, write_notebook

import nbcrew
from nbcrew import models
from nbcrew.api.review import start_review
from nbcrew.errors import InputError, RunError
from nbcrew.host import ScriptHost
from nbcrew.host.base import Snapshot
from nbcrew.runtime.options import Options
from nbcrew.testing import call, fail


@pytest.fixture
def study(project):
    cells = ["sizes = [1, 2, 9]", f"md:The median is large. {WRONG_P}", "md:Size causes wealth."]
    return write_notebook(project / "study.ipynb", *cells)


def record(claim, cell=2, severity="error", **more):
    return call("record_finding", claim=claim, severity=severity, cell=cell, **more)


def test_two_reviewers_work_at_once_and_apart_and_then_the_checker_gets_both(server, study):
    both = threading.Barrier(2, timeout=30)

    def respond(request):
        if role(request) != "fact_checker":
            both.wait()
        return f"MEMO of {role(request)}"

    server.respond = respond
    run = nbcrew.review(study)
    first, second, checker = server.requests
    assert "MEMO" not in json.dumps([first, second])
    for shown in ("MEMO of researcher", "MEMO of statistician", "error, p-value, cell #2"):
        assert shown in last(checker)
    assert run.text.endswith("MEMO of fact_checker")


def test_the_list_separates_reproduced_from_open_and_loses_nothing(server, study):
    middle = call("run_python", code="sorted(sizes)[1]")
    script(
        server,
        statistician=[[record("The median is small"), record("Sizes is odd", cell=1)], "Done."],
        fact_checker=[
            middle,
            [
                record("The median is 2.", verdict="refuted", step=1, fix="sorted(sizes)"),
                record("No cause is shown.", 3, "warning", verdict="refuted", step=7),
                record("The sizes are positive.", verdict="supported", step=1),
            ],
            "Say that it is small.",
        ],
    )
    run = nbcrew.review(study, execute=True)
    assert run.text.split("\n\n") == [
        "**Reproduced**",
        "- Error: `p-value` (cell 2)\n- Error: The median is 2. (cell 2)",
        "**Open**",
        "- Warning: No cause is shown. (cell 3)",
        "**Not upheld by the fact checker**",
        "- Error: Sizes is odd (cell 1)",
        "Not listed here: 1 note.",
        "**The fact checker's memo**",
        "Say that it is small.",
    ]
    assert [each.verdict for each in run.findings] == [None, "refuted", "suspicion", "supported"]
    (again,) = run.reproduce()
    assert (again.agent, again.step, again.same, again.now) == ("fact_checker", 1, True, "2")


def test_no_findings_is_a_good_result(server, project):
    script(server)
    run = nbcrew.review(write_notebook(project / "sound.ipynb", "md:All is well."))
    assert (run.status, run.findings) == ("done", [])
    assert run.text.startswith("No findings.")


def test_a_made_up_number_in_a_finding_stays_marked(server, study):
    script(server, fact_checker=[record("The median is 7.391"), "Done."])
    assert nbcrew.review(study).untraced == ["7.391"]


def test_a_project_s_own_agent_takes_the_place_of_ours(server, project, study):
    write_agent(project, "fact_checker", "You are our own checker.", tools=[])
    script(server, statistician=[record("Too few sizes"), "Done."])
    run = nbcrew.review(study)
    assert "our own checker" in system(server.requests[-1])
    assert "**Open**\n\n- Error: Too few sizes" in run.text  # it has no ledger to replace it


@pytest.mark.parametrize("failing", [["researcher"], ["researcher", "statistician"]])
def test_a_reviewer_s_failure_fails_the_review_and_keeps_the_audit(server, study, failing):
    script(server, **{name: [fail(400)] for name in failing})
    with pytest.raises(RunError, match=r"incomplete\. researcher") as raised:
        nbcrew.review(study)
    assert "p-value" in raised.value.run.text


def test_without_execute_no_code_runs_then_or_when_reproduced(server, study):
    script(server, statistician=[call("run_cells", cells="all"), "It was refused."])
    run = nbcrew.review(study)
    assert not any({"run_python", "run_cells"} & set(tools(each)) for each in server.requests)
    assert run.reproduce() == []


def test_reproduce_reruns_the_steps_before_the_cited_one_and_sees_a_change(server, project):
    (project / "n.txt").write_text("1")
    steps = ["n = open('n.txt').read()", "print(n)", "print('uncited')"]
    server.add([call("run_python", code=code) for code in steps])
    server.add(record("Too few", verdict="refuted", step=2), "Done.")
    run = nbcrew.ask("statistician", "Check it.")
    (project / "n.txt").write_text("2")
    assert [(each.step, each.same, each.then, each.now) for each in run.reproduce()] == [
        (2, False, "1", "2")
    ]


def test_a_step_that_was_stopped_is_not_reproduced(server):
    server.add(call("run_python", code="import time; time.sleep(600)"))
    with pytest.raises(RunError) as raised:
        nbcrew.ask("statistician", "Check it.", max_time=5, code_timeout=20)
    assert raised.value.run.reproduce() == []


def test_the_audit_tool_checks_what_an_executed_file_made(server, project):
    code = "import pandas as pd\nages = pd.DataFrame({'age': [*range(20, 60), -999]})"
    calls = [call("audit"), call("audit", target="ages"), call("audit", target="agse")]
    script(server, statistician=[calls, "Done."])
    run = nbcrew.review(write_notebook(project / "ages.ipynb", code), execute=True)
    whole, one, misspelt = (step.output.text for step in run.children[1].steps)
    assert "sentinel-values" in whole and one == whole
    assert "no table or fitted model 'agse'" in misspelt


def test_the_audit_tool_says_what_it_did_not_check(server):
    locked = pd.DataFrame({"a": [threading.Lock()]})
    script(server, statistician=[[call("audit"), call("audit", target="sizes")], "Done."])
    host = ScriptHost({"locked": locked, "sizes": [1, 2]})
    host.notebook = lambda: Snapshot([{"cell_type": "code", "source": "sizes = [1, 2]"}])
    run = start_review(None, False, False, Options(), host).wait()
    whole, one = (step.output.text for step in run.children[1].steps)
    assert "`locked` wasn't checked" in whole
    assert one.startswith("Nothing was checked")
    assert [each.kind for each in run.findings] == ["not-checked"]


def test_a_slow_cell_is_a_warning_that_names_the_limit(project):
    cells = ["import time\nprint('Fitting', flush=True)\ntime.sleep(600)", "time"]
    slow = write_notebook(project / "slow.ipynb", *cells)
    (finding,) = nbcrew.review(slow, execute=True, no_model=True, code_timeout=2).findings
    assert (finding.severity, finding.cell) == ("warning", 1)
    assert finding.message.endswith("time limit of 2 s. Raise --code-timeout.")


def test_a_file_is_reviewed_apart_from_the_kernel(server, study):
    script(server, statistician=[[call("list_variables"), call("audit")], "Done."])
    host = ScriptHost({"of_the_kernel": pd.DataFrame({"a": [1]}), "In": ["", "sizes = 0"]})
    run = start_review(study, False, False, Options(cells="#1-2"), host).wait()
    assert "of_the_kernel" not in everything(server)
    assert "causes wealth" not in everything(server)
    assert [each.kind for each in run.findings] == ["p-value"]


def test_with_only_the_schema_shared_no_value_is_sent_or_in_the_answer(server, study):
    script(server)
    run = nbcrew.review(study, share="schema")
    assert "0.623" not in everything(server) + run.text
    assert "p-value" in last(first_request(server, "fact_checker"))


def test_a_dry_run_shows_the_three_requests(server, study):
    assert nbcrew.review(study, dry_run=True).text.count("\n### ") == 2
    assert not server.requests


def test_execute_needs_a_file_in_python(project):
    (project / "r.qmd").write_text("```{r}\nx <- 1\n```")
    for file, cause in [(None, "Name the file"), ("r.qmd", "is R, and only Python")]:
        with pytest.raises(InputError, match=cause):
            nbcrew.review(file, execute=True, no_model=True)


def test_a_small_model_reads_little_and_its_words_stay_out_of_the_answer(server, monkeypatch):
    def open_small(*given, real=models.open_model):
        model = real(*given)
        model.small = True
        return model

    monkeypatch.setattr(models, "open_model", open_small)
    host = ScriptHost({f"table{n}": pd.DataFrame({"mass": [n]}) for n in range(9)})
    pair = [("code", "long_code = 1\n" * 50), ("markdown", f"{WRONG_P}. {'Words. ' * 100}")]
    cells = [{"cell_type": kind, "source": source} for kind, source in pair * 100]
    host.notebook = lambda: Snapshot(cells)
    server.respond = lambda request: "Unfounded words."
    run = start_review(None, False, False, Options(), host).wait()
    assert [len(json.dumps(each["messages"])) < 6_000 for each in server.requests] == [True] * 3
    assert not any(map(tools, server.requests))
    assert "p-value" in last(first_request(server, "statistician"))
    assert "`p-value` (cells 2, 4, 6, 8, 10, 12, 14, 16 and 92 more)" in run.text
    assert "Unfounded" not in run.text


def test_the_magic_reviews_the_cells_above_and_their_tables(server, kernel):
    rows = call("run_python", code="len(birds)")
    script(server, fact_checker=[rows, record("Few", 1, verdict="refuted", step=1), "Done."])
    kernel.run("%load_ext nbcrew\nimport pandas as pd\nbirds = pd.DataFrame({'a': [1, 2, 3]})")
    assert not kernel.run("%review --out r").error
    assert "birds = pd.DataFrame" in last(first_request(server, "researcher"))
    shown = kernel.run("birds = birds[:1]; print([(x.then, x.now) for x in r.reproduce()])")
    assert shown.text == "[('3', '1')]"


def test_a_reproduced_finding_outlasts_a_checker_that_records_nothing(server, study):
    found = [record("The median is 2.", verdict="refuted", step=1), record("Sizes is odd", cell=1)]
    script(server, statistician=[call("run_python", code="sorted(sizes)[1]"), found, "Done."])
    run = nbcrew.review(study, execute=True)
    assert [each.message for each in run.findings if each.verdict] == ["The median is 2."]
