import json
import subprocess
import sys

import psutil
import pytest

from nbcrew.errors import ContextFull, ModelError
from nbcrew.models import Message
from nbcrew.models.local import catalog, engine

pytestmark = pytest.mark.skipif(bool(catalog.missing_packages()), reason="needs nbcrew[local]")
TINY = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.real_model
def test_the_smallest_real_model_answers_writes_code_and_ends_when_idle(
    ask, opened, tools, monkeypatch
):
    model = opened(TINY)
    schema = {"type": "object", "properties": {"city": {"type": "string", "maxLength": 20}}}
    question = Message("user", "What is the capital of France?")
    answer = ask(question, model=model, schema=schema | {"required": ["city"]}, final=True)
    assert "Paris" in json.loads(answer.message.text)["city"]
    assert answer.usage.cost == 0 and answer.usage.input_tokens

    [running] = engine.engines.values()
    listening = psutil.Process(running.process.pid).net_connections()
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
    with pytest.raises(ContextFull):
        ask(Message("user", "1 " * catalog.CONTEXT_TOKENS), model=model)

    monkeypatch.setattr(engine, "IDLE_SECONDS", 0)
    task = Message("user", "Print the length of the list `xs`.")
    [call] = ask(task, model=model, tools=tools, loaded=("xs",)).message.calls
    assert call.name == "run_python" and "len(xs)" in call.arguments["code"]
    running.process.wait(timeout=30)


@pytest.mark.parametrize(
    ("files", "error"),
    [
        ({}, "has no GGUF file"),
        ({"broken.gguf": "not a model"}, "could not load"),
        (
            dict.fromkeys(["config.json", "tokenizer.json", "tokenizer_config.json"], "{}")
            | {"model.safetensors": ""},
            "not a plain Llama-type model",
        ),
    ],
)
def test_a_folder_with_no_usable_model_is_explained(ask, opened, project, files, error):
    for name, text in files.items():
        (project / name).write_text(text)
    with pytest.raises(ModelError, match=error):
        ask(model=opened(f"local/{project}"))


def test_the_first_model_that_the_hub_serves_is_taken_and_then_needs_no_hub(project, monkeypatch):
    from nbcrew.models.local import weights

    def listed(repo):
        if repo == "best/refused":
            raise OSError
        return ["m-F16.gguf", "mmproj-Q4_K_M.gguf", "m-Q4_K_M.gguf"]

    def download(repo, name, **options):
        (project / name).touch()
        return project / name

    monkeypatch.setenv("NBCREW_CACHE", str(project))
    monkeypatch.setattr(weights.hub, "list_repo_files", listed)
    monkeypatch.setattr(weights.hub, "hf_hub_download", download)
    sources, found = ["best/refused", "next/served"], ("next/served", project / "m-Q4_K_M.gguf")
    with pytest.raises(ModelError, match="did not serve best/refused"):
        weights.find(sources[:1], print)
    assert weights.find(sources, print) == found
    monkeypatch.setattr(weights.hub, "list_repo_files", None)
    assert weights.find(sources, print) == found


KERNEL = """
import sys, time
from nbcrew.models.local.engine import Engine

engine = Engine((sys.argv[1],))
while "progress" in engine._report:
    time.sleep(0.05)
print(engine.process.pid, engine.serving, flush=True)
time.sleep(600)
"""


@pytest.mark.real_model
def test_the_server_goes_when_its_kernel_is_killed():
    command = [sys.executable, "-c", KERNEL, TINY.removeprefix("local/")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as kernel:
        try:
            pid, serving = kernel.stdout.readline().split()
            server = psutil.Process(int(pid))
        finally:
            kernel.kill()
    assert serving == "True"
    for _ in range(300):
        if not psutil.wait_procs([server], 0.1)[1] or server.status() == psutil.STATUS_ZOMBIE:
            return
    pytest.fail("The server outlived its kernel.")
