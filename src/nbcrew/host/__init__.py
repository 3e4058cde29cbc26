"""Where nbcrew is running: a kernel, terminal IPython or a plain script, with all their quirks."""

import sys
from typing import Any

from nbcrew.host.base import Host, Snapshot
from nbcrew.host.script import ScriptHost

__all__ = ["Host", "ScriptHost", "Snapshot", "current_host", "install"]


def current_host() -> Host:
    """The host as the running cell sees it. Ask again for each run, on the main thread."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    if shell is None:
        return ScriptHost()

    from nbcrew.host.kernel import KernelHost
    from nbcrew.host.shell import ShellHost

    return KernelHost(shell) if hasattr(shell, "kernel") else ShellHost(shell)


def install(shell: Any) -> None:
    """Prepare an IPython shell for the magics. Doing it twice is harmless."""
    from nbcrew.host.history import history_of
    from nbcrew.host.syntax import mend_syntax

    mend_syntax(shell)
    history_of(shell)
