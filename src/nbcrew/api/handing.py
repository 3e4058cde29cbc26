"""What the user named, turned into what a run is handed."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from nbcrew.api.run import Run
from nbcrew.context import (
    Cell,
    Notebook,
    clip,
    describe,
    describe_path,
    lookup,
    render_cells,
    steady,
)
from nbcrew.errors import InputError, did_you_mean
from nbcrew.events import Output
from nbcrew.runtime.job import Handed
from nbcrew.runtime.tree import Tree


@dataclass(frozen=True)
class Named:
    """One piece of context: a variable, a Run or a Path."""

    name: str
    value: object


@dataclass
class Body:
    """A cell sent for review; with `run`, it is run as an ordinary cell first."""

    source: str
    run: bool = False
    ran: dict[str, object] | None = None  # kept, so that asking again doesn't run it again


def from_word(word: str, namespace: Mapping[str, object], others: Iterable[str] = ()) -> Named:
    """A word on a magic's line: a variable or dotted name, else a path."""
    path = Path(os.path.expanduser(word))  # noqa: PTH111 (Path.expanduser raises on `~x`)
    is_file = os.path.exists(path)  # noqa: PTH110 (Path.exists raises on a very long word)
    if all(part.isidentifier() for part in word.split(".")) and word.split(".")[0] in namespace:
        try:
            return Named(word, lookup(namespace, word))
        except InputError:
            if not is_file:  # `penguins.csv`, beside a variable `penguins`
                raise
    if is_file:
        return Named(word, path)
    names = [name for name in namespace if not name.startswith("_")]
    close = did_you_mean(word, [*others, *names, *(each.name for each in Path().iterdir())])
    kinds = "agent, variable or file" if others else "variable or file"
    raise InputError(f"No {kinds} named {word!r}.{close or ' Put a task in quotes.'}")


def callers_variables() -> dict[str, object]:
    """What the code that called nbcrew can see, so that context keeps the names it has there."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("nbcrew.", "asyncio.")):
        frame = frame.f_back
    seen = {**frame.f_globals, **frame.f_locals} if frame else {}
    return {name: value for name, value in seen.items() if name.isidentifier() and name[0] != "_"}


def from_objects(objects: Iterable[object], namespace: Mapping[str, object]) -> list[Named]:
    """Arguments in Python. A string that names a variable or a file stands for it."""
    named: list[Named] = []
    for value in objects:
        if isinstance(value, str) and (value in namespace or os.path.isfile(value)):  # noqa: PTH113
            named.append(from_word(value, namespace))
        elif isinstance(value, Path):
            named.append(Named(str(value), value))
        else:
            stem = (
                "memo" if isinstance(value, Run) else "df" if hasattr(value, "columns") else "data"
            )
            taken = {*namespace, *(each.name for each in named)}
            spares = (f"{stem}{n or ''}" for n in range(len(taken) + 1))
            spare = next(name for name in spares if name not in taken)
            named.append(Named(next((k for k, v in namespace.items() if v is value), spare), value))
    return named


def hand(tree: Tree, context: Iterable[Named]) -> Handed:
    handed = Handed()
    for each in context:
        if isinstance(each.value, Run):
            job = each.value._job
            if tree.share == "schema" and job.tree.share != "schema":
                raise InputError(
                    f"The memo {each.name!r} may hold values, and only the schema is shared. "
                    "Leave it out, or make it with --share schema too."
                )
            handed.memos[each.name] = job
        elif isinstance(each.value, Path):
            handed.pieces[each.name] = describe_path(each.value, tree.share)
            tree.named_paths.append(each.value.resolve())
        else:
            # `fit.params` is `fit_params` to the agent, so that `--only` needn't give it `fit`.
            name = each.name.replace(".", "_")
            handed.variables[name] = each.value
            if tree.host.namespace.get(name) is each.value:
                tree.named_globals.add(name)
            handed.pieces[name] = Output(describe(each.value, tree.share))
    return handed


def hand_cells(tree: Tree, handed: Handed, body: Body | None) -> None:
    """Add the cells that the options name, and settle which the run's tools may read."""
    options, snapshot = tree.options, tree.host.notebook()
    notebook = Notebook.from_cells(snapshot.cells, snapshot.source, snapshot.path, snapshot.current)
    chosen: tuple[Cell, ...] = notebook.select(options.cells) if options.cells else ()
    if options.cells:
        handed.pieces["cells"] = render_cells(chosen, tree.share)
    if options.error:
        if (error := tree.host.last_error()) is None:
            raise InputError("No cell has raised an error yet. Leave out --error.")
        source, traceback = error
        shown = clip(steady(traceback), 6000) if tree.share == "values" else "(It is withheld.)"
        handed.pieces["the last error"] = Output(f"Cell:\n{source}\n\nTraceback:\n{shown}")
    if body:
        cell = body.ran or {
            "cell_type": "code",
            "source": body.source,
            "metadata": {},
            "outputs": [],
        }
        cells = Notebook.from_cells([cell]).cells
        handed.pieces["the cell under review"] = render_cells(cells, tree.share)
    above = () if options.only else notebook.above().cells
    by_position = {cell.position: cell for cell in (*above, *chosen)}
    tree.notebook = notebook.only([by_position[position] for position in sorted(by_position)])
