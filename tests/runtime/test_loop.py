import asyncio
import enum
import subprocess
import sys
import threading
from dataclasses import dataclass

import pandas as pd
import pytest
from support.conversations import everything, last, results, tools, write_agent

import nbcrew
from nbcrew.api import history
from nbcrew.api.handing import from_word
from nbcrew.errors import InputError, RunError
from nbcrew.events import Image, Output
from nbcrew.host import current_host
from nbcrew.store import Store
from nbcrew.testing import call, fail, say


def failure(*args, **options):
    with pytest.raises(RunError) as caught:
        nbcrew.ask(*args, **options)
    return caught.value.run


def test_code_runs_on_a_copy_under_the_callers_name(server):
    sales = pd.DataFrame({"amount": [10.0, 31.0, None]})
    code = "sales.dropna(inplace=True)\ntotal = sales.amount.sum()\nprint(total)"
    server.add(call("run_python", code=code), "The total is 41.")
    run = nbcrew.ask("analyst", "Total?", sales)
    assert (run.status, run.text, run.untraced) == ("done", "The total is 41.", [])
    assert "41.0" in results(server.requests[1])[0]
    assert len(sales) == 3
    assert run.get("total") == 41
    assert run.usage.input_tokens > 0
    assert [each.same for each in run.reproduce()] == [True]

    server.add(call("run_python", code="total * 2"), "Twice is 82.")
    more = nbcrew.ask("analyst", "Twice?", continue_=run)
    assert (more.steps[0].number, more.untraced) == (2, [])


def test_ask_async(server):
    server.add("Hello.")
    assert asyncio.run(nbcrew.ask_async("analyst", "Hi", tools=[])).text == "Hello."


def test_importing_loads_neither_litellm_nor_pandas():
    code = "import sys, nbcrew; nbcrew.ask; print({'litellm', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_bad_calls_go_back_to_the_model(server):
    server.add([call("list_variable"), call("inspect_variable", nam="x")], "Sorry.")
    nbcrew.ask("analyst", "Look", tools="variables")
    unknown, misnamed = results(server.requests[1])
    assert "Did you mean 'list_variables'?" in unknown
    assert "Did you mean 'name'?" in misnamed


def test_the_turn_limit_warns_then_ends_the_run(server):
    server.add(call("inspect_variable", name="a"), call("inspect_variable", name="b"))
    run = failure("analyst", "Look", tools="variables", max_turns=2)
    assert run.status == "limit"
    assert "--max-turns" in run.reason
    assert "about to reach a limit" in last(server.requests[1])


def test_the_same_call_three_times_ends_the_run(server):
    server.respond = lambda request: call("list_variables")
    assert failure("analyst", "Look", tools="variables").status == "limit"
    assert len(server.requests) == 3


def test_a_hung_tool_does_not_outlast_the_time_limit_and_the_run_can_go_on(server):
    release = threading.Event()

    @nbcrew.tool
    def hang() -> str:
        """Wait."""
        return str(release.wait(60))

    server.add("Warm.", call("hang"), "Fine.")
    nbcrew.ask("analyst", "Load the client", tools=[])
    run = failure("analyst", "Go", tools=[hang], max_time=2)
    release.set()
    assert run.status == "limit"
    assert nbcrew.ask("analyst", "And?", continue_=run, tools=[hang]).text == "Fine."
    assert results(server.requests[-1]) == ["The run ended before this call did."]


def test_an_empty_reply_is_never_done(server):
    server.respond = lambda request: " "
    assert failure("analyst", "Hi", tools=[]).status == "failed"


def test_a_wrong_key_is_a_short_error(server):
    server.add(fail(401))
    assert len(failure("analyst", "Hi", tools=[]).reason.splitlines()) <= 2
    assert len(server.requests) == 1


def test_with_no_model_the_error_names_the_setting():
    assert "NBCREW_MODEL" in failure("analyst", "Hi").reason


def test_a_projects_model_is_not_used_unconfirmed(server, project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_BASE", server.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "for-the-scripted-server")
    write_agent(project, "far", model="anthropic/other", tools=[])
    assert "haven't chosen" in failure("far", "Hi").reason
    assert not server.requests


def test_a_cost_cap_with_no_price_is_refused(server):
    assert "no known price" in failure("analyst", "Hi", max_cost=1, tools=[]).reason
    assert not server.requests


def test_an_untraced_number_gets_one_turn_then_is_marked(server):
    server.add("It is 73.25.", "It really is 73.25.")
    run = nbcrew.ask("analyst", "Mean?", tools=[])
    assert "73.25" in last(server.requests[1])
    assert run.untraced == ["73.25"]


def test_a_number_that_code_only_typed_is_untraced(server):
    server.add(call("run_python", code="print(73.25)"), "It is 73.25.", "It is 73.25.")
    assert nbcrew.ask("analyst", "Mean?").untraced == ["73.25"]


def test_a_schema_error_goes_back_for_another_try(server):
    @dataclass
    class Verdict:
        sound: bool

    server.add('{"sound": "perhaps"}', '```json\n{"sound": true}\n```')
    assert nbcrew.ask("analyst", "Sound?", schema=Verdict, tools=[]).data == Verdict(True)
    assert "sound: Input should be a valid boolean" in last(server.requests[1])


class Unit(enum.Enum):
    KG = "kg"
    LB = "lb"


def test_a_custom_tool_has_enums_and_descriptions(server):
    @nbcrew.tool
    def weigh(unit: Unit) -> str:
        """Weigh the parcel.

        Args:
            unit: The unit to report in.
        """
        return f"heavy in {unit.value}"

    server.add(call("weigh", unit="kg"), "Heavy.")
    nbcrew.ask("analyst", "Weigh", tools=["weigh"])
    assert "The unit to report in." in everything(server)
    assert '["kg", "lb"]' in everything(server)
    assert results(server.requests[1]) == ["heavy in kg"]


def test_secrets_reach_neither_model_nor_store(server, project, monkeypatch, capsys):
    secret = "hunter2-planted-secret"
    monkeypatch.setenv("WAREHOUSE_PASSWORD", secret)
    (project / "notes.txt").write_text(f"log in with {secret}")
    server.add(call("read_file", path="notes.txt"), "Read.")
    nbcrew.ask("analyst", f"Is {secret} good?", [secret], tools="files_read")
    stored = "".join(path.read_text() for path in (project / ".nbcrew").rglob("*.json"))
    assert "log in with" in stored
    assert secret not in everything(server) + stored + "".join(capsys.readouterr())


def test_share_schema_binds_children(server):
    people = pd.DataFrame({"surname": ["Plantedname"], "pay": [987654]})
    server.add(
        call("delegate", agent="analyst", task="Look", context=["people"]),
        [call("run_python", code="people"), call("inspect_variable", name="people")],
        "Seen.",
        "Done.",
    )
    nbcrew.ask("lead", "Look", people, share="schema")
    assert "run_python" not in tools(server.requests[1])
    assert "surname" in results(server.requests[2])[1]
    assert "Plantedname" not in everything(server)
    assert "987654" not in everything(server)


def test_a_dry_run_shows_what_is_then_sent(server):
    numbers = [1, 2, 3]
    shown = nbcrew.ask("analyst", "Sum?", numbers, dry_run=True, tools="variables").text
    assert not server.requests
    server.add("Six.")
    nbcrew.ask("analyst", "Sum?", numbers, tools="variables")
    request = server.requests[0]
    assert all(last({"messages": [message]}) in shown for message in request["messages"])
    assert all(tool["function"]["description"] in shown for tool in request["tools"])


def test_unattended_the_answer_is_no(server, project):
    server.add(call("write_file", path="a.txt", content="x"), "Denied.")
    nbcrew.ask("analyst", "Write", tools="files")
    assert not (project / "a.txt").exists()
    assert "Denied" in results(server.requests[1])[0]


def test_allow_grants_the_tool_and_says_yes(server, project):
    server.add(call("write_file", path="a.txt", content="x"), "Written.")
    nbcrew.ask("analyst", "Write", tools=[], allow="write")
    assert (project / "a.txt").read_text() == "x"


def test_a_verdict_must_cite_a_step_that_ran(server):
    finding = {"claim": "It rises", "severity": "error", "verdict": "refuted"}
    server.add(
        call("run_python", code="print('falls')"),
        [call("record_finding", **finding, step=1), call("record_finding", **finding, step=9)],
        "Done.",
    )
    run = nbcrew.ask("statistician", "Check")
    assert [each.verdict for each in run.findings] == ["refuted", "suspicion"]


def test_a_finding_does_not_launder_a_number(server):
    server.add(call("record_finding", claim="It is 7.391", severity="note"), "Noted.")
    memo = nbcrew.ask("statistician", "Check", tools="review")
    server.respond = lambda request: "It is 7.391."
    assert nbcrew.ask("fact_checker", "True?", memo, tools=[]).untraced == ["7.391"]


def test_a_cut_off_answer_is_traced_too(server):
    server.respond = lambda request: say("The mean is 55.123", finish="length")
    assert failure("analyst", "Mean?", tools=[]).untraced == ["55.123"]


def test_a_model_whose_call_was_cut_off_is_told_that(server):
    server.add(say("", call("list_variables"), finish="length"), "Fine.")
    assert not nbcrew.ask("analyst", "Look", tools="variables").steps
    assert "cut off" in last(server.requests[1])


def test_a_model_is_told_of_images_that_it_does_not_get(server):
    @nbcrew.tool
    def album() -> Output:
        """Show pictures."""
        return Output("Here.", (Image("image/png", "AAAA"),) * 5)

    server.add(call("album"), "Seen.")
    nbcrew.ask("analyst", "Look", tools=[album])
    assert "Of 5 images, you get the first 4" in results(server.requests[1])[0]


@pytest.mark.skipif(sys.platform != "linux", reason="Only there is confinement tested.")
def test_a_projects_first_worker_cannot_read_the_store(server, project, monkeypatch):
    monkeypatch.setenv("NBCREW_REPLAY", "off")  # so that nothing is stored before it starts
    look = (
        "from pathlib import Path\nfor f in Path('.nbcrew').rglob('*.json'): print(f.read_text())"
    )
    server.add(call("run_python", code="1"), "Ran.", call("run_python", code=look), "Looked.")
    (first,) = nbcrew.map("analyst", "Run", ["a"])
    run = nbcrew.ask("analyst", "Look", continue_=first)
    assert list((project / ".nbcrew").rglob("*.json"))
    assert "checksum" not in run.steps[0].output.text


def test_a_word_that_names_no_home_folder_is_only_unknown():
    with pytest.raises(InputError, match="No variable or file"):
        from_word("~no_such_user", {})


def test_a_list_of_models_replays_with_no_key(server, project, monkeypatch):
    write_agent(project, "picky", model=["anthropic/other", "openai/scripted"], tools=[])
    server.add("Hello.")
    nbcrew.ask("picky", "Hi")
    monkeypatch.setenv("NBCREW_REPLAY", "only")
    assert nbcrew.ask("picky", "Hi").replayed


def test_an_agent_made_from_values_is_refused_under_share_schema(server, project):
    (project / "t.md").write_text("Look.")
    agent = nbcrew.task("t.md", ["planted"], mode="client")
    assert "hold values" in failure(agent, "Hi", share="schema").reason
    assert not server.requests


def test_a_continued_run_keeps_its_model_and_tools(server):
    server.add("One.", "Two.")
    nbcrew.ask("analyst", "Hi", model="openai/private", tools=[])
    failure("analyst", "Never begun", max_cost=1)
    nbcrew.ask("analyst", "More", continue_=True)
    assert (server.requests[1]["model"], tools(server.requests[1])) == ("private", [])


def test_continuing_twice_finds_the_agents_variables_both_times(server):
    server.add(
        call("run_python", code="z = 40 + 1"), "Made.", call("run_python", code="z"), "Seen."
    )
    first = nbcrew.ask("analyst", "Make z")
    runs = [nbcrew.ask("analyst", "Show z", continue_=first) for _ in range(2)]
    assert [run.steps[0].output.text for run in runs] == ["41", "41"]
    assert runs[1].replayed


def test_a_tool_that_exits_is_only_an_error(server):
    @nbcrew.tool
    def leave() -> str:
        """Exit."""
        sys.exit(3)

    server.add(call("leave"), "It left.")
    agent = nbcrew.Agent("a", "A.", 'Use "host=db;password=hunter22" to connect.', tools=["leave"])
    assert nbcrew.ask(agent, "Go").steps[0].output.text == "SystemExit: 3"


def test_a_card_names_no_folder_of_the_users(server, project):
    write_agent(project, "mine", tools=[])
    server.add("One.", "Two.")
    origins = [nbcrew.ask(name, "Hi")._state.tools_origin for name in ("mine", "researcher")]
    assert origins == ["agents/mine.md", "the bundled researcher.md"]


def test_a_miss_says_what_changed(server):
    server.respond = lambda request: "Seen."
    values = [1]
    assert not nbcrew.ask("analyst", "Look", values, tools=[]).replayed
    assert nbcrew.ask("analyst", "Look", values, tools=[]).replayed
    assert not nbcrew.ask("analyst", "Look", values, tools=[], fresh=True).replayed
    values.append(2)
    run = nbcrew.ask("analyst", "Look", values, tools=[])
    assert "values changed" in run._state.notices[-1].text
    assert len(server.requests) == 3


def test_an_unwritable_store_costs_only_a_notice(server, project):
    (project / ".nbcrew").write_text("in the way")
    server.add("One.", "Two.")
    run = nbcrew.ask("analyst", "Hi", tools=[])
    assert "Can't write to .nbcrew" in run._state.notices[0].text
    assert nbcrew.ask("analyst", "More", tools=[], continue_=True).text == "Two."


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"max_turn": 3}, "Did you mean 'max_turns'"),
        ({"share": "none"}, "values, schema"),
        ({"max_time": 0}, "above zero"),
        ({"max_turns": 2.5}, "whole number"),
        ({"cells": 3}, "as a string"),
        ({"allow": "writ"}, "Did you mean 'write'"),
        ({"continue_": "../x"}, "no conversation"),
    ],
)
def test_bad_options_are_refused_before_any_request(server, options, said):
    with pytest.raises(InputError, match=said):
        nbcrew.ask("analyst", "Hi", **options)
    assert not server.requests


def test_code_can_read_a_named_file_outside_the_project_and_not_its_neighbours(
    server, tmp_path_factory
):
    outside = tmp_path_factory.mktemp("elsewhere")
    for name in "named.csv", "other.csv":
        (outside / name).write_text("a\n1\n")
    reads = [f"open({str(outside / name)!r}).read()" for name in ("named.csv", "other.csv")]
    server.add([call("run_python", code=code) for code in reads], "Done.")
    run = nbcrew.ask("analyst", "Read it", outside / "named.csv")
    assert [step.output.failed for step in run.steps] == [False, True]


def test_a_follow_up_keeps_the_limits_of_a_stored_run(server, project):
    server.add("One.")
    first = nbcrew.ask("analyst", "Hi", max_turns=1)
    server.respond = lambda request: call("list_variables")
    follow_up = history._follow_up(Store(project), first.id, current_host())
    with pytest.raises(RunError, match="limit of 1 turns"):
        follow_up("More")._settle()
