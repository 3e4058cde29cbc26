"""From a model's name to a GGUF file on this machine. Runs in the server's process."""

from __future__ import annotations

import hashlib
import io
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import platformdirs
from huggingface_hub.utils import WeakFileLock, tqdm

from nbcrew.errors import ModelError
from nbcrew.models.local.convert import check_convertible, convert

Progress = Callable[[str, float], None]  # what is being done, and the share of it that is done
_SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")
_QUANTIZATIONS = ("q4_k_m", "q8_0", "")  # in order of preference


def find(sources: list[str], progress: Progress) -> tuple[str, Path]:
    """The first source that is here already, else the first that the hub serves, and its file."""
    for source in sources:
        if path := _on_disk(source, progress):
            return source, path
    refusals = []
    for source in sources:
        try:
            wanted = _wanted(source, hub.list_repo_files(source))
        except ModelError:
            raise
        except Exception as error:  # the hub's client has no one base class for its errors
            status = getattr(getattr(error, "response", None), "status_code", None)
            refusals.append(f"{source} ({status or type(error).__name__})")
            continue
        return source, _download(source, wanted, progress)
    raise ModelError(
        f"Found no such file or folder, and Hugging Face did not serve {' or '.join(refusals)}. "
        "Check the name and the network, or name a model on disk as local/PATH."
    )


def _on_disk(source: str, progress: Progress) -> Path | None:
    path = Path(source).expanduser()
    if path.is_file():
        return path
    if path.is_dir():
        wanted = _wanted(source, [file.name for file in path.iterdir()])
        return _as_gguf(path / wanted[0], source, progress)
    with suppress(OSError):
        if (known := Path(_pointer(source).read_text("utf-8"))).is_file():
            return known
    return None


def _wanted(source: str, names: list[str]) -> list[str]:
    """The files that make the model. The first is the one to open."""
    ggufs = sorted(name for name in names if name.endswith(".gguf") and "mmproj" not in name)
    for quantization in _QUANTIZATIONS:
        if found := [name for name in ggufs if quantization in name.lower()]:
            stem, split, _ = found[0].partition("-00001-of-")
            return [name for name in found if name.startswith(stem)] if split else found[:1]
    tensors = sorted(name for name in names if name.endswith(".safetensors") and "/" not in name)
    if not tensors or not set(_SETTINGS) <= set(names):
        raise ModelError(
            f"{source} has no GGUF file, nor safetensors with a tokenizer. Name a model that has."
        )
    return [*_SETTINGS, *{"chat_template.jinja"}.intersection(names), *tensors]


def _download(source: str, names: list[str], progress: Progress) -> Path:
    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": False, "file": io.StringIO()})

        def display(self, *args: Any, **options: Any) -> None:
            if (self.total or 0) > 2e7:
                progress(f"Downloading {source} ({self.total / 1e9:.1f} GB)", self.n / self.total)

    paths = []
    for name in names:
        paths.append(Path(hub.hf_hub_download(source, name, tqdm_class=Bar)))
        if name == "config.json":  # before the gigabytes
            check_convertible(paths[-1], source)
    path = _as_gguf(paths[0], source, progress)
    _pointer(source).write_text(str(path), "utf-8")
    return path


def _as_gguf(first: Path, source: str, progress: Progress) -> Path:
    if first.suffix == ".gguf":
        return first
    check_convertible(first, source)
    tensors = sorted(first.parent.glob("*.safetensors"))
    version = [(str(file.resolve()), file.stat().st_mtime_ns) for file in tensors]
    target = _cache() / f"{Path(source).name}-{_digest(repr(version))}.gguf"
    with WeakFileLock(target.with_suffix(".lock")):  # another kernel may be converting it
        if not target.exists():
            draft = target.with_suffix(".part")
            convert(first.parent, draft, lambda done: progress(f"Converting {source}", done))
            draft.replace(target)
    return target


def _pointer(source: str) -> Path:
    """A note of where a hub model's file is, so that later starts need no network."""
    return _cache() / f"{_digest(source)}.txt"


def _cache() -> Path:
    folder = Path(os.environ.get("NBCREW_CACHE") or platformdirs.user_cache_dir("nbcrew"), "models")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
