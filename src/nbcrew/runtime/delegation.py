"""An agent's children. Each sees its task and what it was handed, and nothing else."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial

from nbcrew.context import describe
from nbcrew.definitions import Agent
from nbcrew.errors import ToolError, did_you_mean
from nbcrew.events import Output
from nbcrew.runtime.briefing import MAX_DEPTH, depth, prompt
from nbcrew.runtime.job import Handed, Job
from nbcrew.runtime.thread import Past, Thread

Converse = Callable[..., Awaitable[str]]


class Children:
    def __init__(self, job: Job, thread: Thread, converse: Converse) -> None:
        self._job, self._thread, self._converse = job, thread, converse
        self._collected: set[str] = set()

    def delegate(
        self,
        task: str,
        name: str | None,
        context: Sequence[str],
        resume: str | None,
        tools: Sequence[str] | None,
    ) -> str:
        job, catalog = self._job, self._job.tree.catalog
        at_most: Collection[str] | None = None if tools is None else catalog.expand_tools(tools)
        past = None
        if resume:
            if resume in job.earlier_children:
                run, at_most, *_ = job.earlier_children[resume]
            elif (earlier := self.find(resume)).finished.done():
                run, at_most = earlier.id, earlier.state.tools
            else:
                raise ToolError(f"{resume} is still running. Steer it, or wait for it first.")
            past = Past.load(job.tree.store, run)
            agent = past.agent
        elif name:
            if name not in (edges := catalog.delegates_of(job.agent)):
                raise ToolError(
                    f"You can't delegate to {name!r}.{did_you_mean(name, edges)} "
                    f"You can to: {', '.join(edges) or 'a one-off helper (leave out `agent`)'}."
                )
            agent = catalog.agent(name)
        else:
            default = catalog.expand_tools(["default"])
            wanted = [t for t in job.state.tools if t in default] if at_most is None else at_most
            agent = Agent("helper", "A one-off helper.", prompt("helper"), tools=tuple(wanted))
            at_most = job.state.tools
        return self.start(agent, task, self._hand(context), past, at_most)

    def start(
        self,
        agent: Agent,
        task: str,
        handed: Handed,
        past: Past | None = None,
        at_most: Collection[str] | None = None,
    ) -> str:
        if depth(self._job) >= MAX_DEPTH:
            raise ToolError(f"Delegation goes {MAX_DEPTH} levels deep. Do this part yourself.")
        child = Job(self._job.tree, agent, task, handed, self._job, delegated=True)
        child.doubted = [n.written for n in self._thread.evidence.trace(task) if not n.source]
        return child.start(partial(self._converse, past=past, at_most=at_most)).handle

    def find(self, handle: str) -> Job:
        children = self._job.children
        if handle not in children:
            raise ToolError(
                f"You started no run {handle!r}.{did_you_mean(handle, children)} "
                f"Yours are: {', '.join(children) or 'none'}."
            )
        return children[handle]

    def uncollected(self) -> list[Job]:
        return [job for name, job in self._job.children.items() if name not in self._collected]

    async def wait_for(self, handles: Sequence[str] | None) -> str:
        jobs = [self.find(handle) for handle in handles] if handles else self.uncollected()
        await self._job.wait_for(jobs)
        self._collected.update(job.handle for job in jobs)
        memos = [f"Run id: {job.handle}\n{job.memo}" for job in jobs]
        return "\n\n".join(memos) or "No run of yours is waiting to be collected."

    def _hand(self, names: Sequence[str]) -> Handed:
        job, handed = self._job, Handed()
        memos, variables = job.handed.memos | job.children, job.bench.variables
        for name in names:
            if name in memos:
                handed.memos[name] = memos[name]
            elif earlier := job.earlier_children.get(name):
                handed.pieces[name], handed.doubted[name] = Output(earlier.memo), earlier.untraced
            elif name in job.handed.pieces or name in variables:
                piece = job.handed.pieces.get(name)
                handed.pieces[name] = piece or Output(describe(variables[name], job.tree.share))
                handed.doubted[name] = job.handed.doubted.get(name, [])
                if name in variables:
                    handed.variables[name] = variables[name]
            else:
                known = [*memos, *job.earlier_children, *job.handed.pieces, *variables]
                raise ToolError(
                    f"{name!r} is no variable, run id or piece of your own context."
                    f"{did_you_mean(name, known)}"
                )
        return handed
