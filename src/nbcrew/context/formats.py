"""Notebook files of any version, and Quarto and Markdown reports, as nbformat 4 cells."""

import json
import re
from pathlib import Path
from typing import Any

from nbcrew.errors import InputError
from nbcrew.files import read_text

SUFFIXES = (".ipynb", ".qmd", ".rmd", ".md")
_CHUNK = re.compile(r"\{(?:code-cell\}\s*)?(\w+)|(python3?|py|ipython3?)$", re.I)

Cells = list[dict[str, Any]]


def read_cells(path: Path) -> tuple[Cells, str]:
    """A file's cells, and the language of its code."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{path.name} is not a notebook or report. Give an .ipynb, .qmd or .md.")
    text = read_text(path)
    cells, language = _ipynb(text, path.name) if suffix == ".ipynb" else _report(text)
    return cells, "python" if re.match("i?py", language, re.I) else language.lower()


def _ipynb(text: str, name: str) -> tuple[Cells, str]:
    if text.startswith("version https://git-lfs"):
        raise InputError(f"{name} is a Git LFS pointer, not the notebook. Run `git lfs pull`.")
    if not text.strip():
        raise InputError(f"{name} is empty. Save the notebook, then try again.")
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = "has merge conflicts" if "\n<<<<<<< " in text else f"is not valid JSON ({error})"
        raise InputError(f"{name} {cause}. Mend it, or restore a saved copy.") from None
    if isinstance(content, dict) and content.get("nbformat") in (1, 2, 3):
        content = _upgraded(text, name)
    cells = content.get("cells") if isinstance(content, dict) else None
    if not isinstance(cells, list) or not all(isinstance(cell, dict) for cell in cells):
        raise InputError(f"{name} has no list of cells, so it is not a notebook. Check the file.")
    return cells, _language(content.get("metadata"))


def _upgraded(text: str, name: str) -> Any:
    # Only old files pay for nbformat's import, and none for its validation, which refuses or
    # warns of faults that don't stop a notebook from being read.
    import nbformat

    try:
        return nbformat.convert(nbformat.reader.reads(text), 4)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:200]
        raise InputError(
            f"{name} is in an old format and can't be converted ({cause}). Mend it in Jupyter."
        ) from None


def _language(metadata: Any) -> str:
    for section, field in (("kernelspec", "language"), ("language_info", "name")):
        try:
            return str(metadata[section][field])
        except (LookupError, TypeError):
            continue
    return "python"


def _report(text: str) -> tuple[Cells, str]:
    from markdown_it import MarkdownIt

    lines, done = text.split("\n"), 0
    cells: Cells = []
    languages = []

    def add_prose(end: int) -> None:
        if prose := "\n".join(lines[done:end]).strip():
            cells.append({"cell_type": "markdown", "source": prose})

    for token in MarkdownIt().disable(["inline", "html_block"]).parse(text):
        chunk = _CHUNK.match(token.info.strip()) if token.type == "fence" else None
        if chunk and token.map and chunk[1] not in ("mermaid", "dot", "note", "warning"):
            add_prose(token.map[0])
            cells.append({"cell_type": "code", "source": token.content.rstrip("\n")})
            languages.append(chunk[1] or chunk[2])
            done = token.map[1]
    add_prose(len(lines))
    return cells, max(languages, key=languages.count, default="python")
