"""Look-ups in a store of 1,000 entries and in one of 100,000, and `nbcrew agents` beside Python.

Each figure is a median, with a warm file cache. The model is scripted, and is only asked before
the timing starts.
"""

import contextlib
import hashlib
import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import nbcrew
from nbcrew.api.agents import agents_command
from nbcrew.host import ScriptHost
from nbcrew.store import Store
from nbcrew.testing import ScriptedServer

SIZES = (1_000, 100_000)


def milliseconds(work: Callable[[], object], times: int = 21) -> float:
    taken = []
    for _ in range(times):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            start = time.perf_counter()
            work()
            taken.append(time.perf_counter() - start)
    return statistics.median(taken) * 1000


def replay() -> None:
    nbcrew.ask("analyst", "Hello", tools=[])


def go_on() -> None:
    replay()
    nbcrew.ask("analyst", "And?", tools=[], continue_=True)


def fill(store: Store, size: int) -> None:
    """Copies of real entries under new keys, a third on each shelf."""
    for shelf in ("replies", "runs", "threads"):
        value = store.read(shelf, next(store.entries(shelf)).stem)
        assert value
        for number in range(size // 3):
            key = hashlib.sha256(str(number).encode()).hexdigest()
            store.write(shelf, key if shelf == "replies" else key[:10], value)


def list_runs() -> None:
    agents_command(["runs"], ScriptHost({}))


def project_of(size: int, scratch: str) -> Path:
    project = Path(scratch, str(size))
    (project / ".git").mkdir(parents=True)
    os.chdir(project)
    milliseconds(go_on, 1)
    fill(Store(project), size)
    return project


def in_each(projects: list[Path], work: Callable[[], None]) -> list[float]:
    """By turns, so that a busy moment falls on both."""
    taken: dict[Path, list[float]] = {project: [] for project in projects}
    for project in projects * 21:
        os.chdir(project)
        taken[project].append(milliseconds(work, 1))
    return [statistics.median(each) for each in taken.values()]


def command(*words: str) -> float:
    return milliseconds(lambda: subprocess.run(words, check=True, capture_output=True))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, ScriptedServer() as server:
        server.respond = lambda request: "Noted."
        os.environ.update(server.environment, NBCREW_HOME=scratch, NBCREW_REPLAY="auto")
        os.chdir(scratch)
        bare = command(sys.executable, "-c", "pass")
        agents = command(str(Path(sys.executable).with_name("nbcrew")), "agents")
        print(f"nbcrew agents: {agents:.0f} ms, {agents / bare:.1f}x bare Python ({bare:.0f} ms)")
        projects = [project_of(size, scratch) for size in SIZES]
        asked = len(server.requests)
        print(f"{'entries':<22}{SIZES[0]:>10,}{SIZES[1]:>10,}")
        works = {"a replayed run": replay, "that, and --continue": go_on, "%agents runs": list_runs}
        for name, work in works.items():
            small, large = in_each(projects, work)
            print(f"{name:<22}{small:>7.1f} ms{large:>7.1f} ms  {large / small:.2f}x")
        assert len(server.requests) == asked
        os.chdir(Path(scratch).parent)


if __name__ == "__main__":
    main()
