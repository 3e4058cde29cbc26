import json
import os
import subprocess
import sys

import pytest

from nbcrew.definitions import ModelChoice
from nbcrew.errors import ModelError
from nbcrew.models import offers, unavailable
from nbcrew.models.destination import locate


def test_a_changed_key_applies_at_once_and_loses_its_quotes(server, ask, opened, monkeypatch):
    server.add("One.", "Two.")
    model = opened(server.model, server.url)
    for key in "first", ' "second"\n':
        monkeypatch.setenv("OPENAI_API_KEY", key)
        ask(model=model)
    assert [each["authorization"] for each in server.headers] == ["Bearer first", "Bearer second"]


def test_a_named_key_is_never_replaced_by_the_usual_one(server, ask, opened, monkeypatch):
    server.add("Yes.")
    model = opened(server.model, server.url, api_key_env="TEAM_API_KEY")
    with pytest.raises(ModelError, match="Set TEAM_API_KEY"):
        ask(model=model)
    monkeypatch.setenv("TEAM_API_KEY", "team")
    ask(model=model)
    assert [each["authorization"] for each in server.headers] == ["Bearer team"]


def test_a_server_of_ones_own_needs_no_key_and_no_provider(server, ask, opened, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    server.add("Yes.")
    ask(model=opened("Acme/Model-7B", server.url))
    assert server.requests[0]["model"] == "Acme/Model-7B"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("anthropic/m", "Set ANTHROPIC_API_KEY"),
        ("groq/m", "Set GROQ_API_KEY"),
        ("gpt-4o", "Set OPENAI_API_KEY"),
        ("antropic/m", "Did you mean 'anthropic'?"),
        ("openai/", "PROVIDER/MODEL"),
        ("azure/m", "Set AZURE_API_BASE"),
        ("hosted_vllm/m", "Set HOSTED_VLLM_API_BASE"),
        ("gemini/m", "Paste the key again"),
    ],
)
def test_why_a_model_is_unavailable(wait, monkeypatch, name, reason):
    monkeypatch.setenv("ANTHROPIC_API_KEY", '""')
    monkeypatch.setenv("GEMINI_API_KEY", "“pasted”")
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT", raising=False)
    assert reason in wait(unavailable(ModelChoice(name)))


@pytest.mark.parametrize(
    ("written", "address"),
    [
        ("0.0.0.0", "http://localhost:11434"),
        (":8080", "http://localhost:8080"),
        ("box", "http://box:11434"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box/v1/", "https://box"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(wait, monkeypatch, written, address):
    monkeypatch.setenv("OLLAMA_HOST", written)
    assert wait(locate(ModelChoice("ollama/m"))).base_url == address


def test_a_first_run_offers_the_keys_found_and_the_embedded_model(monkeypatch):
    [(label, choice)] = offers()
    assert choice.model == "local" and "GB" in label
    monkeypatch.setenv("GOOGLE_API_KEY", "key")
    assert [choice.model.split("/")[0] for _, choice in offers()] == ["gemini", "local"]


WATCHED = """
import asyncio, json, os, sys
from support import providers
from support.models import Heard
from nbcrew.definitions import ModelChoice
from nbcrew.models import Message, Request, open_model

def watch(event, args):
    # Stops, before it is made, any use of the network but the test's own server.
    if event in ("socket.connect", "socket.getaddrinfo"):
        address = tuple(args[1] if event == "socket.connect" else args)[:2]
        if address != own:
            strays.append(repr(address))
            raise OSError("not the test's server")

async def main(url):
    for name in "openai/llama-3", "anthropic/claude-sonnet-4-5", "ollama/m", "openai/gpt-4o":
        model = open_model(ModelChoice(name, url), None, "off")
        await model.reply(Request("", (Message("user", "Hi"),)), Heard())
    await asyncio.sleep(0.3)  # litellm logs in the background

strays, before = [], dict(os.environ)
replies = [speak(False) for speak in (providers.openai, providers.anthropic, providers.ollama)]
replies.append(replies[0].replace('"usage"', '"other"'))  # its tokens must then be counted
with providers.serving(*replies) as provider:
    own = ("127.0.0.1", int(provider.url.rpartition(":")[2]))
    sys.addaudithook(watch)
    assert "litellm" not in sys.modules
    asyncio.run(main(provider.url))
os.environ.pop("TIKTOKEN_CACHE_DIR", None)  # litellm's bundled tokenizers, which spare a download
print(json.dumps([strays, sorted(before.items() ^ os.environ.items())]))
"""


def test_litellm_calls_nobody_prints_nothing_and_leaves_the_environment(project, pytestconfig):
    (project / ".env").write_text("FROM_DOTENV=1\n")
    env = {k: v for k, v in os.environ.items() if not k.startswith(("LITELLM", "TIKTOKEN"))}
    env["PYTHONPATH"] = str(pytestconfig.rootpath / "tests")
    done = subprocess.run([sys.executable, "-c", WATCHED], env=env, capture_output=True, text=True)
    assert done.stderr == ""
    assert json.loads(done.stdout) == [[], []]
