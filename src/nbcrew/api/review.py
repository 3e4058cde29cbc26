"""`nbcrew.review`: the full review of this notebook, or of a file."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from narwhals.dependencies import is_into_dataframe

from nbcrew.api.launch import Call, prepare, start
from nbcrew.api.run import Run
from nbcrew.context import Notebook, render_cells
from nbcrew.definitions import Agent
from nbcrew.errors import InputError
from nbcrew.host import Host, current_host
from nbcrew.runtime import review as work
from nbcrew.runtime.job import Job
from nbcrew.runtime.options import Options


def review(
    file: str | Path | None = None, *, execute: bool = False, no_model: bool = False, **options: Any
) -> Run:
    """Audit the cells above, or an .ipynb, .qmd or .md file, then have three agents review it.

    A file's code runs only with `execute`, confined. With `no_model`, only the audit runs.
    """
    checked = Options.checked(**options)
    return start_review(file, execute, no_model, checked, current_host())._settle()


def start_review(
    file: str | Path | None,
    execute: bool,
    no_model: bool,
    options: Options,
    host: Host,
    shown: bool = True,
) -> Run:
    call = Call(() if no_model else work.REVIEWERS, "", options=options, host=host)
    tree, agents, handed = prepare(call)
    if file is not None:
        path = Path(file).expanduser()
        notebook = Notebook.read(path)
        tree.notebook = notebook.only(notebook.select(options.cells)) if options.cells else notebook
        tree.variables.clear()  # this kernel's are not that file's
        if execute:
            tree.folder = path.resolve().parent
            tree.setup = {c.position: c.source for c in notebook.cells if c.kind == "code"}
        else:
            why = "a file's code runs only with --execute"
            tree.withheld = dict.fromkeys(("run_python", "run_cells"), why)
    elif options.cells:
        tree.notebook = tree.notebook.only(tree.notebook.select(options.cells))
    if not tree.notebook.cells and file is None:
        raise InputError("There is no cell above to review. Run some first, or name a file.")
    if agents:
        handed.variables = {k: v for k, v in tree.variables.items() if is_into_dataframe(v)}
        handed.pieces["cells"] = render_cells(tree.notebook.cells, tree.share)
    task = f"Review {'this notebook' if file is None else file}"
    job = Job(tree, Agent("review", title="Review"), task, handed)

    def again() -> None:
        start_review(file, execute, no_model, replace(options, fresh=True, bg=True), host)

    return start(job, partial(work.review, agents=agents, live=file is None), again, shown)
