"""Running a run's code again in a fresh worker, to see whether its evidence holds."""

from collections.abc import Iterable
from dataclasses import dataclass

from nbcrew.runtime.bench import Bench
from nbcrew.runtime.calls import Caller
from nbcrew.runtime.job import Job
from nbcrew.runtime.loop import converse
from nbcrew.runtime.scope import RunScope
from nbcrew.runtime.thread import Thread
from nbcrew.tools import toolbox
from nbcrew.trace import Step

IN_WORKER = ("run_python", "run_cells", "audit")
_NEVER_FINISHED = ("Not run:", "The run ended before", "The arguments are not")


@dataclass(frozen=True)
class Reproduction:
    agent: str
    step: int
    same: bool | None  # None for a step in the kernel or the shell, which isn't run again
    then: str
    now: str

    def __repr__(self) -> str:
        outcome = {True: "same output", False: "different output", None: "not run again"}
        return f"<{self.agent}, step {self.step}: {outcome[self.same]}>"


async def reproduce(jobs: Iterable[Job], only_cited: bool) -> list[Reproduction]:
    return [result for job in jobs for result in await _reproduce(job, only_cited)]


async def _reproduce(job: Job, only_cited: bool) -> list[Reproduction]:
    """Steps before a cited one run too, since it may rest on them."""
    cited = {finding.step for finding in job.state.findings if finding.step}
    steps = [step for step in job.state.steps if step.number in cited or _ran_in_worker(step, job)]
    if only_cited:
        steps = [step for step in steps if step.number <= max(cited, default=0)]
    thread = Thread(job, None)
    scope = RunScope(job, thread, converse)
    scope.bench = Bench(job)
    tools = {name: toolbox.find(name) for name in IN_WORKER}
    caller = Caller(job, thread, scope, tools, job.state.small_model)
    results = []
    try:
        for step in steps:
            then, now, same = step.output.text if step.output else "", "", None
            if step.tool in IN_WORKER:
                now = (await caller.output_of(step.tool, step.arguments)).text
                same = now == then
            if step.number in cited or not only_cited:
                results.append(Reproduction(job.agent.name, step.number, same, then, now))
    finally:
        scope.bench.release(keep=False)
    return results


def _ran_in_worker(step: Step, job: Job) -> bool:
    """A call that was refused or cut off didn't run then, and mustn't run now."""
    if step.output is None or step.tool not in IN_WORKER or step.tool not in job.state.tools:
        return False
    return not (step.output.failed and step.output.text.startswith(_NEVER_FINISHED))
