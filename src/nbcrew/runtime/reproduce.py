"""Running a run's code again in a fresh worker, to see whether its evidence holds."""

from dataclasses import dataclass

from nbcrew.runtime.bench import Bench
from nbcrew.runtime.calls import Caller
from nbcrew.runtime.job import Job
from nbcrew.runtime.loop import converse
from nbcrew.runtime.scope import RunScope
from nbcrew.runtime.thread import Thread
from nbcrew.tools import toolbox

IN_WORKER = ("run_python", "run_cells", "audit")


@dataclass(frozen=True)
class Reproduction:
    agent: str
    step: int
    same: bool
    then: str
    now: str

    def __repr__(self) -> str:
        return f"<{self.agent}, step {self.step}: {'same' if self.same else 'different'} output>"


async def reproduce(job: Job, only_cited: bool) -> list[Reproduction]:
    """Steps before a cited one run too, since it may rest on them."""
    cited = {finding.step for finding in job.state.findings if finding.step}
    steps = [step for step in job.state.steps if step.tool in IN_WORKER and step.output]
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
            now = (await caller.output_of(step.tool, step.arguments)).text
            then = step.output.text if step.output else ""
            if step.number in cited or not only_cited:
                results.append(Reproduction(job.agent.name, step.number, now == then, then, now))
    finally:
        scope.bench.release(keep=False)
    return results
