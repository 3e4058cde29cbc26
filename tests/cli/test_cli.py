import pytest
from support.conversations import last

from nbcrew.cli import main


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
