import threading

import pandas as pd
import pytest
from support.conversations import last, results, system, tools, write_agent

import nbcrew
from nbcrew.api import mapping
from nbcrew.errors import RunError
from nbcrew.testing import call, fail


def test_memos_pass_by_run_id_and_reviews_are_independent(server):
    both_asked = threading.Barrier(2, timeout=30)

    def respond(request):
        for who, mark in (("background", "MEMO-R"), ("the statistician whom", "MEMO-S")):
            if who in system(request):
                assert "PRIVATE" not in str(request) and "MEMO" not in str(request)
                both_asked.wait()
                return mark
        if "last reader" in system(request):
            return f"Saw {'MEMO-R' in last(request) and 'MEMO-S' in last(request)}"
        ids = [result.splitlines()[0].removeprefix("Run id: ") for result in results(request)]
        if not ids:
            return [call("delegate", agent=a, task="Go") for a in ("researcher", "statistician")]
        if len(ids) == 2:
            return call("delegate", agent="fact_checker", task="Check", context=ids)
        return "Reviewed."

    server.respond = respond
    run = nbcrew.ask("lead", "PRIVATE", tools="agent")
    assert [child.text for child in run.children] == ["MEMO-R", "MEMO-S", "Saw True"]
    assert run.usage.input_tokens > sum(child.usage.input_tokens for child in run.children) > 0
    sent = len(server.requests)
    assert nbcrew.ask("lead", "PRIVATE", tools="agent").replayed
    assert len(server.requests) == sent


def test_only_declared_edges_work_and_a_helper_gets_no_more_tools(server, project):
    write_agent(project, "boss", tools=["variables"], delegates=["researcher"])
    server.add(
        call("delegate", agent="analyst", task="Go"),
        call("delegate", task="Go", tools=["shell", "list_variables"]),
        "Helped.",
        "Done.",
    )
    nbcrew.ask("boss", "Go")
    assert "can't delegate to 'analyst'" in results(server.requests[1])[0]
    assert tools(server.requests[2]) == ["list_variables"]


def test_a_failing_child_is_a_result_and_its_sibling_goes_on(server):
    def respond(request):
        if last(request) in ("bad", "good"):
            return fail(400) if last(request) == "bad" else "Good."
        tasks = [call("delegate", agent="analyst", task=task) for task in ("bad", "good")]
        return "Mixed." if results(request) else tasks

    server.respond = respond
    run = nbcrew.ask("lead", "Go", tools="agent")
    assert [child.status for child in run.children] == ["failed", "done"]
    assert "(failed)" in results(server.requests[-1])[0]


def test_a_wide_deep_tree_neither_deadlocks_nor_passes_its_depth(server, project):
    write_agent(project, "node", tools=["agent"], delegates=["node"])

    def respond(request):
        if results(request) or "delegate" not in tools(request):
            return "Leaf."
        width = 20 if last(request) == "root" else 1
        tasks = [last(request) + "x" * (n + 1) for n in range(width)]
        return [call("delegate", agent="node", task=task) for task in tasks]

    server.respond = respond
    run = nbcrew.ask("node", "root")
    assert len(list(run._state.walk())) == 61
    assert not run.children[0].children[0].children[0].children


def test_resume_goes_on_with_a_childs_conversation(server):
    server.add(
        call("delegate", agent="analyst", task="First"),
        "One.",
        call("delegate", resume="analyst-1", task="Second"),
        "Two.",
        "Done.",
    )
    nbcrew.ask("lead", "Go", tools="agent")
    assert [m["role"] for m in server.requests[3]["messages"]][1:] == ["user", "assistant", "user"]


def test_a_continued_lead_can_resume_its_child(server):
    server.add(call("delegate", agent="analyst", task="First"), "One.", "Done.")
    run = nbcrew.ask("lead", "Go", tools="agent")
    server.add(call("delegate", resume="analyst-1", task="Second"), "Two.", "Done.")
    nbcrew.ask("lead", "More", continue_=run)
    assert results(server.requests[-1])[-1].startswith(
        "Run id: analyst-2\nMemo from analyst (done)"
    )


def test_a_continued_lead_can_hand_on_an_earlier_memo_with_its_doubts(server):
    server.add(call("delegate", agent="analyst", task="First"), *["It is 71.35."] * 2, "Done.")
    run = nbcrew.ask("lead", "Go", tools="agent")
    checking = call("delegate", agent="fact_checker", task="Check", context=["analyst-1"])
    server.add(checking, *["It is 71.35."] * 2, "Done.")
    (checker,) = nbcrew.ask("lead", "More", continue_=run).children
    assert "Memo from analyst (done)" in last(server.requests[5])
    assert checker.untraced == ["71.35"]


def test_the_same_delegation_three_times_ends_the_run(server):
    again = call("delegate", agent="analyst", task="Side")
    server.respond = lambda request: "Same." if last(request) == "Side" else again
    with pytest.raises(RunError, match="same delegate call"):
        nbcrew.ask("lead", "Go", tools="agent")


def test_a_memo_left_uncollected_is_not_lost(server):
    def respond(request):
        if last(request) == "Side":
            return "SIDE-MEMO"
        if last(request) == "Go":
            return call("delegate", agent="analyst", task="Side", wait=False)
        return "Whole." if "SIDE-MEMO" in last(request) else "Early."

    server.respond = respond
    assert nbcrew.ask("lead", "Go", tools="agent").text == "Whole."


def test_a_memo_does_not_launder_an_untraced_number(server):
    server.respond = lambda request: "It is 73.25."
    memo = nbcrew.ask("analyst", "Mean?", tools=[])
    assert nbcrew.ask("fact_checker", "True?", memo, tools=[]).untraced == ["73.25"]


def test_several_names_run_as_children(server):
    server.respond = lambda request: "Mine."
    run = nbcrew.ask("analyst,researcher", "Go", tools=[])
    assert [child.agent for child in run.children] == ["analyst", "researcher"]
    assert run.text.count("Mine.") == 2


def test_map_keeps_order_survives_a_failure_and_pays_only_for_what_is_missing(server):
    frame = pd.DataFrame({"town": ["Aa", "Bb", "Cc"], "n": [1, 2, 3]})
    server.respond = lambda request: fail(400) if "Bb" in last(request) else "Fine."
    runs = nbcrew.map("analyst", "Look", frame.groupby("town"), tools=[])
    assert runs.to_pandas()[["key", "status"]].values.tolist() == [
        ["Aa", "done"],
        ["Bb", "failed"],
        ["Cc", "done"],
    ]
    server.respond = lambda request: "Fine."
    runs = nbcrew.map("analyst", "Look", frame.groupby("town"), tools=[])
    assert [run.replayed for run in runs] == [True, False, True]


def test_a_childs_code_gets_its_own_value_of_a_name_that_its_parent_has_too(server):
    item = ["shared"]
    server.add(call("run_python", code="item"), "Seen.")
    (run,) = nbcrew.map("analyst", "Look", [["own"]], item)
    assert run.steps[0].output.text == "['own']"


def test_a_map_run_again_has_the_same_items_and_names(server, monkeypatch):
    reruns, start = [], mapping.start
    monkeypatch.setattr(mapping, "start", lambda *args: (reruns.append(args[2]), start(*args)))
    server.respond = lambda request: "Fine."

    def first_run():
        sales = [1]
        nbcrew.map("analyst", "Look", iter("a"), sales, tools=[])

    first_run()
    reruns[0]().wait()
    first, second = server.requests
    assert first == second


def test_map_bounds_its_concurrency(server):
    pair, going, most = threading.Barrier(2, timeout=30), [], []

    def respond(request):
        going.append(1)
        most.append(len(going))
        pair.wait()
        going.pop()
        return "Fine."

    server.respond = respond
    nbcrew.map("analyst", "Look", list("abcdef"), tools=[], concurrency=2)
    assert max(most) == 2


def test_a_cost_limit_covers_children(server, monkeypatch):
    monkeypatch.setenv("NBCREW_MODEL", "openai/gpt-4o")
    server.respond = lambda request: "Fine."
    with pytest.raises(RunError, match="cost limit") as caught:
        nbcrew.map("analyst", "Look", list("abc"), tools=[], concurrency=1, max_cost=1e-9)
    assert [child.status for child in caught.value.run.children] == ["done", "limit", "limit"]
