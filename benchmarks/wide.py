"""Each feature that touches data, through each interface, on a small input and a very large one.

    python benchmarks/wide.py [WORKLOAD ...]

Magics and Python run in a real kernel against the scripted server. The time is the wall clock's.
The memory is the peak, sampled, that the kernel and its workers add to what they held before, or
all that the command holds. It needs about 5 GB of memory and 3 GB of disk.
"""

import base64
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
from jupyter_client.manager import start_new_kernel
from pyarrow import csv, parquet

from nbcrew.testing import ScriptedServer, call

# The task is the name of one of these, and the scripted model makes that call.
CALLS = {
    "inspect_variable": call("inspect_variable", name="data"),
    "list_variables": call("list_variables"),
    "run_python": call("run_python", code="part = data.head(1000)\npart"),
    "read_notebook": call("read_notebook"),
    "read_page": call("read_notebook", cells="all"),
    "search_files": call("search_files", pattern="needle"),
}
ON_A_TABLE = [
    ("describe", "Python", "nbcrew.describe(data)"),
    ("as context", "magic", '%delegate analyst data --tools variables "answer"'),
    ("as context", "Python", "nbcrew.ask('analyst', 'answer', data, tools=['variables'])"),
    ("inspect_variable", "magic", '%delegate analyst --tools variables "inspect_variable"'),
    ("run_python, get", "Python", "nbcrew.ask('analyst', 'run_python', data).get('part')"),
    ("audit", "magic", "%review --no-model"),
]
ON_VARIABLES = [
    ("list_variables", "magic", '%delegate analyst --tools variables "list_variables"'),
    ("list_variables", "Python", "nbcrew.ask('analyst', 'list_variables', tools=['variables'])"),
    ("run_python", "magic", '%delegate analyst data "run_python"'),
    ("audit", "magic", "%review --no-model"),
]
ON_A_FILE = [
    ("as a path", "magic", '%delegate analyst {file} --tools variables "answer"'),
    ("as a path", "Python", "nbcrew.ask('analyst', 'answer', '{file}', tools=['variables'])"),
    ("as a path", "command", "ask analyst answer {file} --dry-run"),
    ("search_files", "magic", '%delegate analyst --tools files_search "search_files"'),
]
ON_A_NOTEBOOK = [
    ("no cells sent", "magic", '%delegate analyst --tools variables "answer"'),
    ("--cells all", "magic", '%delegate analyst --cells all --tools variables "answer"'),
    ("--cells all", "Python", "nbcrew.ask('analyst', 'answer', cells='all', tools=['variables'])"),
    ("read_notebook", "magic", '%delegate analyst --tools notebook "read_notebook"'),
    ("read_notebook all", "magic", '%delegate analyst --tools notebook "read_page"'),
    *ON_A_FILE,
]


def rows(size):
    return (
        f"n = {size}; data = pd.DataFrame(dict(x=np.linspace(0, 1, n), id=np.arange(n), "
        "kind=pd.Categorical.from_codes(np.resize(np.int8([0, 1, 2]), n), [*'abc']), "
        "at=np.arange(n).view('datetime64[s]')), copy=False)"
    )


def columns(size):
    return f"data = pd.DataFrame(np.random.rand(1000, {size})).add_prefix('gene_')"


def long_cells(size):
    return (
        f"data = pd.DataFrame(dict(text=[f'word {{i}} ' * 1000 for i in range({size})], "
        f"tokens=[list(range(i % 7, 200)) for i in range({size})]))"
    )


def variables(size):
    return (
        "data = pd.DataFrame({'x': range(100)})\nglobals().update({f'v{i}': "
        f"(data + i, f'text {{i}}', {{'n': i}}, [i] * 100)[i % 4] for i in range({size})}})"
    )


def notebook(outputs):
    cells = [
        {"cell_type": "code", "source": f"v{i} = {i}", "metadata": {}, "outputs": [output]}
        for i, output in enumerate(outputs)
    ]
    path = Path("data.ipynb").resolve()
    path.write_text(json.dumps({"nbformat": 4, "cells": cells}, indent=1))
    return f"__vsc_ipynb_file__ = {str(path)!r}"  # how VS Code tells a kernel its notebook


def many_cells(size):
    lines = [f"{row} 0.25 0.5\n" for row in range(20)]
    return notebook([{"output_type": "stream", "name": "stdout", "text": lines}] * size)


def images(megabytes):
    image = base64.b64encode(b"\x89PNG" + random.Random(0).randbytes(375_000)).decode()
    data = {"image/png": image, "text/plain": "<Figure>"}
    return notebook([{"output_type": "display_data", "data": data}] * megabytes * 2)


def table_file(writer, name, size):
    numbers = np.arange(min(size, 1_000_000))
    part = pa.table({"id": numbers, "x": np.sin(numbers), "kind": (numbers % 50).astype(str)})
    with writer(name, part.schema) as file:
        for _ in range(size // len(part)):
            file.write_table(part)
    return ""


WORKLOADS = {
    "rows": (rows, (5_000, 50_000_000), ON_A_TABLE),
    "columns": (columns, (20, 20_000), ON_A_TABLE),
    "long-cells": (long_cells, (50, 50_000), ON_A_TABLE),
    "variables": (variables, (50, 5_000), ON_VARIABLES),
    "cells": (many_cells, (50, 5_000), ON_A_NOTEBOOK),
    "image-MB": (images, (2, 200), ON_A_NOTEBOOK),
    "csv-rows": (lambda n: table_file(csv.CSVWriter, "data.csv", n), (5_000, 10**7), ON_A_FILE),
    "parquet-rows": (
        lambda n: table_file(parquet.ParquetWriter, "data.parquet", n),
        (5_000, 10**7),
        ON_A_FILE,
    ),
}


def respond(request):
    last = request["messages"][-1]
    content = last["content"]
    text = content if isinstance(content, str) else " ".join(p.get("text", "") for p in content)
    asked = any(message["role"] == "tool" for message in request["messages"])
    return "Done." if asked else CALLS.get(text.split()[-1], "Done.")


def held(processes):
    """Bytes of memory, less mapped files."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            memory = process.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total


def measure(work, *arguments):
    """Seconds, and the most megabytes that our descendants added."""
    me, done = psutil.Process(), threading.Event()
    readings = [held(me.children(recursive=True))]

    def sample():
        while not done.is_set():
            family = me.children(recursive=True)
            for _ in range(10):
                readings.append(held(family))
                done.wait(0.02)

    sampler = threading.Thread(target=sample)
    sampler.start()
    start = time.perf_counter()
    try:
        work(*arguments)
        return time.perf_counter() - start, (max(readings) - readings[0]) / 1e6
    finally:
        done.set()
        sampler.join()


def command(words):
    main = "import sys; from nbcrew.cli import main; sys.exit(main())"
    subprocess.run([sys.executable, "-c", main, *words.split()], check=True, capture_output=True)


def run_workload(name, cell):
    make, sizes, features = WORKLOADS[name]
    figures = [[] for _ in features]
    for size in sizes:
        cell("%reset -f\nimport nbcrew, numpy as np, pandas as pd")
        cell(make(size))
        file = next(Path().glob("data.*"), None)
        for row, (_, interface, code) in zip(figures, features, strict=True):
            row.append(measure(command if interface == "command" else cell, code.format(file=file)))
        if file:
            file.unlink()
    print(f"\n{name:28}" + "".join(f"{size:>21,}" for size in sizes))
    for row, (feature, interface, _) in zip(figures, features, strict=True):
        shown = "".join(f"{seconds:9.2f} s{megabytes:7,.0f} MB" for seconds, megabytes in row)
        print(f"  {feature:18}{interface:8}{shown}", flush=True)


def main():
    with tempfile.TemporaryDirectory() as folder, ScriptedServer() as server:
        os.chdir(folder)
        server.respond = respond
        home = f"{folder}/.home"
        os.environ.update(
            server.environment, NBCREW_HOME=home, IPYTHONDIR=home, NBCREW_REPLAY="off"
        )
        manager, client = start_new_kernel(stderr=subprocess.DEVNULL)

        def cell(code):
            reply = client.execute_interactive(code, allow_stdin=False, output_hook=id)["content"]
            assert reply["status"] == "ok", f"{code}\n{reply['evalue']}"

        try:
            cell('%load_ext nbcrew\n%delegate analyst --tools variables "answer"')  # the imports
            for name in sys.argv[1:] or WORKLOADS:
                run_workload(name, cell)
        finally:
            client.stop_channels()
            manager.shutdown_kernel()


if __name__ == "__main__":
    main()
