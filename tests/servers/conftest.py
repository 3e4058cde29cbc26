"""Servers that we did not write. `make servers` names their programs, and these run them."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import psutil
import pytest

from nbcrew.testing import ScriptedServer

WEIGHTS = "HuggingFaceTB/SmolLM2-135M-Instruct"
MASTER_KEY = "sk-for-the-test-gateway"
TURNS = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}CALLS<|im_end|>\n{{ end }}"
CALLS = (
    '{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", '
    '"arguments": {{ .Function.Arguments }}}</tool_call>{{ end }}{{ end }}'
)
REPLY = "<|im_start|>assistant\n"
# Ollama gives a model tools only if its template has a place for them.
TEMPLATES = {
    "plain": TURNS.replace("CALLS", "") + REPLY,
    "calling": "{{ if .Tools }}{{ end }}" + TURNS.replace("CALLS", CALLS) + REPLY,
}


def program(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} is not set: run `make servers`")


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return f"127.0.0.1:{held.getsockname()[1]}"


def environment(folder, **more):
    """None of the user's keys or settings."""
    return {"PATH": os.environ["PATH"], "HOME": str(folder), **more}


@contextmanager
def running(command, env, ready_url, folder):
    log = folder / "log"
    with log.open("w") as output:
        process = psutil.Popen(command, env=env, cwd=folder, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 180
        while not answers(ready_url):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-2000:]
            time.sleep(0.2)
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in [*process.children(recursive=True), process]:
                each.kill()
        process.wait()


def answers(url):
    with suppress(OSError), urllib.request.urlopen(url, timeout=5):
        return True
    return False


@pytest.fixture(scope="session")
def ollama(tmp_path_factory):
    """The address of an Ollama with the models in TEMPLATES."""
    command, folder = program("TEST_OLLAMA"), tmp_path_factory.mktemp("ollama")
    from nbcrew.models.local import weights

    _, gguf = weights.find([WEIGHTS], lambda *progress: None)
    address = free_address()
    env = environment(folder, OLLAMA_HOST=address, OLLAMA_MODELS=str(folder), OLLAMA_NO_CLOUD="1")
    with running([command, "serve"], env, f"http://{address}/api/version", folder):
        for name, template in TEMPLATES.items():
            lines = [f"FROM {gguf}", f'TEMPLATE """{template}"""', "PARAMETER num_thread 1"]
            (folder / "Modelfile").write_text("\n".join(lines))
            create = [command, "create", name]
            subprocess.run(create, env=env, cwd=folder, check=True, capture_output=True)
        yield f"http://{address}"


@pytest.fixture(scope="session")
def proxy(tmp_path_factory, ollama):
    """A LiteLLM proxy in front of that Ollama, and of a scripted server."""
    command, folder = program("TEST_LITELLM"), tmp_path_factory.mktemp("proxy")
    address = free_address()
    env = environment(
        folder,
        LITELLM_MODE="PRODUCTION",
        LITELLM_OFFLINE_MODE="true",
        LITELLM_LOCAL_MODEL_COST_MAP="true",
        LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="true",
        LITELLM_LOCAL_BLOG_POSTS="true",
        LITELLM_LOCAL_AUTOROUTER_PRESETS="true",
        LITELLM_LOCAL_POLICY_TEMPLATES="true",
        LITELLM_TELEMETRY_DISABLED="true",
        LITELLM_MASTER_KEY=MASTER_KEY,
        HF_HUB_OFFLINE="1",
    )
    with ScriptedServer() as behind:
        models = {
            "scripted": {"model": "hosted_vllm/scripted", "api_base": behind.url, "api_key": "k"},
            **{name: {"model": f"ollama_chat/{name}", "api_base": ollama} for name in TEMPLATES},
        }
        config = {
            "model_list": [{"model_name": k, "litellm_params": v} for k, v in models.items()],
            "litellm_settings": {"telemetry": False},
            "router_settings": {"num_retries": 0, "disable_cooldowns": True},
        }
        (folder / "config.yaml").write_text(json.dumps(config))
        host, port = address.split(":")
        words = [command, "--config", "config.yaml", "--host", host, "--port", port]
        with running(words, env, f"http://{address}/health/liveliness", folder):
            yield SimpleNamespace(url=f"http://{address}", key=MASTER_KEY, behind=behind)
