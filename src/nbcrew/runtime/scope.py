"""The policy behind each thing that a tool may see and do."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from nbcrew.definitions import Agent, Skill
from nbcrew.errors import ToolError
from nbcrew.events import Finding, Found, Question
from nbcrew.runtime.delegation import Children, Converse
from nbcrew.runtime.job import Handed, Job
from nbcrew.runtime.thread import Thread, digest
from nbcrew.trace import CODE_TOOLS

if TYPE_CHECKING:
    from nbcrew.context import Notebook
    from nbcrew.worker import Worker

T = TypeVar("T")


class RunScope:
    """Implements `tools.scope.Scope` for one run."""

    def __init__(self, job: Job, thread: Thread, converse: Converse) -> None:
        self._job, self._tree, self._thread = job, job.tree, thread
        self.children = Children(job, thread, converse)
        self.bench = job.bench
        self.catalog, self.store, self.host = job.tree.catalog, job.tree.store, job.tree.host
        self.share, self.only_paths = job.tree.share, job.tree.only_paths
        self.code_timeout: float = job.limit("code_timeout")
        self.notice, self.report = job.notice, job.report

    @property
    def variables(self) -> Mapping[str, object]:
        return self.bench.variables

    @property
    def notebook(self) -> Notebook:
        if self._tree.notebook.cells:
            self.notice(f"Cells are from {self._tree.notebook.source}.")
        return self._tree.notebook

    @property
    def skills(self) -> Sequence[Skill]:
        return self.catalog.skills_of(self._job.agent)

    async def worker(self) -> Worker:
        return await self.bench.worker()

    async def approve(
        self, permission: str, title: str, detail: str, language: str, *, always: bool = False
    ) -> None:
        desk, mask = self._tree.desk, self._tree.mask
        if always or not desk.granted(permission):
            shown = mask(detail)
            title += "" if shown == detail else " (Text that looks like a secret is masked here.)"
            question = Question("", mask(title), shown, language)
            with self._job.waiting("Waiting for your approval"):
                await desk.approve(self._job.id, permission, question, always)

    async def ask(self, question: str) -> str:
        key, replay = digest(self._thread.fingerprint, question), self.catalog.settings.replay
        reads = replay != "off" and not self._tree.options.fresh
        if reads and (recorded := self.store.read("replies", key)):
            return str(recorded["answer"])
        with self._job.waiting("Waiting for your answer"):
            asked = Question("", self._tree.mask(question))
            answer = await self._tree.desk.ask(self._job.id, asked)
        if answer is None:
            raise ToolError(
                "Nobody is there to answer. Choose for yourself, and say what you chose."
            )
        if replay != "off":
            self.store.write("replies", key, {"answer": self._tree.mask(answer.text)})
        return answer.text

    async def on_main_thread(self, work: Callable[[], T]) -> T:
        return await self._tree.desk.on_main_thread(work)

    def record(self, finding: Finding) -> Finding:
        ran = any(
            step.number == finding.step and step.tool in CODE_TOOLS and not step.output.failed
            for step in self._job.state.steps
            if step.output
        )
        if finding.verdict and not ran:
            finding = replace(finding, verdict="suspicion", step=None)
        finding = self._tree.masked(replace(finding, run=self._job.id))
        numbers = self._thread.evidence.trace(f"{finding.message}\n{finding.test}")
        if unfounded := [number.written for number in numbers if number.source is None]:
            self._job.unfounded += unfounded
            self.notice(f"In a finding, but in no output: {', '.join(unfounded)}.", "warning")
        self._tree.emit(Found(self._job.id, finding))
        return finding

    async def delegate(
        self,
        task: str,
        agent: str | None,
        context: Sequence[str],
        resume: str | None,
        tools: Sequence[str] | None,
    ) -> str:
        return self.children.delegate(task, agent, context, resume, tools)

    async def consult(self, agent: Agent, task: str, variables: Mapping[str, object]) -> str:
        handed = Handed(variables=dict(variables))
        return await self.wait_for([self.children.start(agent, task, handed)])

    async def wait_for(self, runs: Sequence[str] | None) -> str:
        return await self.children.wait_for(runs)

    def steer(self, run: str, message: str) -> None:
        child = self.children.find(run)
        if child.finished.done():
            raise ToolError(f"{run} has ended. Use delegate with resume={run!r} to go on with it.")
        child.steer(message)

    def stop(self, run: str) -> None:
        self.children.find(run).stop(f"Stopped by {self._job.agent.name}.")
