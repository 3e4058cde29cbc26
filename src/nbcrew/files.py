"""Text in and out: read as people save it, shown safely, and written so that none is lost."""

import os
import sys
from functools import cache
from pathlib import Path
from unicodedata import category

from nbcrew.errors import InputError

# In order of preference. Left to rank them itself, the library takes some UTF-8 for cp1252.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MOST_BYTES = 10**9
_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")  # Unicode's categories
_HARMLESS = set("\n\t\u200c\u200d")  # the joiners are part of emoji and of Persian words


def decode(raw: bytes, name: str) -> tuple[str, str]:
    """The text of a file called `name`, without any byte-order mark, and its encoding."""
    from charset_normalizer import from_bytes

    matches = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False)
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match is None:
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(match), "utf_8_sig" if match.bom and match.encoding == "utf_8" else match.encoding


def read_text(path: Path) -> str:
    """A text file's content, with `\\n` line ends."""
    try:
        if (size := path.stat().st_size) > _MOST_BYTES:
            raise InputError(
                f"{path.name} is {size / 1e9:.1f} GB, and at most 1 GB is read. "
                "Clear its outputs, or split it."
            )
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. Check the path.") from None
    return decode(raw, str(path))[0].replace("\r\n", "\n").replace("\r", "\n")


@cache
def read_prompt(package: str, name: str) -> str:
    """One of the Markdown files in a package's `prompts` folder."""
    from importlib.resources import files

    return (files(package) / "prompts" / f"{name}.md").read_text("utf-8").strip()


def printable(text: str) -> str:
    """With the characters that could steer a terminal, or hide or reorder a line, spelled out."""
    text = text.replace("\r\n", "\n")
    if text.replace("\n", "").isprintable():
        return text
    unseen = {char for char in set(text) - _HARMLESS if category(char) in _UNSEEN}
    return text.translate({ord(char): ascii(char)[1:-1] for char in unseen})


def print_text(text: str) -> None:
    """On stdout. A pipe on Windows has no χ or emoji, and an answer must not be lost to that."""
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def write_atomically(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Replace `path` in one step. A file that exists keeps its mode; a new one gets `mode`."""
    import shutil
    import tempfile

    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name[:40]}.", suffix=".tmp")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
        if path.exists():
            shutil.copymode(path, draft)
        else:
            draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
