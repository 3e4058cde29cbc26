"""A file or folder given as context."""

import base64
import csv
import io
import os
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from nbcrew.context.notebook import Notebook
from nbcrew.context.objects import describe
from nbcrew.context.render import MAX_IMAGE_BYTES, render_cells
from nbcrew.context.text import clip, count, listing, steady
from nbcrew.errors import InputError
from nbcrew.events import Image, Output, Share
from nbcrew.files import decode

MAX_TEXT_BYTES = 8_000_000
FIRST_PART = "the first 8 MB"
MAX_FILES = 10_000
_TEXT_LIMIT = 24_000
_TABLE_ROWS, _TABLE_BYTES = 200_000, 40_000_000
_CODE = (".py", ".r", ".sql", ".jl", ".sh", ".stan")
_CLUTTER = ("__pycache__", "node_modules", "site-packages")


def describe_path(path: Path, share: Share = "values") -> Output:
    """What a model is told about a folder, table, image, notebook or text file."""
    try:
        if path.is_dir():
            return Output(_folder(path))
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file. Save its content to one.")
        return _file(path, share)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. Check the path.") from None


def walk(folder: Path) -> Iterator[Path]:
    """The files under a folder, shallowest first, but for dot files and installed packages."""
    folders = [folder]
    for current in folders:
        try:
            entries = sorted(os.scandir(current), key=lambda entry: entry.name)
        except OSError:
            continue
        if any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
            continue
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _CLUTTER:
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(Path(entry.path))
            elif os.path.isfile(entry):  # noqa: PTH113  (a looping link must not raise)
                yield Path(entry.path)


def read_start(path: Path) -> tuple[str, bool]:
    """The whole lines in a text file's first megabytes, and whether that is all of it."""
    with path.open("rb") as file:
        raw = file.read(MAX_TEXT_BYTES)
        whole = not file.read(1)
    wide = raw.startswith((b"\xff\xfe", b"\xfe\xff"))
    if b"\0" in raw[:8192] and not wide:
        raise InputError(f"{path.name} is not text. Load it with code.")
    if not whole and not wide:
        raw = raw[: raw.rfind(b"\n") + 1] or raw
    return decode(raw, path.name)[0].replace("\r\n", "\n").replace("\r", "\n"), whole


def _folder(folder: Path) -> str:
    files = list(islice(walk(folder), MAX_FILES))
    names = (file.relative_to(folder).as_posix() for file in files)
    total = ("at least " if len(files) == MAX_FILES else "") + count(len(files), "file")
    return f"A folder of {total}:\n" + listing(names, len(files), 4000, "\n")


def _file(path: Path, share: Share) -> Output:
    suffix = path.suffix.lower()
    title = f"{path.name}, {count(path.stat().st_size, 'byte')}"
    if suffix == ".ipynb" or (suffix in (".qmd", ".rmd") and share == "schema"):
        return render_cells(Notebook.read(path).cells, share)
    if table := _table(path, share):
        return Output(f"{title}\n{table}")
    if share == "schema" and suffix not in _CODE:
        return Output(f"{title}. Its content is withheld.")
    if suffix in (".png", ".jpg", ".jpeg"):
        return Output(title, (_image(path),))
    try:
        text, whole = read_start(path)
    except InputError:
        return Output(f"{title}. It is not text: load it with code.")
    if not whole:
        return Output(f"{title}. It begins:\n{steady(text[:_TEXT_LIMIT])}")
    return Output(f"{title}\n{clip(steady(text), _TEXT_LIMIT)}")


def _image(path: Path) -> Image:
    if path.stat().st_size > MAX_IMAGE_BYTES:
        raise InputError(f"{path.name} is over {MAX_IMAGE_BYTES / 1e6} MB. Save a smaller copy.")
    raw = path.read_bytes()
    if not raw.startswith((b"\x89PNG", b"\xff\xd8")):
        raise InputError(f"{path.name} is not a PNG or JPEG image. Save it as one.")
    is_png = raw.startswith(b"\x89PNG")
    return Image("image/png" if is_png else "image/jpeg", base64.b64encode(raw).decode())


def _table(path: Path, share: Share) -> str | None:
    """None when it isn't a table, or no library here can read it as one."""
    suffix = path.suffix.lower()
    try:
        if suffix in (".csv", ".tsv") and find_spec("pandas"):
            return _delimited(path, share)
        if suffix == ".parquet" and find_spec("pyarrow"):
            return _parquet(path, share)
    except (ValueError, InputError):  # the parsers' errors are all ValueErrors
        pass
    return None


def _delimited(path: Path, share: Share) -> str | None:
    import pandas as pd

    text, whole = read_start(path)
    header = text.partition("\n")[0]
    separator = max(",\t;|", key=header.count)
    names = next(csv.reader([header[:100_000]], delimiter=separator), [])
    if share == "schema" and any(name.lstrip("-").replace(".", "").isdigit() for name in names):
        return None  # the first line is data, not names
    frame = pd.read_csv(io.StringIO(text), sep=separator, low_memory=False)
    part = "" if whole else f" Only its first {count(len(frame), 'row')} are described."
    return f"Read with separator {separator!r}.{part}\n{describe(frame, share)}"


def _parquet(path: Path, share: Share) -> str:
    import pyarrow as pa
    import pyarrow.parquet as pq

    batches, rows, size = [], 0, 0
    # Buffered, or a whole row group is read for the sake of its first rows.
    with pq.ParquetFile(path, pre_buffer=False, buffer_size=2**16) as file:
        total, schema = file.metadata.num_rows, file.schema_arrow
        step = max(min(1000, _TABLE_BYTES // 8 // max(file.metadata.num_columns, 1)), 1)
        for batch in file.iter_batches(step):
            batches.append(batch)
            rows, size = rows + len(batch), size + batch.nbytes
            if rows >= _TABLE_ROWS or size >= _TABLE_BYTES:
                break
    part = f"{total:,} rows. Only the first {rows:,} are described.\n" if rows < total else ""
    return part + describe(pa.Table.from_batches(batches, schema), share)
