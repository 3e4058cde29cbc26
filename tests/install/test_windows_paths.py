"""The paths that Windows takes, run here with all that is POSIX's own taken away."""

import asyncio
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from support import kernels
from support.conversations import results

from nbcrew.testing import call
from nbcrew.worker import wire

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="There the whole suite does this.")

EVERY_MODULE = """
import importlib, pkgutil, nbcrew
for module in pkgutil.walk_packages(nbcrew.__path__, "nbcrew."):
    importlib.import_module(module.name)
"""


@pytest.fixture
def python(tmp_path):
    script = shutil.copy(Path(__file__).with_name("as_on_windows.py"), tmp_path)
    launcher = tmp_path / "python"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(script)])} "$@"')
    launcher.chmod(0o755)
    return str(launcher)


def test_every_module_imports(python):
    subprocess.run([python, "-c", EVERY_MODULE], check=True)


@pytest.mark.parametrize("code", ["import fcntl", "import os; os.killpg"])
def test_the_stand_in_refuses_only_us(python, code):
    assert not subprocess.run([python, "-c", code]).returncode
    assert subprocess.run([python, "-c", f"__name__ = 'nbcrew.x'; {code}"]).returncode


def test_code_runs_after_a_yes(python, server, kernel, project, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(kernels, "KERNEL_COMMAND", [python, *kernels.KERNEL_COMMAND[1:]])

    def run(line, *calls):
        server.add(*calls, "Done.")
        result = kernel.run(line)
        assert not result.error, result.text
        return results(server.requests[-1])

    kernel.run("%load_ext nbcrew\nimport numpy\ngrid = numpy.arange(500_000)")
    [refused] = run('%delegate analyst grid "Mark."', call("run_python", code="open('x', 'w')"))
    assert "unconfined" in refused and not (project / "x").exists()

    total, flood, loop, afresh, shell, _ = run(
        '%delegate analyst grid --allow unconfined,shell,write --code-timeout 3 --out r "Add."',
        call("run_python", code="grid[0] = 5; print('total', grid.sum())"),
        call("run_python", code="print('start'); print('x ' * 2_000_000); print('end')"),
        call("run_python", code="import time; print('began'); time.sleep(600)"),
        call("run_python", code="part = grid[:2]; part.tolist()"),
        call("run_shell", command="echo one && exit 3"),
        call("write_file", path="note.txt", content="A note."),
    )
    assert "total 124999750005" in total and "[0, 1]" in afresh
    assert "start" in flood and flood.endswith("end") and "left out" in flood
    assert "began\nThe worker was stopped at its time limit" in loop
    assert "one\nThe command exited with status 3." in shell
    assert (project / "note.txt").read_text() == "A note."
    assert kernel.run("r.get('part').tolist(), int(grid[0])").text == "([0, 1], 0)"
    for line in ("%agents", "%agents doctor", "%review --no-model"):
        assert not (result := kernel.run(line)).error, result.text

    process = psutil.Process(kernel.manager.provisioner.pid)
    family = process.children(recursive=True)
    assert len(family) >= 2
    process.kill()
    psutil.wait_procs(family, timeout=30)
    assert not [path for path in temporary.glob("nbcrew-*") if path.is_dir()]


def test_only_the_worker_is_answered_when_it_calls_back(monkeypatch, wait):
    monkeypatch.setattr(wire, "sys", SimpleNamespace(platform="win32"))
    line = wire.Line()
    monkeypatch.setenv(wire.ADDRESS, line.address)
    port, password = line.address.split()
    with socket.create_connection(("127.0.0.1", int(port))) as stranger, wire.connect() as worker:
        stranger.sendall(b"0" * len(password))
        wire.send(worker, {"from": "worker"})
        reply, _ = wait(asyncio.wait_for(line.exchange({"do": "ready"}, None), 30))
        assert (reply, wire.receive(worker)) == ({"from": "worker"}, {"do": "ready"})
        assert stranger.recv(1) == b""
    line.close()
