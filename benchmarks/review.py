"""Time and peak memory of a review as the job grows tenfold: files, cells and images.

Each review is a process of its own. The model is the scripted server, which answers at once, so
the figures are nbcrew's own cost. `%review` runs in a real kernel, on the saved notebook.
"""

import base64
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jupyter_client.manager import start_new_kernel

from nbcrew.testing import ScriptedServer

COMMAND = [sys.executable, "-c", "import sys, nbcrew.cli as c; sys.exit(c.main())", "review"]
MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10  # in the units of ru_maxrss
PEAK = "__import__('resource').getrusage(0).ru_maxrss"


def code(n, source, outputs=()):
    fields = {"source": source, "outputs": list(outputs), "execution_count": n, "metadata": {}}
    return {"cell_type": "code", **fields}


def analysis(cells):
    for n in range(1, cells // 2 + 1):
        printed = {"output_type": "stream", "name": "stdout", "text": f"mean {n * 1.37:.3f}\n" * 9}
        yield code(n, f"part{n} = [x * {n} for x in range(9)]\nprint(sum(part{n}))", [printed])
        text = f"The mean is {n * 1.37:.1f}, t(28) = 2.20, p = {'.036' if n % 10 else '.36'}."
        yield {"cell_type": "markdown", "source": text, "metadata": {}}


def images(megabytes):
    for n in range(1, megabytes + 1):
        png = base64.b64encode(random.Random(n).randbytes(750_000)).decode()
        plot = {"output_type": "display_data", "data": {"image/png": png}, "metadata": {}}
        yield code(n, f"print({n})", [plot])


def write(path, cells):
    """A cell at a time: a child process inherits its parent's peak memory as its own."""
    with path.open("w") as file:
        file.write('{"metadata": {}, "nbformat": 4, "nbformat_minor": 4, "cells": [')
        for n, cell in enumerate(cells):
            file.write("," * bool(n) + json.dumps(cell, indent=1))
        file.write("]}")
    return path


def command(paths, *options):
    began = time.perf_counter()
    words = [*COMMAND, *map(str, paths), "--json", "--fresh", "-j", "8", *options]
    process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in (0, 1), "the review could not run"
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def magic(path):
    manager, client = start_new_kernel(
        env=os.environ | {"JPY_SESSION_NAME": str(path)}, stderr=subprocess.DEVNULL
    )

    def run(source):
        asked = {"peak": PEAK, "cpu": "__import__('time').process_time()"}
        reply = client.execute_interactive(
            source, user_expressions=asked, allow_stdin=True, output_hook=lambda message: None
        )["content"]
        assert reply["status"] == "ok", reply.get("evalue")
        return [float(reply["user_expressions"][name]["data"]["text/plain"]) for name in asked]

    try:
        _, before = run("%load_ext nbcrew")
        began = time.perf_counter()
        peak, after = run("%review --fresh --out r")
        seconds = time.perf_counter() - began
        run("assert '--- #4 ' in r.children[0]._state.given[0].text, 'the file was not read'")
        return seconds, after - before, peak
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def show(job, how, seconds, cpu, peak):
    print(
        f"{job:<18}{how:<26}{seconds:7.2f} s{cpu:7.2f} s CPU{peak / MEGABYTE:7.0f} MB", flush=True
    )


def main(folder):
    notebooks = [write(folder / f"{n}.ipynb", analysis(40)) for n in range(200)]
    for count in (20, 200):
        job = f"{count} notebooks"
        show(job, "nbcrew review --no-model", *command(notebooks[:count], "--no-model"))
        show(job, "nbcrew review", *command(notebooks[:count]))
    jobs = {f"{n:,} cells": analysis(n) for n in (500, 5000)}
    jobs |= {f"{n} MB of images": images(n) for n in (20, 200)}
    for job, cells in jobs.items():
        path = write(folder / "large.ipynb", cells)
        show(job, "nbcrew review", *command([path]))
        show(job, "%review", *magic(path))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, ScriptedServer() as server:
        server.respond = lambda request: server.requests.clear() or "No correction is needed."
        os.environ |= server.environment | {"NBCREW_HOME": f"{name}/home"}
        os.chdir(name)
        main(Path(name))
