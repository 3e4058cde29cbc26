"""What a worker may read, and the environment that it starts with."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import site
import sys
import sysconfig
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote, urlparse

PACKAGE = Path(__file__).resolve().parents[1]
_SYSTEM = """
    /usr /bin /sbin /lib /lib32 /lib64 /nix/store /etc/alternatives /etc/fonts /etc/group /etc/hosts
    /etc/ld.so.cache /etc/localtime /etc/matplotlibrc /etc/mime.types /etc/nsswitch.conf
    /etc/os-release /etc/passwd /etc/ssl/openssl.cnf /etc/timezone /var/cache/fontconfig
    /sys/devices/system/cpu /sys/devices/system/node /sys/fs/cgroup
"""
_MACOS = "/System/Library /Library/Fonts /Library/Frameworks /opt/homebrew/Cellar /var/db/timezone"
_INHERITED = (
    "PATH", "LANG", "LANGUAGE", "TZ", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "CONDA_PREFIX",
    "VIRTUAL_ENV", "PYTHONUTF8", "PROJ_DATA", "GDAL_DATA", "POLARS_MAX_THREADS",
    "SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT", "PROCESSOR_ARCHITECTURE",
)  # fmt: skip
_IN_SCRATCH = ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP", "JOBLIB_TEMP_FOLDER", "MPLCONFIGDIR")
_MOST_ENTRIES = 100_000  # The search for dot files is breadth-first, and stops here.


@dataclass(frozen=True)
class Access:
    """Resolved paths. Where `readable` and `hidden` nest, the deeper one decides."""

    readable: frozenset[Path]
    hidden: frozenset[Path]
    links: dict[Path, str]  # The symbolic links on the way to them, with their targets.

    def rules(self) -> list[tuple[Path, bool]]:
        """Each path that changes what holds above it, and whether it is readable; parents first."""
        found: dict[Path, bool] = {}
        for path in sorted(self.readable | self.hidden):
            above = next((found[parent] for parent in path.parents if parent in found), False)
            if (allowed := path not in self.hidden) != above:
                found[path] = allowed
        return list(found.items())


def import_path(folder: Path) -> list[str]:
    """The kernel's `sys.path`, made absolute."""
    return [str(folder / entry) for entry in sys.path if isinstance(entry, str)]


def plan_access(
    folder: Path, project: Path, granted: Sequence[Path], only: bool, sample: Path
) -> Access:
    """`granted` is what the user named, and `sample` the folder on which the rules are proved."""
    installed = [sys.prefix, sys.base_prefix, sys.executable, site.getusersitepackages()]
    installed += [*site.getsitepackages(), sysconfig.get_path("stdlib"), str(PACKAGE)]
    system = [*_SYSTEM.split(), *(_MACOS.split() if sys.platform == "darwin" else ())]
    system += [entry for entry in os.environ.get("LD_LIBRARY_PATH", "").split(":") if entry]
    code = [*import_path(folder), *map(str, _editable_installs())]
    home, libraries, named = _real([folder, project]), _real(installed), _real(granted)
    # Code folders are the user's too, unless they lie inside an installation.
    personal = {path for path in _real(code) if not within(path, libraries - home)}
    if only:
        personal = {path for path in personal if not within(path, home)}
    personal |= {sample, *named, *(() if only else home)}
    readable = personal | libraries | _real(system)
    hidden = set(_private_entries(personal, libraries - home)) - readable
    hidden.add(sample.parent)  # The temporary folder may itself be readable.
    if only:
        hidden |= home - named
    wanted = [*installed, *system, *code, *map(str, (*granted, folder, project))]
    links = dict(link for path in wanted for link in _links(Path(path).absolute()))
    return Access(frozenset(readable), frozenset(hidden), links)


def within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def environment(scratch: Path) -> dict[str, str]:
    """An allow-list: no key or password is inherited."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in _INHERITED or name.startswith("LC_") or name.endswith("_NUM_THREADS")
    }
    return {
        **kept,
        **dict.fromkeys(_IN_SCRATCH, str(scratch)),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONHASHSEED": "0",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONIOENCODING": "utf-8:replace",
        "PYTHONUNBUFFERED": "1",
        "MPLBACKEND": "agg",
        "NO_COLOR": "1",
        "TQDM_DISABLE": "1",
    }


def lend_font_list(scratch: Path) -> None:
    """Spare matplotlib the seconds that it takes to list the fonts afresh."""
    with contextlib.suppress(OSError, RuntimeError):
        for cache in (".cache/matplotlib", ".matplotlib"):
            for file in (Path.home() / cache).glob("fontlist-*.json"):
                shutil.copy(file, scratch)


def _real(paths: Iterable[str | Path]) -> set[Path]:
    # Path.exists raises where a parent can't be entered.
    return {Path(path).resolve() for path in paths if os.path.exists(path)}  # noqa: PTH110


def _editable_installs() -> Iterator[Path]:
    """Source folders that an import hook serves, and that so aren't on `sys.path`."""
    for folder in (*site.getsitepackages(), site.getusersitepackages()):
        with contextlib.suppress(OSError, ValueError, KeyError):
            for record in Path(folder).glob("*.dist-info/direct_url.json"):
                origin = json.loads(record.read_bytes())
                source = Path(unquote(urlparse(origin["url"]).path))
                on_path = any(Path(entry).is_relative_to(source) for entry in sys.path)
                if origin.get("dir_info", {}).get("editable") and not on_path:
                    yield source


def _private_entries(roots: set[Path], libraries: set[Path]) -> Iterator[Path]:
    """Dot files, notebooks with memos, and the sockets and pipes that lead to other programs."""
    queue, seen, count = deque(map(str, sorted(roots))), set(map(str, roots | libraries)), 0
    while queue and count < _MOST_ENTRIES:
        with contextlib.suppress(OSError), os.scandir(queue.popleft()) as entries:
            for entry in entries:
                count += 1
                if entry.is_symlink():
                    continue  # Its target is judged where it lies.
                special = not (entry.is_file() or entry.is_dir())
                if entry.name.startswith(".") or special or _may_hold_cards(entry):
                    yield Path(entry.path)
                elif entry.is_dir() and entry.path not in seen:
                    queue.append(entry.path)


def _may_hold_cards(entry: os.DirEntry[str]) -> bool:
    """Whether it is a notebook that uses nbcrew. One agent must not read another's memo unasked."""
    try:
        is_notebook = entry.name.lower().endswith(".ipynb")
        return is_notebook and _mentions_us(entry.path, entry.stat().st_mtime_ns)
    except OSError:
        return False


@lru_cache(maxsize=10_000)
def _mentions_us(path: str, modified: int) -> bool:
    with Path(path).open("rb") as file:
        # Not mapped: Jupyter empties the file as it saves, which would crash the kernel.
        last = b""
        while chunk := file.read(2**20):
            if b"nbcrew" in last + chunk:
                return True
            last = chunk[-5:]
    return False


def _links(path: Path, depth: int = 0) -> Iterator[tuple[Path, str]]:
    for step in (path, *path.parents):
        if depth < 10 and os.path.islink(step):  # noqa: PTH114
            place = step.parent.resolve() / step.name
            yield place, str(step.readlink())
            yield from _links(place.parent / step.readlink(), depth + 1)
