"""Each level, as root and as an ordinary user. The trials themselves are in trials.py."""

import asyncio
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import psutil
import pytest

from nbcrew.context import CARD_MIME
from nbcrew.errors import ToolError
from nbcrew.worker import sandboxes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These levels are Linux's.")

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
IMPORTS = os.pathsep.join(entry for entry in sys.path if entry.endswith(("-packages", "src")))
ALLOWED = [
    "read the project",
    "import a module beside the notebook",
    "read a named file",
    "read read_paths",
    "use scratch",
    "use processes",
]


def works(command, **options):
    try:
        return not subprocess.run(command, capture_output=True, cwd="/", **options).returncode
    except OSError:
        return False


@functools.cache
def account(user):
    """A Python that `user` can run, and how to become them."""
    if (os.geteuid() == 0) == (user == "root"):
        return sys.executable, {}
    if user == "ordinary":
        for python in (sys.executable, "/usr/bin/python3"):
            check = [python, "-c", "import nbcrew.worker, psutil, IPython"]
            if works(check, env={"PYTHONPATH": IMPORTS}, **NOBODY):
                return python, NOBODY
    pytest.skip(f"These tests can't become the {user} user here.")


def require(level, python=sys.executable, **who):
    checks = {
        "bubblewrap": ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"],
        "landlock": [python, "-c", "import py_landlock; py_landlock.get_abi_version()"],
    }
    if level in checks and not works(checks[level], env={"PYTHONPATH": IMPORTS}, **who):
        pytest.skip(f"{level} doesn't run here.")


@pytest.fixture(params=["bubblewrap", "landlock", "none"])
def level(request):
    return request.param


@pytest.fixture(params=["root", "ordinary"])
def trial(request, level):
    python, who = account(request.param)
    require(level, python, **who)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        script = shutil.copy(Path(__file__).with_name("trials.py"), folder)
        environment = {"PATH": os.defpath, "PYTHONPATH": IMPORTS, "TMPDIR": f"{folder}/tmp"}
        environment |= {"HOME": folder, "NBCREW_CONFINEMENT": level, "PLANTED_KEY": "planted"}

        def start(name):
            command = [python, script, name]
            return subprocess.Popen(
                command, cwd=folder, env=environment, stdout=subprocess.PIPE, **who
            )

        start.temporary = Path(folder, "tmp")
        yield start


def test_what_a_worker_can_reach(trial, level):
    found = json.loads(trial("access").communicate()[0])
    assert (found["level"], found["proven"]) == (level, level != "none")
    if level == "none":  # The control: with no confinement the same trials get through.
        assert {"overwrite", "read a dot file", "TCP", "UDP", "Unix", "chmod"} < {*found["could"]}
        assert "inherit a key" not in found["could"]
    else:
        assert found["could"] == ALLOWED
        assert found["only"] == ["read a named file"]


def test_a_loop_a_crash_and_endless_allocation_are_told_and_leave_nothing(trial):
    found = json.loads(trial("mishaps").communicate()[0])
    told = {"loop": "began\nThe worker was stopped", "crash": "SIGSEGV", "memory": "out of memory"}
    for name, (before, text, left) in found.items():
        assert before == "7" and told[name] in text and left == []


def test_a_killed_kernel_leaves_nothing(trial):
    with trial("busy") as kernel:
        assert kernel.stdout.readline() == b"busy\n"
        family = psutil.Process(kernel.pid).children(recursive=True)
        assert len(family) >= 3 and list(trial.temporary.iterdir())
        kernel.kill()
    assert_all_end(family)
    assert not list(trial.temporary.iterdir())


def assert_all_end(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 30
    while any(map(running, processes)):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_cancelling_kills_the_code_and_the_next_run_starts_afresh(open_worker, project, wait):
    before = set(psutil.Process().children(recursive=True))
    worker = open_worker(project, {"number": 7})
    worker.text("number = 8")
    family = set(psutil.Process().children(recursive=True)) - before
    with pytest.raises(asyncio.TimeoutError):
        wait(asyncio.wait_for(worker.worker.run("while True: pass", 600), 0.2))
    assert_all_end(family)
    assert worker.text("number") == "7"


@pytest.mark.parametrize("confined", ["bubblewrap", "landlock"])
def test_a_project_may_hold_the_environment_and_the_temporary_folder(
    open_worker, project, monkeypatch, confined
):
    require(confined)
    monkeypatch.setenv("NBCREW_CONFINEMENT", confined)
    venv.create(project / ".venv", symlinks=True)
    (project / "tmp").mkdir()
    (project / "notes.txt").write_text("notes")
    monkeypatch.setattr(tempfile, "tempdir", str(project / "tmp"))
    monkeypatch.setattr(sys, "executable", str(project / ".venv/bin/python"))
    monkeypatch.setattr(sys, "prefix", str(project / ".venv"))
    for only_paths in (None, []):
        worker = open_worker(project, only_paths=only_paths)
        assert worker.confinement().proven
        assert worker.text("import sys; sys.prefix").endswith(".venv'")
        assert worker.run("open('notes.txt').read()").output.failed == (only_paths == [])


@pytest.mark.parametrize("confined", ["bubblewrap", "landlock"])
def test_code_cannot_read_memos_from_a_saved_notebook(open_worker, project, monkeypatch, confined):
    require(confined)
    monkeypatch.setenv("NBCREW_CONFINEMENT", confined)
    for name in ("study.ipynb", "OLD.IPYNB", "opened.ipynb"):
        (project / name).write_text(json.dumps({CARD_MIME: "a memo"}))
    (project / "helpers.ipynb").write_text("{}")
    worker = open_worker(project, read_paths=[Path("opened.ipynb")])
    assert "notebooks that use nbcrew" in worker.error("open('study.ipynb').read()")
    assert worker.error("open('OLD.IPYNB').read()")
    assert "a memo" in worker.text("open('opened.ipynb').read()")
    assert worker.text("open('helpers.ipynb').read()") == "'{}'"


def test_a_sandbox_that_does_not_hold_fails_the_proof(open_worker, project, monkeypatch):
    monkeypatch.setenv("NBCREW_CONFINEMENT", "seatbelt")
    monkeypatch.setattr(sandboxes, "wrapper", lambda *_: [])
    confinement = open_worker(project).confinement()
    assert not confinement.proven
    for breach in ("dot file", "change a file", "working folder", "TCP", "UDP", "Unix", "signal"):
        assert breach in confinement.detail
    assert [path.name for path in project.iterdir()] == [".git"]


def test_landlock_takes_over_where_bubblewrap_is_blocked(open_worker, project, monkeypatch):
    require("landlock")
    blocked = project / "bwrap"
    blocked.write_text("#!/bin/sh\necho 'bwrap: No permissions to create a namespace'; exit 1")
    blocked.chmod(0o755)
    monkeypatch.setenv("PATH", str(project))
    worker = open_worker(project)
    assert (worker.confinement().level, worker.confinement().proven) == ("landlock", True)

    (project / "later.txt").write_text("new")
    assert "Try again" in worker.error("open('later.txt').read()")
    assert worker.text("open('later.txt').read()") == "'new'"


def test_with_no_sandbox_the_worker_says_why(open_worker, project, monkeypatch):
    monkeypatch.setenv("NBCREW_CONFINEMENT", "bubblewrap")
    monkeypatch.setenv("PATH", str(project))
    confinement = open_worker(project).confinement()
    assert (confinement.level, confinement.proven) == ("none", False)
    assert "bwrap" in confinement.detail


@pytest.mark.parametrize("setting", ["NBCREW_CONFINEMENT", "NBCREW_WORKER_MEMORY"])
def test_a_bad_setting_is_named(open_worker, project, monkeypatch, setting):
    monkeypatch.setenv(setting, "lots")
    with pytest.raises(ToolError, match=setting):
        open_worker(project).confinement()
