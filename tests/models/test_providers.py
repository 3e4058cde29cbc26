"""Whole tool loops through litellm's routes, against servers in each provider's format."""

import json
import os
import shutil
import ssl
import subprocess
import sys

import pytest
from support import providers
from support.providers import ANSWER, ARGUMENTS, SIGNATURE, THOUGHT, serving

from nbcrew.errors import ContextFull, ModelError
from nbcrew.events import Image
from nbcrew.models import Message

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "YPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
ROUTES = {
    "openai/own-model": providers.openai,
    "azure/own-deployment": providers.openai,
    "anthropic/claude-sonnet-4-5": providers.anthropic,
    "gemini/gemini-2.5-flash": providers.gemini,
    "ollama_chat/own-model": providers.ollama,
}


@pytest.fixture
def at(opened, monkeypatch):
    def open_at(name, provider):
        monkeypatch.setenv("OLLAMA_API_BASE", provider.url)
        monkeypatch.setenv("AZURE_API_KEY", "azure-test-key")
        return opened(name, provider.url)

    return open_at


@pytest.fixture
def loop(ask, at, tools):
    def run(name, speak=None, thinking="high"):
        speak = speak or ROUTES[name]
        with serving(speak(True), speak(False)) as provider:
            options = {"model": at(name, provider), "tools": tools, "thinking": thinking}
            question = Message("user", "Means?")
            first = ask(question, **options)
            stored = Message.from_json(json.loads(json.dumps(first.message.to_json())))
            one, two = first.message.calls
            plot = Message("tool", "three-a", (Image("image/png", PIXEL),), call_id=one.id)
            second = ask(
                question, stored, plot, Message("tool", "three-b", call_id=two.id), **options
            )
        return first, second, provider.requests

    return run


@pytest.mark.parametrize("name", ROUTES)
def test_a_tool_loop_with_thinking_an_image_and_parallel_calls(loop, heard, name):
    first, second, (_, sent) = loop(name)
    assert [(c.name, c.arguments) for c in first.message.calls] == [("mean", a) for a in ARGUMENTS]
    assert (first.thinking, second.message.text) == (THOUGHT, ANSWER)
    assert (second.usage.input_tokens, second.usage.output_tokens) == (100, 20)
    assert not heard.notices
    body = json.dumps(sent.body)
    assert body.index("three-a") < body.index("three-b") < body.index(PIXEL)
    assert ("cache_control" in body) == name.startswith("anthropic")


def test_anthropic_gets_its_signed_thinking_back_and_cached_tokens_cost_less(loop):
    first, second, (_, sent) = loop("anthropic/claude-sonnet-4-5")
    _, said, results = sent.body["messages"]
    assert said["content"][0] == {"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE}
    assert [block["tool_use_id"] for block in results["content"][:2]] == ["toolu_0", "toolu_1"]
    assert "cache_control" in sent.body["system"][-1]
    assert "cache_control" in results["content"][-1]
    assert sent.body["thinking"]["type"] == "enabled"
    assert second.usage.cached_tokens == 90
    assert 0 < second.usage.cost < first.usage.cost


def test_gemini_gets_its_signature_back_on_the_call_that_had_it(loop):
    *_, (_, sent) = loop("gemini/gemini-2.5-flash")
    parts = sent.body["contents"][1]["parts"]
    calls = [part for part in parts if "function_call" in part or "functionCall" in part]
    assert calls[0]["thoughtSignature"] == SIGNATURE


def test_another_model_is_not_sent_the_signed_thinking(loop, ask, server):
    first, *_ = loop("anthropic/claude-sonnet-4-5")
    server.add("Fine.")
    ask(Message("user", "Means?"), first.message)
    assert SIGNATURE not in json.dumps(server.requests)


def test_ollama_has_real_tools_a_context_size_and_clamped_thinking(loop):
    first, _, (sent, _) = loop("ollama/own-model", providers.ollama, thinking="max")
    assert sent.path == "/api/chat"
    assert sent.body["tools"] and sent.body["think"]
    assert sent.body["options"]["num_ctx"] == 16384
    assert first.usage.cost == 0


def test_an_unknown_anthropic_model_has_no_price_rather_than_zero(loop):
    first, *_ = loop("anthropic/not-listed", providers.anthropic, thinking=None)
    assert first.usage.cost is None


@pytest.mark.parametrize("name", ROUTES)
def test_a_stream_that_ends_early_is_asked_for_again(ask, at, heard, name):
    whole = ROUTES[name](False)
    early = whole[: whole.index("\n", whole.index(ANSWER[:4]))] + "\n\n"
    with serving(early, whole) as provider:
        assert ask(model=at(name, provider)).message.text == heard.text == ANSWER
    assert len(provider.requests) == 2


@pytest.mark.parametrize("name", ROUTES)
def test_overload_is_retried_and_a_wrong_key_is_not(ask, at, heard, name):
    error = json.dumps({"error": {"message": "No."}})
    with (
        serving((529, error), (429, error), (401, error)) as provider,
        pytest.raises(ModelError, match=r"\(401: No\)\. Check the key in \w+_API_KEY\.$"),
    ):
        ask(model=at(name, provider))
    assert len(provider.requests) == 3
    assert [notice[-6:] for notice in heard.notices] == ["0.0 s."] * 2


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("anthropic/claude-sonnet-4-5", "prompt is too long: 210000 tokens > 200000 maximum"),
        ("openai/own-model", "This model's maximum context length is 8192 tokens."),
        ("openai/own-model", "request (9000 tokens) exceeds the available context size (8192)"),
        (
            "gemini/gemini-2.5-flash",
            "The input token count (9) exceeds the maximum number of tokens allowed (8).",
        ),
    ],
)
def test_a_full_context_is_recognised(ask, at, name, message):
    with (
        serving((400, json.dumps({"error": {"message": message}}))) as provider,
        pytest.raises(ContextFull),
    ):
        ask(model=at(name, provider))


def test_ollama_refusing_tools_gets_them_as_text(ask, at, tools):
    refusal = (400, '{"error":"library/own-model:latest does not support tools"}')
    with serving(refusal, providers.ollama(False)) as provider:
        assert ask(model=at("ollama/own-model", provider), tools=tools).message.text == ANSWER
    assert "tools" not in provider.requests[1].body


def test_the_azure_variables_are_used(ask, opened, monkeypatch):
    with serving(providers.openai(False)) as provider:
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", provider.url)
        monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-test-key")
        monkeypatch.setenv("AZURE_API_VERSION", "2024-10-21")
        ask(model=opened("azure/mine"))
    [sent] = provider.requests
    assert sent.path == "/openai/deployments/mine/chat/completions?api-version=2024-10-21"
    assert sent.headers["api-key"] == "azure-test-key"


def test_ollama_host_is_used(ask, opened, monkeypatch):
    with serving(providers.ollama(False)) as provider:
        monkeypatch.setenv("OLLAMA_HOST", provider.url.removeprefix("http://"))
        assert ask(model=opened("ollama/elsewhere")).message.text == ANSWER


RESTARTED = """
import asyncio, sys
from support.models import Heard
from nbcrew.definitions import ModelChoice
from nbcrew.models import Message, Request, open_model

async def main(url, *names):
    for name in names:
        model = open_model(ModelChoice(name, url), None, "off")
        print((await model.reply(Request("", (Message("user", "Hi"),)), Heard())).message.text)

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_gateway_with_its_own_certificate_authority(ask, at, project, pytestconfig):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
    subject = "-subj /CN=gateway -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
    subprocess.run(f"{make} {subject}".split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("ca.pem", "key.pem")
    names = ["openai/own-model", "anthropic/claude-sonnet-4-5"]
    with serving(*(ROUTES[name](False) for name in names), tls=tls) as provider:
        for name in names:
            with pytest.raises(ModelError, match="set SSL_CERT_FILE"):
                ask(model=at(name, provider))
        trusting = os.environ | {
            "SSL_CERT_FILE": str(project / "ca.pem"),
            "PYTHONPATH": str(pytestconfig.rootpath / "tests"),
        }
        command = [sys.executable, "-c", RESTARTED, provider.url, *names]
        assert (
            subprocess.check_output(command, env=trusting, text=True).splitlines() == [ANSWER] * 2
        )
