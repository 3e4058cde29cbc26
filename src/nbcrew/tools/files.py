"""Reading, searching and changing the project's files."""

import asyncio
import re
from itertools import islice
from pathlib import Path

from nbcrew.context import Notebook, describe_path
from nbcrew.context.pages import PAGE, read_page
from nbcrew.context.paths import FIRST_PART, MAX_FILES, read_start
from nbcrew.context.text import clip, count, fitting, listing
from nbcrew.errors import ToolError
from nbcrew.events import Output
from nbcrew.tools.project import Project
from nbcrew.tools.scope import Scope
from nbcrew.tools.search import search


async def read_file(
    scope: Scope, path: str, start: int | None = None, end: int | None = None
) -> Output:
    """Read a project file, from line `start` to `end` (cells, in a notebook)."""
    file = Project(scope).existing(path)
    if (start is not None and start < 1) or (end is not None and end < (start or 1)):
        raise ToolError("Lines count from 1, and `end` can't come before `start`.")
    return await asyncio.to_thread(_read, file, start, end)


async def list_files(scope: Scope, path: str | None = None) -> str:
    """List the files under a folder; by default, the whole project."""
    project = Project(scope)
    everything = not path or (path == "." and scope.only_paths is not None)
    roots = project.roots if everything else [project.locate(path or "")]
    if path and not all(root.exists() for root in roots):
        raise ToolError(f"There is no {path}. Leave the path out to list everything.")
    files = await asyncio.to_thread(list, islice(project.files(roots), MAX_FILES))
    # No sizes or dates: the notebook's change with every save, which would spoil replay.
    names = listing(map(project.name, files), len(files), PAGE // 2, "\n")
    return names + " at least" * (len(files) == MAX_FILES) or "There are no files."


async def search_files(scope: Scope, pattern: str) -> str:
    """Find the lines in the project's text files and notebooks that match a regular expression."""
    return await asyncio.to_thread(search, Project(scope), pattern, min(scope.code_timeout, 20))


async def write_file(scope: Scope, path: str, content: str) -> str:
    """Create a project file, or replace all of it."""
    project = Project(scope)
    before = project.content(path)
    await project.write(path, before, before.with_line_ends(content))
    return f"Wrote {path}."


async def edit_file(scope: Scope, path: str, old: str, new: str) -> str:
    """Replace the one place where `old` occurs in a project file."""
    project = Project(scope)
    project.existing(path)
    if not old:
        raise ToolError("`old` is empty. Quote the text to replace.")
    before = project.content(path)
    # Any line end matches, since read_file shows them all alike; overlapping matches count.
    lines = map(re.escape, old.replace("\r\n", "\n").split("\n"))
    pattern = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)".join(lines)
    spans = [found.span(1) for found in re.finditer(f"(?=({pattern}))", before.text)]
    if len(spans) != 1:
        advice = "Quote more of the text around it." if spans else "Read it, and quote it exactly."
        raise ToolError(f"`old` occurs {len(spans):,} times in {path}, not once. {advice}")
    start, end = spans[0]
    text = before.text[:start] + before.with_line_ends(new) + before.text[end:]
    await project.write(path, before, text)
    return f"Edited {path}."


def _read(file: Path, start: int | None, end: int | None) -> Output:
    suffix = file.suffix.lower()
    if suffix == ".ipynb":
        spec = f"{start or 1}-{end or 10**8}" if start or end else None
        return read_page(Notebook.read(file), spec, "values")
    if suffix in (".png", ".jpg", ".jpeg", ".parquet"):
        return describe_path(file)
    text, whole = read_start(file)
    if not text:
        return Output("The file is empty.")
    lines, first = text.removesuffix("\n").split("\n"), start or 1
    total = count(len(lines), "line") + ("" if whole else f" in {FIRST_PART}; code reads the rest")
    if first > len(lines):
        raise ToolError(f"{file.name} has {total}. Start earlier.")
    wanted = lines[first - 1 : end]
    shown = fitting((clip(line, PAGE // 5) for line in wanted), PAGE)
    last = first + len(shown) - 1
    if len(shown) < len(lines) or not whole:
        more = f". Go on with start={last + 1}" if len(shown) < len(wanted) else ""
        shown.append(f"[Lines {first}-{last} of {total}{more}]")
    return Output("\n".join(shown))
