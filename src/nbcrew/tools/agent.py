"""Handing work to other agents."""

from nbcrew.tools.scope import Scope


async def delegate(
    scope: Scope,
    task: str,
    agent: str | None = None,
    context: list[str] | None = None,
    resume: str | None = None,
    wait: bool = True,
    tools: list[str] | None = None,
) -> str:
    """Hand a task to another agent, and get its run id and memo.

    Args:
        context: Variables, names of your own context, and run ids of memos to show it.
        resume: A run id, to go on with that conversation.
        wait: False returns at once; collect the memo with wait_for.
        tools: Narrows its tools.
    """
    run = await scope.delegate(task, agent, context or (), resume, tools)
    return await scope.wait_for([run]) if wait else f"Run id: {run}\nStarted."


async def wait_for(scope: Scope, runs: list[str] | None = None) -> str:
    """Wait for those run ids, or for all not yet collected, and get their memos."""
    return await scope.wait_for(runs)


async def steer(scope: Scope, run_id: str, message: str) -> str:
    """Send a note to a run that is still going."""
    scope.steer(run_id, message)
    return f"{run_id} will read it before its next turn."


async def stop_run(scope: Scope, run_id: str) -> str:
    """Stop a run that you started."""
    scope.stop(run_id)
    return await scope.wait_for([run_id])
