"""Searching the project with a pattern that a model wrote, in bounded time."""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

# Unlike `re`, it takes a time limit, and lets the kernel's other threads run meanwhile.
import regex

from nbcrew.context import Notebook
from nbcrew.context.paths import FIRST_PART, read_start
from nbcrew.context.render import cell_text
from nbcrew.context.text import clip
from nbcrew.errors import InputError, ToolError
from nbcrew.tools.project import Project

_MAX_LINES = 80
_MAX_LINES_A_FILE = 20


def search(project: Project, pattern: str, seconds: float) -> str:
    try:
        compiled = regex.compile(pattern, regex.MULTILINE)
    except regex.error as error:
        raise ToolError(f"That is not a regular expression: {error}. Escape it.") from None
    deadline = time.monotonic() + seconds
    lines: list[str] = []
    notes: list[str] = []
    try:
        for file in project.files(project.roots):
            name = project.name(file)
            found = _in_file(file.resolve(), name, compiled, deadline, notes)
            lines += islice(found, _MAX_LINES_A_FILE)
            if next(found, None):
                lines.append(f"[More matches in {name}]")
            if len(lines) > _MAX_LINES:
                notes.append("[There may be more matches. Use a narrower pattern.]")
                break
    except TimeoutError:
        notes.append("[Stopped at the time limit. Use a simpler pattern.]")
    return "\n".join([*(lines or ["No matches."]), *notes[-10:]])


def _in_file(
    file: Path, name: str, pattern: "regex.Pattern[str]", deadline: float, notes: list[str]
) -> Iterator[str]:
    try:
        # By its cells, which leave out the cards.
        cells = Notebook.read(file).cells if file.suffix.lower() == ".ipynb" else None
        text, whole = read_start(file) if cells is None else ("", True)
    except (InputError, OSError):  # not text, or not readable
        return
    if not whole:
        notes.append(f"[Searched only {FIRST_PART} of {name}]")
    for number, line in _matching(text, pattern, deadline):
        yield f"{name}:{number}: {line}"
    for cell in cells or ():
        for _, line in _matching(cell_text(cell).partition("\n")[2], pattern, deadline):
            yield f"{name} #{cell.position}: {line}"


def _matching(
    text: str, pattern: "regex.Pattern[str]", deadline: float
) -> Iterator[tuple[int, str]]:
    end = 0
    while end < len(text):
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        if not (found := pattern.search(text, end, timeout=left, concurrent=True)):
            return
        start = text.rfind("\n", 0, found.start()) + 1
        end = text.find("\n", found.start()) + 1 or len(text)
        # A long line is shown from the word before the match.
        if found.start() - start > 120:
            start = max(start, text.rfind(" ", start, found.start() - 40), found.start() - 120)
        line = clip(text[start:end].strip(), 280).replace("\n", " ")
        yield text.count("\n", 0, start) + 1, line
