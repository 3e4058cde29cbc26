"""Whatever happens to the store, the answer comes."""

import json
import shutil
import subprocess
import sys

import pytest
from support import kernels
from support.conversations import last

import nbcrew
from nbcrew.api.agents import agents_command
from nbcrew.host import ScriptHost
from nbcrew.store import Store
from nbcrew.testing import call, say

LOAD = "%load_ext nbcrew"
ASK = "%%agent analyst --tools variables {}\n{}"


def echo(request):
    return f"You said {last(request)}."


def under_bubblewrap(monkeypatch, *mounts):
    """File modes don't bind root, and a test can't fill the real disk."""
    wrapper = ["bwrap", "--dev-bind", "/", "/", "--die-with-parent", *map(str, mounts)]
    if not shutil.which("bwrap") or subprocess.run([*wrapper, "true"]).returncode:
        pytest.skip("needs bubblewrap")
    monkeypatch.setattr(kernels, "KERNEL_COMMAND", [*wrapper, *kernels.KERNEL_COMMAND])


def test_a_read_only_store_and_a_full_disk(server, kernel, project, monkeypatch):
    server.respond = echo
    nbcrew.ask("analyst", "Old", tools=["variables"])
    (full := project / "full").mkdir()
    (full / "nbcrew.md").touch()
    (full / ".nbcrew").mkdir()
    read_only = ("--ro-bind", project / ".nbcrew", project / ".nbcrew")
    under_bubblewrap(monkeypatch, *read_only, "--size", 8192, "--tmpfs", full / ".nbcrew")
    kernel.run(LOAD)
    assert "Replayed" in kernel.run(ASK.format("", "Old")).text
    assert "Read-only file system" in kernel.run("%agents runs --prune 0").text

    for folder, cause in ((project, "Read-only file system"), (full, "No space left on device")):
        kernel.run(f"%cd {folder}")
        for options, task in (("", "New"), ("--continue", "More")):
            result = kernel.run(ASK.format(options, task))
            assert result.error is None
            assert f"You said {task}." in result.text
            assert result.text.count(cause) == 1
        assert len(server.requests[-1]["messages"]) == 4


def test_two_kernels_share_a_store(server, kernel, project):
    server.respond = echo
    other = kernels.Kernel(project)
    try:
        both = {kernel: "a", other: "b"}
        cell = "import nbcrew\nr = nbcrew.map('analyst', 'Say', [{!r}, *range(20)], tools=[])"
        started = {each: each.start(cell.format(own)) for each, own in both.items()}
        assert [each.wait(result).error for each, result in started.items()] == [None, None]
        asked = len(server.requests)
        for each, theirs in zip(both, "ba", strict=True):
            assert ".nbcrew" not in each.run(cell.format(theirs)).text
            assert each.run("print(r.replayed)").text == "True"
        assert len(server.requests) == asked
        assert len(Store(project).newest_runs(30)) == 4
    finally:
        other.close()


@pytest.mark.parametrize("value", [{}, {"message": 3, "turns": 3, "parts": 3, "run": []}, "text"])
def test_entries_of_the_wrong_shape_cost_a_miss_and_a_notice(server, project, capsys, value):
    server.respond = echo
    nbcrew.ask("analyst", "Hello", tools=[])
    for path in (project / ".nbcrew").rglob("*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"value": value}))
    run = nbcrew.ask("analyst", "Hello", tools=[])
    assert (run.text, run.replayed) == ("You said Hello.", False)
    assert agents_command(["runs"], ScriptHost({})) == 0
    printed = capsys.readouterr()
    assert run.id in printed.out and ".nbcrew/replies: it is damaged" in printed.err
    assert nbcrew.ask("analyst", "Hello", tools=[]).replayed


def test_no_key_is_stored_though_the_provider_echoes_it(server, project):
    key = server.environment["OPENAI_API_KEY"]
    server.add(say(key, call("inspect_variable", name=key), thinking=key), "Done.")
    for _ in range(2):
        run = nbcrew.ask("analyst", "Hello", tools=["variables"])
    assert run.replayed
    stored = [path.read_text() for path in (project / ".nbcrew").rglob("*") if path.is_file()]
    assert not any(key in text for text in stored)


EMBEDDED = """
import sys, nbcrew, psutil
from nbcrew.models.local.model import Embedded
from nbcrew.models.types import Message, Reply
from nbcrew.events import Usage

async def stand_in(self, request, listener):
    return Reply(Message("assistant", "Recorded."), "", Usage())

if sys.argv[1:]:
    Embedded.reply = stand_in
run = nbcrew.ask("analyst", "Hello", tools=[], model="local", max_cost=1)
print(run.text, psutil.Process().children(), {"litellm", "xllamacpp"} & sys.modules.keys())
"""


def test_a_replay_does_not_start_the_embedded_model(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    subprocess.run([sys.executable, "-c", EMBEDDED, "record"], check=True)
    printed = subprocess.check_output([sys.executable, "-c", EMBEDDED], text=True)
    assert printed.endswith("Recorded. [] set()\n")
