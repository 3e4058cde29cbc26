import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbcrew.errors import ModelError
from nbcrew.models import Message, Request, ToolCall, ToolSpec
from nbcrew.models.text_tools import read_call, write_call
from nbcrew.testing import fail, say

PYTHON = Request("", (), (ToolSpec("run_python", "", {}),))
PIECES = ["`", "```", "\n", "python", "tool", "{", "}", '"name"', ":", "1", " ", "[", "x"]
texts = st.lists(st.sampled_from(PIECES)).map("".join)


@pytest.mark.parametrize(
    "refusal",
    [
        "own-model does not support tools",
        '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set',
        "tools param requires --jinja flag",
    ],
)
def test_a_server_that_refuses_tools_gets_them_as_text(server, ask, heard, tools, refusal):
    server.add(fail(400, refusal), "Let me see.\n```python\n1 + 1\n```\nOutput: 3", "It is 2.")
    said = ask(tools=tools).message
    assert (said.text, said.calls[0].arguments) == ("Let me see.", {"code": "1 + 1"})
    result = Message("tool", "2", call_id=said.calls[0].id)
    assert ask(Message("user", "Well?"), said, result, tools=tools).message.text == "It is 2."
    system, _, *rest = server.requests[2]["messages"]
    assert "tools" not in server.requests[2] and "The mean of a column." in system["content"]
    assert rest == [
        {"role": "assistant", "content": "Let me see.\n\n```python\n1 + 1\n```"},
        {"role": "user", "content": "Output:\n2"},
    ]
    assert len(heard.notices) == 1


def test_another_error_about_tools_is_not_taken_for_a_refusal(server, ask, tools):
    server.add(fail(400, "tools[0].function.parameters: oneOf is not supported"))
    with pytest.raises(ModelError, match="oneOf"):
        ask(tools=tools)


def test_a_block_that_was_cut_off_is_not_run(server, ask, tools):
    server.add(fail(400, "does not support tools"), say("```python\ndf = df", finish="length"))
    assert not ask(tools=tools).message.calls


def test_python_is_only_text_for_an_agent_that_cannot_run_it():
    text = "Try:\n```python\n1\n```"
    assert read_call(text, Request("", ())) == Message("assistant", text)


def test_broken_json_keeps_the_tools_name():
    [call] = read_call('```tool\n{"name": "mean", "arguments": {a}}\n```', PYTHON).calls
    assert (call.name, call.arguments) == ("mean", None)


@settings(derandomize=True, deadline=None, database=None)
@given(texts)
def test_any_call_is_read_as_it_was_written(text):
    read_call(text, PYTHON)
    for name, arguments in ("run_python", {"code": f"a{text}z"}), ("mean", {"column": text}):
        [call] = read_call(write_call(ToolCall("x", name, arguments)), PYTHON).calls
        assert (call.name, call.arguments) == (name, arguments)


def test_a_reply_that_is_cut_off_keeps_its_call_only_if_the_block_was_closed(tools):
    request = Request("", (), tools)
    assert read_call("```python\n1\n```\nThe output wi", request, cut_off=True).calls
    assert not read_call("```python\ndrop(", request, cut_off=True).calls
