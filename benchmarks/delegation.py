"""Sixteen children that each wait a second on the model, and the memory of a long map."""

import contextlib
import io
import os
import statistics
import tempfile
import time

import psutil

import nbcrew
from nbcrew.testing import ScriptedServer, call, say
from nbcrew.testing.script import Turn

CHILDREN = 16


def respond(request: dict) -> Turn:
    last = request["messages"][-1]
    if last["content"] == "Share it out":
        tasks = [f"Part {'x' * n}" for n in range(CHILDREN)]
        return say("", *(call("delegate", agent="analyst", task=task) for task in tasks))
    if str(last["content"]).startswith("Part"):
        time.sleep(1)
    return say("Done.")


def children_seconds() -> tuple[float, float]:
    """The whole call, and from the first delegation to the last memo."""
    began = time.perf_counter()
    run = nbcrew.ask("lead", "Share it out", tools="agent", fresh=True)
    assert [child.status for child in run.children] == ["done"] * CHILDREN
    return time.perf_counter() - began, max(s.ended for s in run.steps) - run.steps[0].started


def map_cost(server: ScriptedServer, items: int) -> str:
    process, began = psutil.Process(), time.perf_counter()
    before = process.memory_info().rss
    server.respond = lambda request: server.requests.clear() or "Done."
    nbcrew.map("analyst", "Look", range(items), fresh=True)
    grown = (process.memory_info().rss - before) / 1e6
    return f"map over {items}: {time.perf_counter() - began:.1f} s, {grown:+.0f} MB"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ScriptedServer() as server:
        os.chdir(folder)
        os.environ.update(server.environment, NBCREW_HOME=folder)
        server.respond = respond
        quiet = io.StringIO()
        with contextlib.redirect_stdout(quiet), contextlib.redirect_stderr(quiet):
            timings = [children_seconds() for _ in range(6)][1:]
            whole, children = map(statistics.median, zip(*timings, strict=True))
            maps = [map_cost(server, items) for items in (100, 1000)]
    print(f"{CHILDREN} children of 1 s: {children:.2f} s; with the lead's two turns: {whole:.2f} s")
    print(*maps, sep="\n")


if __name__ == "__main__":
    main()
