"""Whole tool loops against a real Ollama and a real LiteLLM proxy.

The model is too small to answer well, so these look at the protocol and not at its answers.
"""

import json
import os
from functools import partial

import pytest
from support.conversations import results
from support.providers import PIXEL

import nbcrew
from nbcrew.definitions import ModelChoice
from nbcrew.errors import ContextFull, ModelError, RunError
from nbcrew.models import Message, Request, ToolCall, ToolSpec, open_model
from nbcrew.models.library import load_litellm
from nbcrew.testing import call, fail, say

CODE = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}
RUN = (ToolSpec("run_python", "Run code.", CODE),)
TASK = "Write Python code that prints 6 * 7."
NO_RAMBLING = {"max_tokens": 60, "temperature": 0, "stop": ["```\n\n", "</tool_call>"]}
ROUTES = ["ollama", "openai", "anthropic", "proxy"]


@pytest.fixture
def route(request, ollama, monkeypatch, wait):
    """Points the environment at one way to Ollama, and gives the prefix of a model's name."""
    provider, url = request.param, ollama
    if provider == "proxy":
        proxy = request.getfixturevalue("proxy")
        provider, url = "litellm_proxy", proxy.url
        monkeypatch.setenv("LITELLM_PROXY_API_KEY", proxy.key)
    monkeypatch.setenv("NBCREW_BASE_URL", f"{url}/v1" if provider == "openai" else url)
    monkeypatch.setenv("OLLAMA_API_BASE", ollama)
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "4096")
    litellm = wait(load_litellm())
    monkeypatch.setattr(litellm, "acompletion", partial(litellm.acompletion, **NO_RAMBLING))
    return provider


@pytest.fixture
def ask(route, wait, heard):
    def ask_it(name, *messages, **more):
        model = open_model(
            ModelChoice(f"{route}/{name}", os.environ["NBCREW_BASE_URL"]), None, "off"
        )
        return wait(model.reply(Request("Be brief.", messages, **more), heard))

    return ask_it


@pytest.mark.parametrize("route", ROUTES, indirect=True)
def test_a_model_that_refuses_tools_runs_code_as_text(route, monkeypatch):
    monkeypatch.setenv("NBCREW_MODEL", f"{route}/plain")
    agent = nbcrew.Agent("coder", "Codes.", "You write Python.", tools=["run_python"])
    try:
        run = nbcrew.ask(agent, TASK, max_turns=2)
    except RunError as error:
        run = error.run
    assert run.status in ("done", "limit"), run.reason
    assert any("its tools as text" in notice.text for notice in run._state.notices)
    assert run.steps[0].tool == "run_python" and run.steps[0].output.text
    assert run.usage.input_tokens > run.usage.output_tokens > 0


@pytest.mark.parametrize("route", ROUTES, indirect=True)
def test_native_calls_go_and_come_and_what_the_model_lacks_is_left_out(ask, heard):
    history = [Message("user", "See.", (PIXEL,)), Message("assistant", "Seen.")]
    for n in range(2, 6):  # examples, which the model goes on with
        made = ToolCall(f"call_{n}", "run_python", {"code": f"{n} * 7"})
        history += [
            Message("user", f"Compute {n} * 7"),
            Message("assistant", calls=(made,)),
            Message("tool", str(n * 7), call_id=made.id),
            Message("assistant", f"It is {n * 7}."),
        ]
    history.append(Message("user", "Compute 6 * 7"))
    asked = ask("calling", *history, tools=RUN, thinking="high").message
    assert [(each.name, each.arguments) for each in asked.calls] == [
        ("run_python", {"code": "6 * 7"})
    ]
    result = Message("tool", "42", call_id=asked.calls[0].id)
    assert "42" in ask("calling", *history, asked, result, tools=RUN).message.text
    assert not any("tools" in notice or "again" in notice for notice in heard.notices)


@pytest.mark.parametrize("route", ROUTES, indirect=True)
def test_a_reply_at_the_length_limit_is_cut_off(ask):
    assert ask("plain", Message("user", "Write a long story about a lighthouse.")).cut_off


@pytest.mark.parametrize("route", ROUTES, indirect=True)
def test_a_model_that_is_not_there_is_named_at_once(ask, heard):
    with pytest.raises(ModelError, match=r"absent.*Check the model's name"):
        ask("absent", Message("user", "Hi"))
    assert not heard.notices


@pytest.mark.parametrize("route", ["ollama"], indirect=True)
def test_ollama_does_not_silently_cut_a_long_prompt(ask):
    with pytest.raises(ContextFull):
        ask("plain", Message("user", "word " * 5000))


@pytest.mark.parametrize("route", ["ollama", "openai"], indirect=True)
def test_ollama_holds_an_answer_to_a_schema(ask):
    schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
    reply = ask("plain", Message("user", "Is it ok?"), schema=schema, final=True)
    assert isinstance(json.loads(reply.message.text)["ok"], bool)


@pytest.fixture(params=["litellm_proxy", "openai", "anthropic"])
def gateway(request, proxy, monkeypatch):
    """The scripted server, reached through the proxy in each format that the proxy takes."""
    monkeypatch.setenv("NBCREW_MODEL", f"{request.param}/scripted")
    monkeypatch.setenv("NBCREW_BASE_URL", proxy.url)
    monkeypatch.setenv(f"{request.param.upper()}_API_KEY", proxy.key)
    proxy.behind.requests.clear()
    proxy.behind._script.clear()
    return proxy.behind


def test_a_loop_through_the_gateway_with_thinking_parallel_calls_and_faults(gateway):
    plot = "from matplotlib import pyplot\npyplot.plot([1, 2])\npyplot.show()"
    calls = call("run_python", code="6 * 7"), call("run_python", code=plot)
    gateway.add(
        fail(429),
        say("", *calls, thinking="Two steps."),
        say("It is", finish=None),
        "It is 42.",
    )
    run = nbcrew.ask("analyst", "Six times seven?", thinking="high")
    assert (run.text, len(run.steps), len(gateway.requests)) == ("It is 42.", 2, 4)
    assert "(429: Scripted failure)" in run._state.notices[0].text
    assert results(gateway.requests[-1])[0] == "42"
    assert "data:image/png" in json.dumps(gateway.requests[-1])
    assert (run.usage.input_tokens, run.usage.output_tokens) == (200, 40)


def test_the_gateway_passes_on_a_full_context(gateway):
    gateway.add(fail(400, "This model's maximum context length is 8192 tokens."))
    with pytest.raises(RunError) as raised:
        nbcrew.ask("analyst", "Hi", tools=[])
    assert raised.value.run.status == "limit"


def test_a_key_that_the_gateway_refuses_is_named(gateway, monkeypatch):
    name = os.environ["NBCREW_MODEL"].partition("/")[0].upper() + "_API_KEY"
    monkeypatch.setenv(name, "mistyped-key")
    with pytest.raises(RunError, match=f"Check the key in {name}"):
        nbcrew.ask("analyst", "Hi", tools=[])
    assert not gateway.requests
