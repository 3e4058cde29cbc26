"""Where definitions live."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
BUNDLED = _PACKAGE / "bundled"
# A wheel carries the agents inside the package; a checkout keeps them at its root.
BUNDLED_AGENTS = (
    BUNDLED / "agents" if (BUNDLED / "agents").is_dir() else _PACKAGE.parents[1] / "agents"
)
OTHER_SYSTEMS = (".btw", ".claude")  # highest precedence first
_NOT_DEFINITIONS = {"readme", "license", "changelog", "contributing"}
_SKIPPED = {".git", ".ipynb_checkpoints", ".venv", "node_modules"}


def user_folder() -> Path:
    if named := os.environ.get("NBCREW_HOME"):
        return Path(named).expanduser().resolve()
    from platformdirs import user_config_path

    return user_config_path("nbcrew", appauthor=False).resolve()


def find_project(folder: Path) -> Path:
    folder = folder.resolve()
    for each in (folder, *folder.parents):
        if os.path.exists(each / "nbcrew.md") or os.path.exists(each / ".git"):  # noqa: PTH110
            return each
    return folder


def project_roots(project: Path) -> list[Path]:
    """The folders that hold a project's `agents/`, `tasks/` and `skills/`, highest first."""
    return [project, *(project / system for system in OTHER_SYSTEMS)]


def is_definition(file_name: str) -> bool:
    return file_name.lower().partition(".")[0] not in ("", *_NOT_DEFINITIONS)


def files_in(folder: Path, *suffixes: str, deep: bool = False) -> list[Path]:
    """A folder's definition files, without its README, hidden files or Jupyter's checkpoints."""
    found = []
    for root, folders, names in os.walk(folder):
        folders[:] = [each for each in folders if deep and each not in _SKIPPED]
        found += [
            Path(root, name)
            for name in names
            if name.lower().endswith(suffixes) and is_definition(name)
        ]
    return sorted(found, key=str)


def shorten(path: Path, project: Path) -> str:
    """A path as a person would type it."""
    if path.is_relative_to(project):
        return path.relative_to(project).as_posix()
    return str(path)
