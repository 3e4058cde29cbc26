import pytest
from support.conversations import last

import nbcrew
from nbcrew.cli import main
from nbcrew.errors import InputError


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


def test_chat_sends_a_file_once(server, project, monkeypatch):
    (project / "t.csv").write_text("town,n\nAa,1\n")
    typed = iter(["First", "Second", ""])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    server.add("One.", "Two.")
    assert main(["chat", "researcher", "t.csv"]) == 0
    assert "town" in last(server.requests[0]) and last(server.requests[1]) == "Second"


def test_a_path_with_an_equals_sign_is_a_file(server, project):
    (project / "year=2020").mkdir()
    (project / "year=2020" / "t.csv").write_text("town,n\nAa,1\n")
    (project / "t.md").write_text("---\ntools: []\n---\nLook.")
    server.add("Seen.")
    assert main(["task", "t.md", "./year=2020/t.csv"]) == 0
    assert "town" in last(server.requests[0])


def test_a_task_as_an_agent_or_a_tool_ignores_no_option(project):
    (project / "t.md").write_text("Look.")
    agent = nbcrew.task("t.md", mode="client", max_cost=1, model="p/m", tools=[], share="schema")
    assert (agent.max_cost, agent.model, agent.tools) == (1, ("p/m",), ())
    for mode, option in (("client", {"only": True}), ("tool", {"share": "schema"})):
        with pytest.raises(InputError, match=f"can't hold in {mode} mode"):
            nbcrew.task("t.md", mode=mode, **option)


def test_trace_finds_a_child(server, capsys):
    server.respond = lambda request: "A memo."
    child = nbcrew.map("researcher", "Look", ["a", "b"]).children[1]
    capsys.readouterr()
    assert main(["agents", "trace", child.id]) == 0
    assert capsys.readouterr().out == "A memo.\n"
