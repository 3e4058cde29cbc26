"""Run notebooks in real kernels, print their outputs, and write HTML copies to build/."""

import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbconvert import HTMLExporter


def show(cell: nbformat.NotebookNode, **_: object) -> None:
    for output in cell.outputs:
        text = output.get("text") or output.get("data", {}).get("text/plain")
        print(text or output.get("evalue", ""), end="\n\n", flush=True)


def announce(cell: nbformat.NotebookNode, **_: object) -> None:
    print("".join(f">>> {line}\n" for line in cell.source.splitlines()), flush=True)


def main(path: Path) -> None:
    began = time.monotonic()
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook,
        resources={"metadata": {"path": path.parent}},
        record_timing=False,
        on_cell_execute=announce,
        on_cell_executed=show,
    ).execute()
    copy = Path("build") / path.name
    copy.parent.mkdir(exist_ok=True)
    nbformat.write(notebook, copy)
    page = copy.with_suffix(".html")
    page.write_text(HTMLExporter().from_notebook_node(notebook)[0], encoding="utf-8")
    print(f"Wrote {page} in {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    print("The first run of the embedded model downloads and converts it: allow a few minutes.\n")
    for name in sys.argv[1:]:
        main(Path(name))
