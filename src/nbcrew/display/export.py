"""A run as a notebook of its code and outputs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nbcrew.display import wording
from nbcrew.display.outline import headline
from nbcrew.display.safe_markdown import fenced, literal, rewritten
from nbcrew.errors import InputError
from nbcrew.events import Output
from nbcrew.files import write_atomically
from nbcrew.trace import RunState, Step

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_MARK = "nbcrew_export"  # in the metadata of a notebook that may be written over
# How worker/hints.py words an exception, and one that confinement may have caused.
_RAISED = re.compile(r"^Line \d+: ", re.MULTILINE)
_CONFINED = re.compile(r"The worker |PermissionError|Read-only file")


def to_notebook(run: RunState, path: Path) -> None:
    import nbformat

    notebook = nbformat.v4.new_notebook(cells=list(_cells(run, 1)))
    notebook.metadata.update({"kernelspec": _KERNEL, "language_info": {"name": "python"}, _MARK: 1})
    path = path.expanduser()
    try:
        if path.is_file() and f'"{_MARK}": 1'.encode() not in path.read_bytes():
            raise InputError(f"{path} exists, and is not a run's notebook. Choose another path.")
        write_atomically(path, nbformat.writes(notebook).encode(errors="replace"))
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}. Choose another path.") from None


def _cells(run: RunState, depth: int) -> Iterator[Any]:
    from nbformat.v4 import new_code_cell, new_markdown_cell

    def note(*paragraphs: str) -> Any:
        return new_markdown_cell("\n\n".join(filter(None, paragraphs)))

    given = ", ".join(item.label for item in run.given)
    yield note(
        f"{'#' * min(depth, 6)} {literal(run.title)}",
        rewritten(run.task),
        literal(headline(run)),
        given and literal(f"Given: {given}."),
    )
    for step in run.steps:
        if step.said.strip():
            yield note(rewritten(step.said))
        code = wording.code_of(step)[0]
        if code and step.output and _was_let_run(step, step.output):
            tags = {"tags": ["raises-exception"]} if step.output.failed else {}
            yield new_code_cell(code, outputs=list(_outputs(step.output)), metadata=tags)
        else:
            texts = (wording.other_arguments(step), code, step.output.text if step.output else "")
            label = literal(f"Step {step.number}: {step.tool}")
            yield note(f"**{label}**", *(fenced(text) for text in texts if text))
    for child in run.children:
        yield from _cells(child, depth + 1)
    if run.text:
        label = f"**{literal(f'Answer from {run.title}')}**"
        yield note(label, rewritten(run.text), *map(literal, wording.cautions(run)))


def _was_let_run(step: Step, output: Output) -> bool:
    """What the user or confinement stopped must not run, unconfined, with the rest of the cells."""
    if not output.failed:
        return step.tool in ("run_python", "run_in_kernel")
    raised = _RAISED.search(output.text) and not _CONFINED.search(output.text)
    return step.tool == "run_python" and bool(raised)


def _outputs(output: Output) -> Iterator[Any]:
    from nbformat.v4 import new_output

    if output.text:
        yield new_output("stream", name="stderr" if output.failed else "stdout", text=output.text)
    for image in output.images:
        yield new_output("display_data", {image.mime: image.base64, "text/plain": "<Figure>"})
