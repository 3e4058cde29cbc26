"""format1/ is a store as the first release wrote it. It stays readable: never write it again."""

import shutil
from pathlib import Path

import pytest
from support.conversations import everything

import nbcrew
from nbcrew.api.agents import agents_command
from nbcrew.definitions import ModelChoice
from nbcrew.events import Image
from nbcrew.host import ScriptHost
from nbcrew.models import Message, Request, ToolCall, ToolSpec, open_model
from nbcrew.store import Store

REQUEST = Request(
    "Be brief.",
    (
        Message("user", "Well?", (Image("image/png", "AAAA"),)),
        Message("assistant", calls=(ToolCall("c1", "mean", {"of": "x"}),)),
        Message("tool", "No x.", call_id="c1", failed=True),
    ),
    (ToolSpec("mean", "The mean.", {"type": "object"}),),
    "low",
)


@pytest.fixture
def store(project):
    shutil.copytree(Path(__file__).with_name("format1"), project / ".nbcrew")
    return Store(project, pytest.fail)


def test_its_reply_is_found_under_the_same_key(store, project, wait, heard):
    reply = wait(open_model(ModelChoice("openai/scripted"), store, "only").reply(REQUEST, heard))
    assert (reply.message.text, reply.thinking, reply.usage.input_tokens) == ("Look.", "Hm.", 100)
    assert reply.message.calls[0].arguments == {"path": f"{project}/a.csv"}


def test_its_run_is_listed_shown_and_continued(store, server, capsys):
    [run] = store.newest_runs(5)
    for words, shown in ((["runs"], "How many rows?"), (["trace", run], "found three rows")):
        agents_command(words, ScriptHost({}))
        assert shown in "".join(capsys.readouterr())
    server.add("Still three.")
    assert nbcrew.ask("analyst", "And now?", continue_=run).text == "Still three."
    assert "You count." in everything(server) and "There are three rows." in everything(server)
