"""Install nbcrew in clean environments outside the checkout, and run the main job in each.

    python tests/install/matrix.py [NAME ...] [--keep FOLDER]

It needs uv, and a package index. uv finds each Python on PATH, or fetches it.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Environment:
    python: str
    requirements: tuple[str, ...]  # {wheel} and {git} stand for where nbcrew comes from
    lowest: bool = False


ENVIRONMENTS = {
    "lowest": Environment("3.10", ("nbcrew[demo] @ {wheel}", "ipykernel>=6.29"), lowest=True),
    "newest": Environment("3.13", ("nbcrew[local,audit] @ {git}", "ipykernel>=7", "pandas>=3")),
    "bare": Environment("3.13", ("nbcrew @ {wheel}", "ipykernel<7")),
    "polars": Environment("3.10", ("nbcrew @ {git}", "ipykernel>=7", "polars")),
}


def run(*command, cwd):
    subprocess.run([str(word) for word in command], cwd=cwd, check=True)


def floors():
    """Our requirements by name, since uv takes the lowest only of what it is asked for itself."""
    return re.findall(r'"([\w-]+>=[^"]+)"', (ROOT / "pyproject.toml").read_text("utf-8"))


def check(environment, sources, folder):
    wanted = [each.format(**sources) for each in environment.requirements]
    if environment.lowest:
        wanted += ["--resolution", "lowest-direct", *floors()]
    scripts = folder / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    run("uv", "venv", "--quiet", "--clear", "--python", environment.python, "venv", cwd=folder)
    run("uv", "pip", "install", "--quiet", "--python", "venv", *wanted, cwd=folder)
    with tempfile.TemporaryDirectory() as project:
        run(scripts / "python", Path(__file__).with_name("job.py").resolve(), cwd=project)
        listed = subprocess.check_output([scripts / "nbcrew", "agents", "--json"], cwd=project)
        assert b"statistician" in listed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(ENVIRONMENTS))
    parser.add_argument("--keep", type=Path, help="make the environments here, and leave them")
    arguments, failed = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        run("uv", "build", "--quiet", "--out-dir", scratch, cwd=ROOT)  # by way of the sdist
        sources = {
            "wheel": next(Path(scratch).glob("*.whl")).as_uri(),
            "git": f"git+{ROOT.as_uri()}",
        }
        for name in arguments.names or ENVIRONMENTS:
            print(f"{name}: ", end="", flush=True)
            folder = (arguments.keep or Path(scratch)).resolve() / name
            folder.mkdir(parents=True, exist_ok=True)
            try:
                check(ENVIRONMENTS[name], sources, folder)
            except subprocess.CalledProcessError:
                failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
