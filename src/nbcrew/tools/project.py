"""Which files an agent may touch, and the one way in which it changes them."""

import asyncio
import base64
import codecs
import difflib
import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nbcrew.context.mask import MASKED
from nbcrew.context.paths import MAX_TEXT_BYTES, walk
from nbcrew.errors import ToolError
from nbcrew.files import decode, write_atomically
from nbcrew.tools.scope import Scope


@dataclass(frozen=True)
class Content:
    """A text file as it is on disk, line ends and all. `raw` is None when there is no file."""

    raw: bytes | None = None
    text: str = ""
    encoding: str = "utf_8"

    def with_line_ends(self, text: str) -> str:
        """`text` with the line ends that this file mostly has."""
        both = self.text.count("\r\n")
        ends = {
            "\n": self.text.count("\n") - both,
            "\r\n": both,
            "\r": self.text.count("\r") - both,
        }
        if not any(ends.values()):
            return text
        return text.replace("\r\n", "\n").replace("\n", max(ends, key=ends.__getitem__))

    def encoded(self, text: str) -> bytes:
        try:
            if self.raw and self.raw.startswith(codecs.BOM_UTF16_BE):
                return codecs.BOM_UTF16_BE + text.encode("utf_16_be")
            return text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise ToolError(
                f"The file is in {self.encoding}, which has no {text[error.start]!r}. Leave it out."
            ) from None


class Project:
    """Paths are relative to the notebook's folder, as they are in the worker."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._root, self._folder = scope.catalog.project.resolve(), scope.host.folder.resolve()
        self._only = scope.only_paths is not None
        self.roots = [p.resolve() for p in scope.only_paths or ()] if self._only else [self._root]

    def locate(self, path: str) -> Path:
        """The real file that `path` leads to, through `..` and links, if it is within reach."""
        try:
            real = Path(os.path.realpath(self._folder / path))
        except (OSError, ValueError):
            raise ToolError(f"{path!r} is not a usable path. Use one from list_files.") from None
        if self._within_reach(real):
            return real
        if self._only:
            raise ToolError(f"{path} was not handed to this run. list_files shows what was.")
        if real.is_relative_to(self._root):
            raise ToolError(f"{path} is a dot file, or inside one. Those are closed to agents.")
        raise ToolError(f"{path} is outside the project. Ask the user to copy it in.")

    def existing(self, path: str) -> Path:
        if not (file := self.locate(path)).is_file():
            what = "is a folder" if file.is_dir() else "is not a file that exists"
            raise ToolError(f"{path} {what}. list_files shows the files.")
        return file

    def files(self, roots: list[Path]) -> Iterator[Path]:
        for root in roots:
            for file in [root] if root.is_file() else walk(root):
                if not file.is_symlink() or self._within_reach(file.resolve()):
                    yield file

    def name(self, file: Path) -> str:
        return Path(os.path.relpath(file, self._folder)).as_posix()

    def content(self, path: str) -> Content:
        """What a write to `path` would replace."""
        if not self.locate(path).exists():
            return Content()
        file = self.existing(path)
        if file.suffix.lower() == ".ipynb":
            # Jupyter would save over the change, and a match in the JSON would reveal the cards.
            raise ToolError(f"{path} is a notebook. Propose a cell, or write a new file.")
        if file.stat().st_size > MAX_TEXT_BYTES:
            raise ToolError(f"{path} is too large to replace safely. Write a new file.")
        raw = file.read_bytes()
        text, encoding = decode(raw, path)
        if "\0" in text:
            raise ToolError(f"{path} is not text. Write a new file.")
        return Content(raw, text, encoding)

    async def write(self, path: str, before: Content, text: str) -> None:
        """Ask with a diff, keep the old version, and replace the file in one step."""
        file, catalog = self.locate(path), self._scope.catalog
        if not file.is_relative_to(self._root):
            raise ToolError(f"{path} is outside the project. Write inside it.")
        if before.raw and text.count(MASKED) > before.text.count(MASKED):
            raise ToolError(
                f"{MASKED} stands for a secret, which this would erase. Edit around it."
            )
        raw, name = before.encoded(text), self.name(file)
        # By the name as typed too: `agents` may be a link to a folder with another name.
        typed = Path(os.path.normpath(self._folder / path))
        await self._scope.approve(
            "write",
            f"{'Create' if before.raw is None else 'Change'} {name}",
            await asyncio.to_thread(_diff, name, before.text, text),
            "diff",
            always=catalog.protects(file) or catalog.protects(typed),
        )
        if self.locate(path) != file or self.content(path) != before:
            raise ToolError(f"{path} changed while the user was deciding. Read it again.")
        if raw != before.raw:
            if before.raw is not None:
                self._keep(file, before.raw)
            try:
                write_atomically(file, raw)
            except OSError as error:
                raise ToolError(
                    f"Can't write {path}: {error.strerror}. Try another path."
                ) from None

    def _keep(self, file: Path, raw: bytes) -> None:
        name, store = file.relative_to(self._root).as_posix(), self._scope.store
        if not os.access(file, os.W_OK):  # replacing it would get round its permissions
            raise ToolError(f"{name} is read-only. Write a new file.")
        key = hashlib.sha256(os.fsencode(name) + b"\0" + raw).hexdigest()[:16]
        if not store.write(
            "versions", key, {"path": name, "base64": base64.b64encode(raw).decode()}
        ):
            raise ToolError(f"{name} is unchanged: .nbcrew/ can't keep its old version. Say so.")
        kept = store.path("versions", key).relative_to(store.folder.parent).as_posix()
        self._scope.notice(f"The earlier version of {name} is kept in {kept}.")

    def _within_reach(self, real: Path) -> bool:
        return any(
            real.is_relative_to(root) and not any(p[0] == "." for p in real.relative_to(root).parts)
            for root in self.roots
        )


def _diff(name: str, before: str, after: str) -> str:
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), name, name, lineterm="")
    return "\n".join(lines) or ("(no change)" if before == after else "(only line ends change)")
