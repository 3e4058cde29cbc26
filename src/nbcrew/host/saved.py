"""Finding the notebook's saved file, and bringing it up to date from the kernel's history."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nbcrew.errors import InputError
from nbcrew.files import read_text
from nbcrew.host.base import Node, Snapshot
from nbcrew.host.outputs import kept_data

# How far the search for an unnamed notebook goes, newest file first.
MAX_FILES = 30
MAX_BYTES = 30_000_000


def tidy_cell(cell: Node) -> Node:
    """A cell from a file or the front end, with its lines joined and no cards or widgets."""
    tidy = {**cell, "source": "".join(cell["source"])}
    if "outputs" in cell:
        tidy["outputs"] = []
        for output in map(dict, cell["outputs"]):
            if "text" in output:
                output["text"] = "".join(output["text"])
            if "data" in output:
                output["data"] = kept_data(output["data"])
            if output.get("data") != {}:
                tidy["outputs"].append(output)
    return tidy


def from_saved(history: list[Node], named: Path | None, folder: Path) -> Snapshot:
    """The best view without the front end. The last cell of `history` is the asking one."""
    for path in _candidates(named, folder):
        saved = _read(path)
        if saved is not None and _is_running(saved, history, named=path == named):
            cells, current = merge(saved, history)
            return Snapshot(cells, "the saved file and the kernel's history", path, current)
    cells, current = merge([], history)
    return Snapshot(cells, "the kernel's history", None, current)


def merge(saved: list[Node], history: list[Node]) -> tuple[list[Node], int | None]:
    """The saved cells, overlaid with what was run, and the index of the last cell run."""
    cells, at = list(saved), -1
    # Lists of their own, which `index` searches fast enough for thousands of cells.
    ids = [cell.get("id") if cell["cell_type"] == "code" else None for cell in cells]
    sources = [cell["source"].strip() if cell["cell_type"] == "code" else None for cell in cells]
    for ran in history:
        source = ran["source"].strip()
        found = _nearest(ids, ran["id"], after=at) if "id" in ran else None
        found = _nearest(sources, source, after=at) if found is None else found
        if found is None:
            at += 1
            cells.insert(at, {})
            ids.insert(at, None)
            sources.insert(at, None)
        else:
            at = found
        old = cells[at]
        cells[at] = {**old, **ran, "metadata": old.get("metadata", {})}
        if ran["metadata"].get("partial") and sources[at] == source and old.get("outputs"):
            cells[at]["outputs"] = old["outputs"]
        ids[at], sources[at] = cells[at].get("id"), source
    if history and found is None and saved:
        # An unsaved cell could be anywhere. Last is likeliest, and leaves nothing out of `above`.
        cells.append(cells.pop(at))
        at = len(cells) - 1
    return cells, at if history else None


def _nearest(keys: list[str | None], key: str, after: int) -> int | None:
    """The first place below `after` that holds `key`, else the last one that does."""
    with suppress(ValueError):
        return keys.index(key, after + 1)
    with suppress(ValueError):
        return after - keys[: after + 1][::-1].index(key)
    return None


def _is_running(saved: list[Node], history: list[Node], named: bool) -> bool:
    """Whether this file is the running notebook, so that another's text is not sent."""
    saved_ids = {cell["id"] for cell in saved if "id" in cell}
    # VS Code's ids are addresses, which no file holds.
    run_ids = {ran["id"] for ran in history if "id" in ran and ":" not in ran["id"]}
    if saved_ids and run_ids:
        return bool(saved_ids & run_ids)
    sources = {cell["source"].strip() for cell in saved}
    return named or (bool(history) and all(ran["source"].strip() in sources for ran in history))


def _candidates(named: Path | None, folder: Path) -> Iterator[Path]:
    if named:
        yield named
    # nbclient names no file, and the name that Jupyter gives goes stale on a rename.
    try:
        files = [(path.stat(), path) for path in folder.glob("*.ipynb") if path.is_file()]
    except OSError:
        return
    files.sort(key=lambda file: file[0].st_mtime, reverse=True)
    yield from (path for stat, path in files[:MAX_FILES] if stat.st_size <= MAX_BYTES)


def _read(path: Path) -> list[Node] | None:
    # Front ends save version 4 only, and importing nbformat would delay the first request.
    try:
        cells = json.loads(read_text(path))["cells"]
        return [tidy_cell(cell) for cell in cells if cell["cell_type"]]
    except (InputError, ValueError, KeyError, TypeError):
        return None
