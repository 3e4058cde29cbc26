import json
import subprocess
import sys

import pytest

from nbcrew.errors import ContextFull, ModelError
from nbcrew.events import Image
from nbcrew.models import Message
from nbcrew.store import Store
from nbcrew.testing import call, fail, say


def test_a_reply_is_given_again_whole_with_what_it_cost(server, ask):
    server.add(say("Look.", call("mean", column="a"), thinking="Hm."))
    first, again = ask(replay="auto"), ask(replay="auto")
    assert (again.message, again.thinking, again.usage) == (first.message, "Hm.", first.usage)
    assert first.recorded_at is None and again.recorded_at
    assert len(server.requests) == 1


def test_any_change_that_the_model_would_see_is_a_miss(server, ask, opened, tools):
    server.respond = lambda request: "Yes."
    replies = [
        ask(replay="auto"),
        ask(Message("user", "Well!"), replay="auto"),
        ask(Message("user", "Well?", (Image("image/png", "AAAA"),)), replay="auto"),
        ask(replay="auto", tools=tools),
        ask(replay="auto", thinking="low"),
        ask(replay="auto", schema={"type": "object"}),
        ask(model=opened("openai/other", server.url, "auto")),
    ]
    assert not any(reply.recorded_at for reply in replies)


def test_off_only_and_fresh(server, ask):
    server.add("Unrecorded.", "Old.", "New.")
    ask(replay="off")
    with pytest.raises(ModelError, match="NBCREW_REPLAY"):
        ask(replay="only")
    texts = [ask(replay=mode).message.text for mode in ("auto", "only", "fresh", "auto")]
    assert texts == ["Old.", "Old.", "New.", "New."]


def test_a_full_context_replays_once_the_run_has_got_past_it(server, ask, opened):
    server.add(fail(400, "maximum context length is 8"), "Short.")
    for _ in range(2):
        model = opened(server.model, server.url, "auto")
        with pytest.raises(ContextFull):
            ask(Message("user", "Long."), model=model)
        assert ask(model=model).message.text == "Short."
    assert len(server.requests) == 2


@pytest.mark.parametrize("useless", ["", say("Half", finish="length")])
def test_a_reply_that_failed_the_run_is_not_replayed(server, ask, useless):
    server.add(useless, "Better.")
    ask(replay="auto")
    assert ask(replay="auto").message.text == "Better."


@pytest.mark.parametrize("damage", ["{", json.dumps({"version": 1, "value": {"message": 3}})])
def test_a_damaged_recording_costs_a_miss(server, ask, project, damage):
    server.add("One.", "Two.")
    ask(replay="auto")
    [entry] = Store(project).entries("replies")
    entry.write_text(damage)
    assert ask(replay="auto").message.text == "Two."


REPLAYING = """
import asyncio, pathlib, sys, types
from nbcrew.definitions import ModelChoice
from nbcrew.models import Message, Request, open_model
from nbcrew.store import Store

model = open_model(ModelChoice("openai/scripted"), Store(pathlib.Path()), "only")
request = Request("Be brief.", (Message("user", "Well?"),))
reply = asyncio.run(model.reply(request, types.SimpleNamespace(stream=lambda *words: None)))
print(reply.message.text, "litellm" in sys.modules)
"""


def test_a_hit_in_a_new_process_needs_no_key_and_no_litellm(server, ask, project, monkeypatch):
    server.add("Recorded.")
    ask(replay="auto")
    [entry] = Store(project).entries("replies")
    assert server.environment["OPENAI_API_KEY"] not in entry.read_text()
    monkeypatch.delenv("OPENAI_API_KEY")
    printed = subprocess.check_output([sys.executable, "-c", REPLAYING], text=True)
    assert printed == "Recorded. False\n"
