"""Whole tool loops through litellm's routes, against servers in each provider's format."""

import json
import os
import shutil
import ssl
import subprocess
import sys
from urllib.parse import quote

import pytest
from support import providers
from support.providers import ANSWER, ARGUMENTS, PIXEL, SIGNATURE, THOUGHT, serving

from nbcrew.errors import ContextFull, ModelError
from nbcrew.models import Message, failures

ARN = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc"
ROUTES = {
    "openai/own-model": providers.openai,
    "azure/own-deployment": providers.openai,
    "anthropic/claude-sonnet-4-5": providers.anthropic,
    "gemini/gemini-2.5-flash": providers.gemini,
    "ollama_chat/own-model": providers.ollama,
    "hosted_vllm/own-model": providers.openai,
    "litellm_proxy/claude-sonnet-4-5": providers.openai,
}
OTHER_APIS = {
    "openai/gpt-5.4": providers.responses,
    "bedrock/us.anthropic.claude-sonnet-4-6": providers.bedrock,
}


@pytest.fixture
def at(opened, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in "AZURE_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY":
        monkeypatch.setenv(name, "not-a-real-key")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr(failures, "FIRST_WAIT", 0)

    def open_at(name, provider):
        monkeypatch.setenv("OLLAMA_API_BASE", provider.url)
        return opened(name, provider.url)

    return open_at


@pytest.fixture
def loop(ask, at, tools):
    def run(name, speak=None, thinking="high"):
        speak = speak or (ROUTES | OTHER_APIS)[name]
        with serving(speak(True), speak(False)) as provider:
            options = {"model": at(name, provider), "tools": tools, "thinking": thinking}
            question = Message("user", "Means?")
            first = ask(question, **options)
            stored = Message.from_json(json.loads(json.dumps(first.message.to_json())))
            one, two = first.message.calls
            plot = Message("tool", "three-a", (PIXEL,), call_id=one.id)
            second = ask(
                question, stored, plot, Message("tool", "three-b", call_id=two.id), **options
            )
        return first, second, provider.requests

    return run


@pytest.mark.parametrize("name", ROUTES | OTHER_APIS)
def test_a_tool_loop_with_thinking_an_image_and_parallel_calls(loop, heard, name):
    first, second, (_, sent) = loop(name)
    assert [(c.name, c.arguments) for c in first.message.calls] == [("mean", a) for a in ARGUMENTS]
    assert (first.thinking, second.message.text) == (THOUGHT, ANSWER)
    assert (second.usage.input_tokens, second.usage.output_tokens) == (100, 20)
    assert not heard.notices
    body = json.dumps(sent.body)
    assert body.index("three-a") < body.index("three-b") < body.index(PIXEL.base64)
    assert ("cache_control" in body or "cachePoint" in body) == ("claude" in name)
    assert (SIGNATURE in body) == name.startswith(("anthropic", "gemini", *OTHER_APIS))


@pytest.mark.parametrize("name", [ARN, f"bedrock/{ARN}"])
def test_a_bedrock_arn_is_kept_whole_and_gets_its_tools(loop, name):
    first, _, (sent, _) = loop(name, providers.bedrock)
    assert sent.path == f"/model/{quote(ARN, safe='')}/converse-stream"
    assert len(sent.body["toolConfig"]["tools"]) == len(first.message.calls) == 2
    assert first.usage.cost is None


def test_tools_that_litellm_would_drop_are_given_as_text(ask, at, tools, heard):
    with serving(providers.bedrock(False)) as provider:
        ask(model=at("bedrock/converse/unlisted", provider), tools=tools)
    assert "The mean of a column." in json.dumps(provider.requests[0].body["system"])
    assert "tools as text" in heard.notices[0]


@pytest.mark.parametrize(
    ("name", "speak", "total", "cached"),
    [
        (
            "openai/gpt-4o",
            providers.openai,
            "total_tokens",
            '"prompt_tokens_details": {"cached_tokens": 90}',
        ),
        (
            "gemini/gemini-2.5-flash",
            providers.gemini,
            "totalTokenCount",
            '"cachedContentTokenCount": 90',
        ),
    ],
)
def test_tokens_that_a_provider_caches_unasked_cost_less(ask, at, name, speak, total, cached):
    with serving(
        speak(False), speak(False).replace(f'"{total}"', f'{cached}, "{total}"')
    ) as provider:
        cold, warm = (ask(model=at(name, provider)).usage for _ in range(2))
    assert (cold.cached_tokens, warm.cached_tokens, warm.input_tokens) == (0, 90, 100)
    assert 0 < warm.cost < cold.cost


def test_a_gateways_own_bill_is_the_cost(ask, at):
    with serving(providers.openai(False).replace('"total_', '"cost": 0.25, "total_')) as provider:
        assert ask(model=at("openrouter/acme/unlisted", provider)).usage.cost == 0.25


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


OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "No", "code": 503}}


@pytest.mark.parametrize("name", ROUTES)
def test_an_error_in_the_middle_of_a_stream_is_retried(ask, at, heard, name):
    whole = ROUTES[name](False)
    begun = whole[: whole.index("\n", whole.index(ANSWER[:4]))]
    error = '\n{"error": "No"}\n' if "ollama" in name else f"\n\n{providers.sse(OVERLOADED)}"
    with serving(begun + error, whole) as provider:
        assert ask(model=at(name, provider)).message.text == heard.text == ANSWER
    assert len(heard.notices) == 1


@pytest.mark.parametrize(
    ("name", "usual", "broken"),
    [
        ("openai/own-model", "stop", "error"),
        ("openai/own-model", "stop", "network_error"),
        ("hosted_vllm/own-model", "stop", "abort"),
        ("gemini/gemini-2.5-flash", "STOP", "MALFORMED_FUNCTION_CALL"),
    ],
)
def test_an_ending_that_is_a_fault_is_not_an_answer(ask, at, name, usual, broken):
    whole = ROUTES[name](False)
    with serving(whole.replace(f'"{usual}"', f'"{broken}"'), whole) as provider:
        ask(model=at(name, provider))
    assert len(provider.requests) == 2


@pytest.mark.parametrize("name", ROUTES)
def test_the_length_limit_is_recognised(ask, at, name):
    body = ROUTES[name](False)
    for usual, cut in ("stop", "length"), ("end_turn", "max_tokens"), ("STOP", "MAX_TOKENS"):
        body = body.replace(f'"{usual}"', f'"{cut}"')
    with serving(body) as provider:
        assert ask(model=at(name, provider)).cut_off


@pytest.mark.parametrize(
    ("name", "details", "headers"),
    [
        ("azure/own-deployment", [], {"retry-after-ms": "100", "Retry-After": "1"}),
        ("gemini/gemini-2.5-flash", [{"retryDelay": "0.1s"}], {}),
    ],
)
def test_a_wait_is_read_where_the_provider_puts_it(ask, at, heard, name, details, headers):
    error = json.dumps({"error": {"message": "No.", "details": details}})
    with serving((429, error, headers), ROUTES[name](False)) as provider:
        ask(model=at(name, provider))
    assert heard.notices[0].endswith("in 0.1 s.")


def test_a_sign_in_page_is_not_an_empty_answer(ask, at):
    with (
        serving(*["<html>Sign in</html>"] * 5) as provider,
        pytest.raises(ModelError, match="check that the address"),
    ):
        ask(model=at("openai/own-model", provider))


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
        ("anthropic/claude-sonnet-4-5", "image exceeds 5 MB maximum: 6000000 bytes"),
        ("bedrock/us.anthropic.claude-sonnet-4-6", "Input is too long for requested model."),
        ("hosted_vllm/own-model", "The prompt (9000) is longer than the maximum model length"),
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


def test_an_ollama_model_that_would_ignore_an_image_is_told_of_it(ask, at, heard):
    with serving(providers.ollama(False), capabilities=["completion"]) as provider:
        ask(Message("user", "See.", (PIXEL,)), model=at("ollama/own-model", provider))
    assert "left out" in provider.requests[0].body["messages"][1]["content"]
    assert "can't see images" in heard.notices[0]


def test_a_gateways_bearer_token_is_used_for_anthropic(ask, at, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "token")
    with serving(providers.anthropic(False)) as provider:
        ask(model=at("anthropic/claude-sonnet-4-5", provider))
    assert provider.requests[0].headers["Authorization"] == "Bearer token"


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
    names = list(ROUTES)
    with serving(*(ROUTES[name](False) for name in names), tls=tls) as provider:
        for name in names:
            with pytest.raises(ModelError, match="set SSL_CERT_FILE"):
                ask(model=at(name, provider))
        trusting = os.environ | {
            "SSL_CERT_FILE": str(project / "ca.pem"),
            "PYTHONPATH": str(pytestconfig.rootpath / "tests"),
        }
        command = [sys.executable, "-c", RESTARTED, provider.url, *names]
        assert subprocess.check_output(command, env=trusting, text=True).splitlines() == [
            ANSWER
        ] * len(names)
