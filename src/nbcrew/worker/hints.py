"""Inside the worker: an exception as a few lines, with the hint that a model needs to go on."""

from __future__ import annotations

import contextlib
import errno
import re
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nbcrew.errors import did_you_mean
from nbcrew.worker.values import table_kind

CELL = "<code "
_LISTED = 30
_NO_NETWORK = "The worker has no network. Work with the data that is here, or say what is missing."
_NO_WRITING = (
    "The worker can write only under tempfile.gettempdir(). "
    "Figures are shown without being saved, and results can stay in variables."
)
_NO_READING = (
    "The worker reads only the project, without its dot files or notebooks that use nbcrew; "
    "the user can open other folders with `read_paths` in nbcrew.md."
)
_NETWORK_MODULES = {"socket", "urllib", "urllib3", "http", "httpx", "requests"}


@dataclass(frozen=True)
class Situation:
    namespace: dict[str, Any]
    copied: list[str]  # The user's variables that are here.
    known: list[str]  # All of the user's variables.
    named: list[str]  # Those given as context.
    skipped: dict[str, str]  # Those that can't be copied, and why.

    def tables(self, code: str = "") -> dict[str, list[str]]:
        """The columns of each table: first those that `code` names, then the user's."""
        words = set(re.findall(r"\w+", code))
        found = {
            name: [str(each) for each in getattr(value, "column_names", value.columns)]
            for name, value in self.namespace.items()
            if name[:1] != "_" and table_kind(value)
        }
        order = sorted(found, key=lambda name: (name not in words, name not in self.copied))
        return {name: found[name] for name in order}


def explain(error: BaseException, code: str, situation: Situation) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    places = [(each.lineno, each.line) for each in frames if each.filename.startswith(CELL)]
    message = str(error).strip()
    if isinstance(error, SyntaxError) and (error.filename or "").startswith(CELL):
        places, message = [(error.lineno, error.text)], error.msg
    if len(message) > 600:
        message = f"{message[:400]} ... {message[-200:]}"
    if len(places) > 3:
        places = [places[0], *places[-2:]]
    lines = [f"Line {number}: {(line or '').strip()[:200]}" for number, line in places]
    lines.append(f"{type(error).__name__}: {message}".removesuffix(": "))
    with contextlib.suppress(Exception):  # The user's objects can raise on any touch.
        lines.append(_hint(error, code, situation).strip())
    return "\n".join(filter(None, lines))


def _hint(error: BaseException, code: str, situation: Situation) -> str:
    text = str(error)
    undefined = re.search(r"name '(\w+)' is not defined", text)
    if undefined and undefined[1] in situation.skipped:
        return situation.skipped[undefined[1]]
    if isinstance(error, NameError) and undefined:
        return _name_hint(undefined[1], code, situation)
    if undefined:  # From a formula or a query.
        return _column_hint([undefined[1]], code, situation)
    if isinstance(error, KeyError) or "ColumnNotFound" in type(error).__name__:
        quoted = re.findall(r"['\"]([^'\"]+)['\"]", text.replace("Column not found: ", ""))
        return _column_hint(quoted, code, situation)
    if isinstance(error, AttributeError) and error.name:
        close = did_you_mean(error.name, dir(error.obj))
        if close or not table_kind(error.obj):
            return close
        return _column_hint([error.name], code, situation)
    if isinstance(error, ModuleNotFoundError):
        return "Packages can't be installed from here. Use one that is installed."
    if isinstance(error, MemoryError):
        return "Work on fewer rows or columns at a time."
    if isinstance(error, EOFError) and "input(" in code:
        return "Nobody can type into the worker."
    if re.search(
        r"convert.*(to float|to numeric)|with string dtype|dtype '?str\b|dtype->object", text
    ):
        return "A column holds text. Convert it with pd.to_numeric or pd.to_datetime, or drop it."
    if isinstance(error, OSError):
        return _system_hint(error, code, situation)
    skipped = [why for name, why in situation.skipped.items() if re.search(rf"\b{name}\b", text)]
    return skipped[0] if skipped else ""


def _name_hint(name: str, code: str, situation: Situation) -> str:
    for table, columns in situation.tables(code).items():
        if name in columns:
            return f"It is a column: write {table}[{name!r}]."
    names = [key for key in {*situation.known, *situation.namespace} if key[:1] != "_"]
    if close := did_you_mean(name, sorted(names)):
        return close
    shown = situation.named or situation.known
    return f"The user's variables: {_listed(shown)}." if shown else ""


def _column_hint(words: list[str], code: str, situation: Situation) -> str:
    tables = situation.tables(code)
    if not words or not tables or not any(re.search(rf"\b{re.escape(t)}\b", code) for t in tables):
        return ""
    table, columns = next(iter(tables.items()))
    missing = next((word for word in words if word not in columns), None)
    if missing is None:
        return ""
    return f"{did_you_mean(missing, columns)} The columns of `{table}`: {_listed(columns)}."


def _system_hint(error: OSError, code: str, situation: Situation) -> str:
    modules = {
        frame.f_globals.get("__name__", "").partition(".")[0]
        for frame, _ in traceback.walk_tb(error.__traceback__)
    }
    if modules & _NETWORK_MODULES or isinstance(error, ConnectionError):
        return _NO_NETWORK
    writes = re.search(r"\.(to_|write|save|mkdir|makedirs|dump)|['\"][wax]b?['\"]", code)
    if error.errno == errno.EROFS or (writes and isinstance(error, PermissionError)):
        return _NO_WRITING
    if not isinstance(error, FileNotFoundError | PermissionError):
        return ""
    path = Path(str(error.filename or "."))
    if isinstance(error, PermissionError):
        return _NO_READING
    hints = []
    with contextlib.suppress(OSError):
        if not path.exists():
            files = [each.name for each in path.parent.iterdir() if each.name[:1] != "."]
            hints.append(did_you_mean(path.name, sorted(files)).strip())
    if loaded := [name for name in situation.tables() if name in situation.copied]:
        hints.append(f"The table `{loaded[0]}` is already loaded: use it, and read no file.")
    if not loaded or len(path.parts) > 1:
        hints.append(_NO_READING)
    return " ".join(filter(None, hints))


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more
