import asyncio
import json
import socket
from types import SimpleNamespace

import pytest

from nbcrew.errors import ModelError
from nbcrew.events import Image
from nbcrew.models import Message, Request, ToolCall, client, failures
from nbcrew.models.library import load_litellm
from nbcrew.testing import call, fail, say

PLOT = Message("user", "See.", (Image("image/png", "AAAA"),))


def piece(index, arguments, call_id=None, name=None):
    function = {"name": name, "arguments": arguments}
    return {"tool_calls": [{"index": index, "id": call_id, "function": function}]}


@pytest.mark.parametrize(
    "deltas",
    [
        [piece(0, '{"n": 1}', "x", "a"), piece(0, '{"n": 2}', "y", "b")],
        [piece(0, '{"n"', "x", "a"), piece(1, '{"n"', "y", "b"), piece(0, ":1}"), piece(1, ":2}")],
        [
            piece(0, "{", "x", "a"),
            piece(0, "{", "y", "b"),
            piece(0, '"n":1}', "x"),
            piece(0, '"n":2}', "y"),
        ],
        [piece(0, '{"n": 1}', None, "a"), piece(0, '{"n": 2}', None, "b")],
        [piece(0, '{"n": 1}', "x", "a"), piece(1, '{"n": 2}', "x", "b")],
    ],
    ids=["same index", "interleaved", "both", "no ids", "same id"],
)
def test_two_calls_are_kept_apart(server, ask, deltas):
    server.add(say(deltas=deltas))
    calls = ask().message.calls
    assert [(each.name, each.arguments) for each in calls] == [("a", {"n": 1}), ("b", {"n": 2})]
    assert len({each.id for each in calls} - {""}) == 2


def test_a_call_cut_off_by_the_length_limit_is_not_given(server, ask):
    server.add(say("", call("run_python", '{"code": "df.dro'), finish="length"))
    reply = ask()
    assert reply.cut_off and not reply.message.calls


def test_broken_arguments_are_marked_and_do_not_break_the_next_request(server, ask):
    server.add(call("mean", "{column"), "Sorry.")
    message = ask().message
    assert (message.calls[0].arguments, message.calls[0].raw) == (None, "{column")
    ask(Message("user", "Well?"), message)
    assert server.requests[1]["messages"][2]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_an_invented_name_and_half_a_character_do_not_break_the_next_request(server, ask):
    server.add("Sorry.")
    invented = Message("assistant", calls=(ToolCall("x", "tools.look up", {}),))
    ask(Message("user", "Go."), invented, Message("tool", "caf\udce9.csv", call_id="x"))
    *_, said, result = server.requests[0]["messages"]
    assert said["tool_calls"][0]["function"]["name"] == "tools_look_up"
    assert result["content"] == r"caf\udce9.csv"


def test_an_interrupt_leaves_no_call_without_a_result(server, ask):
    server.add("Going on.")
    calls = Message("assistant", calls=(ToolCall("x", "a", {}), ToolCall("y", "a", {})))
    ask(Message("user", "Go."), calls, Message("tool", "1", call_id="x"), Message("user", "More."))
    sent = server.requests[0]["messages"][3:]
    assert [each.get("tool_call_id") for each in sent] == ["x", "y", None]


def test_passing_faults_are_retried_in_sight_and_the_draft_is_dropped(server, ask, heard):
    server.add(fail(429, retry_after=0.1), fail(503), say("Half an", finish=None), "Whole.")
    assert ask().message.text == heard.text == "Whole."
    assert len(heard.notices) == 3
    assert heard.notices[0].endswith("(429: Scripted failure). Trying again in 0.1 s.")


@pytest.mark.parametrize(
    ("failure", "requests"),
    [
        (fail(400), 1),
        (fail(401), 1),
        (fail(404), 1),
        (fail(500), 5),
        (fail(429, retry_after=999), 1),
    ],
)
def test_how_often_a_failure_is_tried(server, ask, failure, requests):
    server.respond = lambda request: failure
    with pytest.raises(ModelError, match=f"{failure.status}: Scripted failure") as raised:
        ask()
    assert len(server.requests) == requests
    assert "\n" not in str(raised.value)


def test_waits_grow_when_the_server_names_none(server, ask, monkeypatch):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(
        client, "asyncio", SimpleNamespace(sleep=lambda s: waits.append(s) or sleep(0))
    )
    server.add(*[fail(529, retry_after=None)] * 4, "At last.")
    ask()
    assert all(
        least <= wait <= least * 1.25 for wait, least in zip(waits, (0.5, 1, 2, 4), strict=True)
    )


def test_a_refused_key_is_not_quoted(server, ask):
    key = server.environment["OPENAI_API_KEY"]
    server.add(fail(401, f"Bad key {key}"))
    with pytest.raises(ModelError, match="Check the key in OPENAI_API_KEY") as raised:
        ask()
    assert key not in str(raised.value)


def test_a_server_that_is_down_is_named(ask, opened, monkeypatch):
    monkeypatch.setattr(failures, "FIRST_WAIT", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        with pytest.raises(ModelError, match=f"Can't reach openai/m at {url}. Check that"):
            ask(model=opened("openai/m", url))


def test_a_stalled_stream_times_out(server, ask, monkeypatch):
    monkeypatch.setattr(client, "STALL_SECONDS", 0.2)
    monkeypatch.setattr(failures, "FIRST_WAIT", 0)
    server.add(fail(503), *[say("Late.", delay=30)] * 2)
    with pytest.raises(ModelError, match="stopped answering"):
        ask()
    assert len(server.requests) == 3


def test_a_reply_can_be_cancelled_midway(server, opened, wait, heard):
    server.add(say("word " * 1000, delay=0.02))

    async def cancel():
        request = Request("", (Message("user", "Go."),))
        task = asyncio.ensure_future(opened(server.model, server.url).reply(request, heard))
        while not heard.text and not task.done():
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    assert wait(cancel())
    assert len(server.requests) == 1


def test_a_filtered_reply_is_not_an_answer(server, ask):
    server.add(say("Well", finish="content_filter"))
    with pytest.raises(ModelError, match="content filter"):
        ask()


@pytest.mark.parametrize(
    ("name", "level", "sent"),
    [
        ("gpt-4o", "high", None),
        ("o3", "max", "high"),
        ("o3", "off", "low"),
        ("gpt-5.2", "max", "xhigh"),
        ("gpt-5.2", "off", "none"),
        ("unlisted", "xhigh", "high"),
        ("unlisted", "off", None),
    ],
)
def test_thinking_is_clamped_to_what_the_model_has(server, ask, opened, name, level, sent):
    server.add("Yes.")
    ask(model=opened(f"openai/{name}", server.url), thinking=level)
    assert server.requests[0].get("reasoning_effort") == sent


@pytest.mark.parametrize(
    ("options", "refusal", "word"),
    [
        ({}, "image input is not supported", "image_url"),
        ({"thinking": "low"}, "Unsupported parameter: reasoning_effort", "reasoning_effort"),
        ({"schema": {"type": "object"}}, "response_format is unavailable", "json_schema"),
        ({}, "Unrecognized request argument supplied: stream_options", "include_usage"),
    ],
)
def test_a_refused_feature_is_left_out_from_then_on(server, ask, heard, options, refusal, word):
    server.add(fail(400, refusal), "One.", "Two.")
    assert ask(PLOT, **options).usage.input_tokens
    ask(PLOT, **options)
    assert [word in json.dumps(each) for each in server.requests] == [True, False, False]
    assert len(set(heard.notices)) == 1


@pytest.mark.parametrize(
    ("refusal", "word"),
    [
        ("property 'reasoning_content' is unsupported", "reasoning_content"),
        ("tool_choice 'none' is not supported", "tool_choice"),
        (
            "Function calling with a response mime type: 'application/json' is unsupported",
            "json_schema",
        ),
    ],
)
def test_a_refusal_of_something_else_does_not_cost_the_tools(server, ask, tools, refusal, word):
    server.add(say("So.", thinking="Hm."), fail(400, refusal), "Done.")
    ask(PLOT, ask().message, PLOT, tools=tools, schema={"type": "object"}, final=True)
    assert [word in json.dumps(each) for each in server.requests[1:]] == [True, False]
    assert server.requests[-1]["tools"]


def test_the_users_own_litellm_callbacks_are_not_shown_the_conversation(
    server, ask, wait, monkeypatch
):
    seen = []
    for name in "input_callback", "success_callback", "failure_callback", "callbacks":
        monkeypatch.setattr(
            wait(load_litellm()), name, [lambda *given, **named: seen.append(given)]
        )
    server.add(fail(500), say("Half", finish=None), "Whole.")
    ask()
    wait(asyncio.sleep(0.2))  # it calls them in the background
    assert not seen


def test_a_model_known_not_to_see_gets_a_note_for_an_image(server, ask, opened):
    server.add("Fine.")
    ask(PLOT, model=opened("openai/gpt-3.5-turbo", server.url))
    assert "1 image(s) left out" in server.requests[0]["messages"][1]["content"]


def test_a_final_request_keeps_the_tools_and_forbids_them(server, ask, tools):
    server.add("Done.")
    ask(tools=tools, final=True)
    assert server.requests[0]["tools"] and server.requests[0]["tool_choice"] == "none"


def test_a_price_is_known_or_unknown_never_zero(server, ask, opened, wait):
    server.add("One.", "Two.")
    listed, unlisted = opened("openai/gpt-4o", server.url), opened("openai/mine", server.url)
    assert (wait(listed.priced()), wait(unlisted.priced())) == (True, False)
    assert ask(model=listed).usage.cost == pytest.approx(100 * 2.5e-6 + 20 * 1e-5)
    assert ask(model=unlisted).usage.cost is None
