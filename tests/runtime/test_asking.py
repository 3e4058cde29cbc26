"""Questions, with an input() box standing in where clicks can't arrive."""

import pytest
from support.conversations import results

import nbcrew
from nbcrew.api.launch import Call, launch
from nbcrew.host import ScriptHost
from nbcrew.runtime import desk
from nbcrew.runtime.options import Options
from nbcrew.testing import call


class Typist(ScriptHost):
    attended = True

    def __init__(self, *answers):
        super().__init__({})
        self.answers, self.prompts = list(answers), []

    def ask(self, prompt, timeout):
        self.prompts.append(prompt)
        return self.answers.pop(0)


def ask(host, **options):
    return launch(Call(["analyst"], "Go", options=Options.checked(**options), host=host)).wait()


def writes(*names):
    return [call("write_file", path=name, content="new text") for name in names]


@pytest.fixture(autouse=True)
def no_lasting_grants(monkeypatch):
    monkeypatch.setattr(desk, "_granted_until_restart", set())


def test_once_covers_one_call_and_a_denial_carries_its_reason(server, project):
    server.add(writes("a.txt", "b.txt", "c.txt"), "Done.")
    host = Typist("y", "wrong folder", None)
    ask(host, tools="files")
    assert "+new text" in host.prompts[0]
    assert [path.name for path in project.glob("*.txt")] == ["a.txt"]
    assert "wrong folder" in results(server.requests[1])[1]


@pytest.mark.parametrize(("choice", "asked_again"), [("2", 1), ("3", 0)])
def test_how_long_a_yes_lasts(server, project, choice, asked_again):
    server.add(writes("a.txt", "b.txt"), "Done.", writes("c.txt"), "Done.")
    ask(Typist(choice), tools="files")
    assert (project / "b.txt").exists()
    later = Typist("y")
    ask(later, tools="files", fresh=True)
    assert len(later.prompts) == asked_again


def test_a_write_to_an_agent_asks_despite_allow(server, project):
    server.add(writes("agents/new.md"), "Done.")
    ask(Typist("n"), allow="write")
    assert not (project / "agents/new.md").exists()


def test_the_users_answer_is_replayed(server):
    server.add(call("ask_user", question="Which year?"), "Fine.")
    ask(Typist("The last"), tools="user")
    assert results(server.requests[1]) == ["The last"]
    assert nbcrew.ask("analyst", "Go", tools="user").replayed


def test_a_first_run_offers_models_and_sends_nothing_unasked(server, monkeypatch):
    monkeypatch.delenv("NBCREW_MODEL")
    monkeypatch.delenv("NBCREW_BASE_URL")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    host = Typist("no")
    with pytest.raises(nbcrew.RunError, match="NBCREW_MODEL"):
        ask(host, tools=[])
    assert "openai" in host.prompts[0].lower()
    assert "GB" in host.prompts[0]
    assert not server.requests

    server.add("One.", "Two.")
    assert ask(Typist("1"), tools=[]).text == "One."
    assert ask(Typist(), tools=[], fresh=True).text == "Two."
