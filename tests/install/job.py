"""The main job, for an installed nbcrew: in a real kernel, an agent runs code on a table.

Run it with the environment's own Python, in an empty folder. It needs only nbcrew and ipykernel.
"""

import os
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from jupyter_client.manager import start_new_kernel

import nbcrew
from nbcrew.testing import ScriptedServer, call

COLUMNS = "{'kind': ['a', 'b', 'a'], 'mass': [1200, 3400, 5611]}"
LIBRARY = next(filter(find_spec, ["pandas", "polars"]), None)
TABLE = f"import {LIBRARY}\nbirds = {LIBRARY}.DataFrame({COLUMNS})" if LIBRARY else None
CELLS = [
    "%load_ext nbcrew",
    TABLE or f"birds = {COLUMNS}",
    "%%agent analyst birds birds.csv --cells above --out run\nWhat do they weigh?",
    "assert (run.status, list(run.untraced), run.get('total')) == ('done', [], 10211), run.text",
    "%agents",
    "%agents doctor",
    "%review --no-model",
]


def respond(request):
    if (last := request["messages"][-1])["role"] == "tool":
        return f"They weigh {last['content']} g."
    return call("run_python", code="total = int(sum(birds['mass']))\ntotal")


def run_cells():
    manager, client = start_new_kernel(startup_timeout=300)
    try:
        for cell in CELLS:
            messages = []
            reply = client.execute_interactive(
                cell, allow_stdin=False, output_hook=messages.append, timeout=600
            )["content"]
            assert reply["status"] == "ok", f"{cell}\n{reply['ename']}: {reply['evalue']}"
            shown = [message["content"] for message in messages]
            assert not [each for each in shown if each.get("name") == "stderr"], (cell, shown)
            if cell.startswith("%%agent"):
                assert any("They weigh" in s.get("data", {}).get("text/html", "") for s in shown)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def main():
    assert "site-packages" in nbcrew.__file__, nbcrew.__file__
    Path("birds.csv").write_text("kind,mass\na,1200\n")
    with ScriptedServer() as server:
        server.respond = respond
        home = str(Path(".home").absolute())
        os.environ.update(server.environment, NBCREW_HOME=home, IPYTHONDIR=home)
        run_cells()
    assert "5611" in str(server.requests[0]), "The table wasn't described."
    names = filter(find_spec, ["ipykernel", "IPython", "litellm", "pandas", "polars"])
    print(f"Python {sys.version.split()[0]},", ", ".join(f"{n} {version(n)}" for n in names))


if __name__ == "__main__":
    main()
