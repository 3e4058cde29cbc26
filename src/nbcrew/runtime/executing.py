"""`--execute`: a file's cells, run in order in a confined worker."""

import re
from dataclasses import replace

from nbcrew.audit import unsilenced
from nbcrew.context import Cell
from nbcrew.errors import ToolError
from nbcrew.events import Finding
from nbcrew.runtime.job import Ended, Job
from nbcrew.tools.review import Executed

KIND = "failed-cell"
_SKIPPED = re.compile(r"^#\| *eval: *false|\A\s*%%agent\b(?!.*--run)", re.MULTILINE | re.IGNORECASE)
_MAY_FAIL = re.compile(r"^#\| *error: *true", re.MULTILINE | re.IGNORECASE)
# Installing and asking agents are no part of the analysis, and both need the network.
_ASIDE = re.compile(
    r"^([ \t]*)(?:[%!] ?(?:pip3?|conda|mamba|uv)\b|%(?:re)?load_ext +nbcrew|%%agent\b"
    r"|(?:\w+ *= *)?%(?:agents|delegate|review|task)\b).*",
    re.MULTILINE,
)
_EXCEPTION = re.compile(r"^(?!Line \d)\w+(?::.*)?$", re.MULTILINE)
_CONFINED = re.compile(r"The worker (?:has no network|can write only|reads only)|Read-only file")
_LOST = re.compile(r"^(The worker .*) What your code made is gone.*\Z", re.MULTILINE)


async def execute_cells(job: Job) -> list[Finding]:
    """Run them, fill in the outputs that the file lacks, and report those that fail."""
    tree = job.tree
    try:
        worker = await job.bench.worker()
    except ToolError as error:
        raise Ended("failed", f"The file's code could not be run. {error}") from None
    cells, findings = [], list[Finding]()
    for cell in tree.notebook.cells:
        if code := _code_of(cell):
            job.report(f"Running cell {cell.position}")
            output = (await worker.run(code, job.limit("code_timeout"))).output
            tree.setup[cell.position] = code  # each reviewer's worker starts from the same state
            if output.failed and _LOST.search(output.text):
                tree.setup.clear()  # all that it made so far went with the process
            if output.failed and (finding := _failure(cell, output.text, bool(findings))):
                findings.append(finding)
            if not cell.outputs:
                cell = replace(cell, outputs=({"output_type": "stream", "text": output.text},))
        cells.append(cell)
    tree.notebook = Executed(**vars(tree.notebook.only(cells)))
    return unsilenced(findings, tree.notebook)


def _code_of(cell: Cell) -> str:
    if cell.kind != "code" or "skip-execution" in cell.tags or _SKIPPED.search(cell.source):
        return ""
    return _ASIDE.sub(r"\1pass", cell.source) if cell.source.strip() else ""


def _failure(cell: Cell, output: str, after_another: bool) -> Finding | None:
    if lost := _LOST.search(output):
        message = f"It didn't finish, and what the cells so far made wasn't checked. {lost[1]}"
        if "time limit" in lost[1]:
            return Finding(KIND, "warning", f"{message} Raise --code-timeout.", cell.position)
        return Finding(KIND, "error", message, cell.position)
    if "raises-exception" in cell.tags or _MAY_FAIL.search(cell.source):
        return None
    # What follows the exception is advice for a model.
    cause = (_EXCEPTION.findall(output) or [output.strip().rpartition("\n")[2]])[-1]
    if after_another and cause.startswith("NameError"):
        return None  # the earlier cell didn't get to make that name
    if _CONFINED.search(output) and not cause.startswith("FileNotFoundError"):
        message = f"Confinement stopped it, so the rest of it wasn't checked: {cause}"
        return Finding(KIND, "warning", message, cell.position)
    if after_another:
        message = f"It fails when run, maybe because an earlier cell did: {cause}"
        return Finding(KIND, "warning", message, cell.position)
    return Finding(KIND, "error", f"It fails when run: {cause}", cell.position)
