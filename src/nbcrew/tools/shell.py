"""Shell commands. They run unconfined, as the user, and so only with a yes."""

import asyncio
import os

from nbcrew.events import Output
from nbcrew.tools.scope import Scope
from nbcrew.worker.guarded import Guarded, ending


async def run_shell(scope: Scope, command: str) -> Output:
    """Run a shell command in the project folder, if the user agrees. It can't read input."""
    await scope.approve("shell", "Run this command on your machine?", command, "bash")
    running = Guarded(command, scope.catalog.project, os.environ)
    try:
        status = await asyncio.wait_for(running.wait(), scope.code_timeout)
        problem = f"The command {ending(status)}." if status else ""
    except asyncio.TimeoutError:
        problem = f"The command was stopped at its time limit of {scope.code_timeout:g} s."
        running.kill()
        await running.wait()
    finally:
        running.kill()
    text = f"{running.take_output().rstrip()}\n{problem}".strip("\n")
    return Output(text or "The command printed nothing.", failed=bool(problem))
