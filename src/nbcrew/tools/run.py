"""Running code in the worker, on copies of the user's variables."""

import re

from nbcrew.errors import ToolError
from nbcrew.events import Output
from nbcrew.tools.scope import Scope

_FENCED = re.compile(r"\s*```\w*\n(.*?)\n?```\s*", re.S)
# Cells that call on an agent or set up the kernel have nothing to reproduce.
_OWN_MAGIC = re.compile(
    r"^[ \t]*(?:\w+\s*=\s*)?%(?:delegate|task|review|agents|(?:re)?load_ext|autoreload|pip)\b.*",
    re.M,
)


async def run_python(scope: Scope, code: str) -> Output:
    """Run Python on copies of the user's variables, which are already defined.

    Shows prints, the last expression and figures. State persists. No network or file writes.
    """
    fenced = _FENCED.fullmatch(code)
    execution = await (await scope.worker()).run(fenced[1] if fenced else code, scope.code_timeout)
    if execution.changed:
        scope.notice(
            f"The agent's code changed its copy of {_names(execution.changed)}, so later steps "
            "use the changed one. Yours is untouched.",
            "warning",
        )
    return execution.output


async def run_cells(scope: Scope, cells: str) -> Output:
    """Run notebook cells again, where run_python runs, up to the first error.

    Args:
        cells: Positions such as #3,#5-7, or above, or tag:NAME.
    """
    chosen = [
        cell for cell in scope.notebook.select(cells, by_position=True) if cell.kind == "code"
    ]
    if not chosen:
        raise ToolError(f"{cells!r} selects no code cell. read_notebook lists the cells.")
    worker = await scope.worker()
    outputs: list[Output] = []
    texts: list[str] = []
    changed: set[str] = set()
    for cell in chosen:
        execution = await worker.run(_runnable(cell.source), scope.code_timeout)
        outputs.append(execution.output)
        texts.append(f"#{cell.position}\n{execution.output.text}")
        changed.update(execution.changed)
        if execution.output.failed:
            break
    if left := len(chosen) - len(outputs):
        texts.append(f"Cells not run after that error: {left}.")
    if changed:
        scope.notice(f"Running cells again remade the agent's copy of {_names(sorted(changed))}.")
    return Output(
        "\n\n".join(texts),
        tuple(image for output in outputs for image in output.images)[-6:],
        outputs[-1].table,
        outputs[-1].failed,
    )


def _runnable(source: str) -> str:
    first, _, body = source.lstrip().partition("\n")
    if first.startswith("%%agent"):
        return f"\n{body}" if "--run" in first.split() else ""
    return _OWN_MAGIC.sub(lambda line: re.sub(r"\S.*", "pass", line[0]), source)


def _names(names: list[str] | tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)
