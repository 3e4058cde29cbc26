"""Writing definition files for a test, and reading the catalog that they make."""

import os
from pathlib import Path
from textwrap import dedent

from nbcrew.definitions import load_catalog


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
    return path


def define(path, header="", body="Do the job."):
    return write(path, f"---\n{dedent(header).strip()}\n---\n{body}\n")


def home():
    return Path(os.environ["NBCREW_HOME"])


def catalog():
    return load_catalog(Path.cwd())


def tools_of(name, **options):
    found = catalog()
    return set(found.resolve_tools(found.agent(name), **options).names)


def models_of(name, **options):
    found = catalog()
    return found.model_choices(found.agent(name), **options)


def problem_of(name):
    return " ".join(catalog().agents[name].problems)


def trust():
    found = catalog()
    found.consent.trust(found.requests()[0])
