"""Documentation of what is installed, as it is installed."""

import asyncio
import platform
from importlib import metadata

from nbcrew.errors import ToolError
from nbcrew.tools.scope import Scope


async def read_docs(scope: Scope, name: str) -> str:
    """The signature and docstring of a module, class or function, such as scipy.stats.ttest_ind."""
    name = name.strip().removesuffix("()")
    if not all(part.isidentifier() for part in name.split(".")):
        raise ToolError(f"{name!r} is not a name. Give a dotted name, such as pandas.merge.")
    # Importing runs code, so it happens in the worker.
    worker = await scope.worker()
    return str(
        await worker.call("nbcrew.worker.manual:read", scope.code_timeout, [name], name=name)
    )


async def environment_info(scope: Scope) -> str:
    """The Python version and the installed packages with their versions."""
    packages = await asyncio.to_thread(_packages)
    return f"Python {platform.python_version()} on {platform.system()}\nPackages: {packages}"


def _packages() -> str:
    found: dict[str, str] = {}
    for package in metadata.distributions():
        fields = package.metadata
        if fields and "Name" in fields:  # An interrupted install leaves a folder with none.
            found.setdefault(fields["Name"].lower(), fields["Version"])
    return ", ".join(f"{name} {version}" for name, version in sorted(found.items()))
