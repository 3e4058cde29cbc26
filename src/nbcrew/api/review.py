"""`nbcrew.review`: the full review of this notebook, or of a file."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from nbcrew.api.launch import Call, prepare, start
from nbcrew.api.run import Run
from nbcrew.context import Notebook
from nbcrew.definitions import Agent
from nbcrew.errors import InputError
from nbcrew.host import Host, current_host
from nbcrew.runtime import review as work
from nbcrew.runtime.job import Handed, Job
from nbcrew.runtime.options import Options
from nbcrew.runtime.tree import Tree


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
    if execute and file is None:
        raise InputError("--execute runs a file's code. Name the file, or leave it out.")
    # With a file, --cells chooses among its cells, and not this notebook's.
    here = options if file is None else replace(options, cells=None)
    tree, agents, _ = prepare(Call(() if no_model else work.REVIEWERS, "", options=here, host=host))
    if file is not None:
        _turn_to(tree, Path(file).expanduser(), execute)
    if options.cells:
        tree.notebook = tree.notebook.only(tree.notebook.select(options.cells))
    if not tree.notebook.cells and file is None:
        raise InputError("There is no cell above to review. Run some first, or name a file.")
    task = f"Review {file or 'this notebook'}"
    label = Path(file).name if file else None
    job = Job(tree, Agent("review", title="Review"), task, Handed(), label=label)

    def again() -> None:
        start_review(file, execute, no_model, replace(options, fresh=True, bg=True), host)

    return start(job, partial(work.review, agents=agents, execute=execute), again, shown)


def _turn_to(tree: Tree, path: Path, execute: bool) -> None:
    """Make the file all that is reviewed."""
    tree.notebook = Notebook.read(path)
    # This kernel's variables are not that file's, now or when the run is reproduced.
    tree.variables.clear()
    tree.options = replace(tree.options, only=True)
    if not execute:
        why = "a file's code runs only with --execute"
        tree.withheld = dict.fromkeys(("run_python", "run_cells"), why)
    elif tree.notebook.language == "python":
        tree.folder = path.resolve().parent
    else:
        raise InputError(
            f"The code of {path.name} is {tree.notebook.language.capitalize()}, and only Python "
            "can be run. Leave out --execute."
        )
