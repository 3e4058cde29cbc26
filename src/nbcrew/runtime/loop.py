"""The loop: ask the model, carry out its calls, and go on until its answer can stand."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import AsyncExitStack
from dataclasses import replace

from nbcrew import events
from nbcrew.definitions import McpServer
from nbcrew.errors import ContextFull, ToolError
from nbcrew.models import Model, Reply, Request, ToolSpec
from nbcrew.models.replay import NotRecorded
from nbcrew.runtime import briefing
from nbcrew.runtime.briefing import prompt
from nbcrew.runtime.calls import Caller, presentable
from nbcrew.runtime.choice import choose_model
from nbcrew.runtime.job import Ended, Job
from nbcrew.runtime.scope import RunScope
from nbcrew.runtime.structured import Shape
from nbcrew.runtime.thread import Past, Thread
from nbcrew.tools import toolbox
from nbcrew.tools.tool import Tool

TRIES = 3  # at an answer that is empty, cut off or not in the schema


async def converse(
    job: Job, past: Past | None = None, at_most: Collection[str] | None = None
) -> str:
    """The work of an agent's run. It goes on from `past`, with no tool beyond `at_most`."""
    tree = job.tree
    await job.wait_for(list(job.handed.memos.values()))
    await job.take_slot()
    model = await choose_model(job)
    kit = briefing.choose_tools(job, model.small, at_most)
    if model.small and job.runs_a_task_file and "run_python" in kit.names:
        briefing.put_task_last(job)
    tools = {name: toolbox.find(name) for name in kit.names}
    async with AsyncExitStack() as stack:
        servers = tree.catalog.servers_of(job.agent)
        if servers and tree.share == "schema":
            job.notice("MCP tools withheld, since only the schema is shared.")
        else:
            for server in servers:
                tools = await _tools_of(server, job, stack) | tools
        conversation = Conversation(job, model, tools, past)
        conversation.brief(kit.origin)
        if tree.options.dry_run:
            return briefing.preview(model.name, conversation.request())
        stack.callback(conversation.close)
        if past:
            job.earlier_steps, job.earlier_children = past.steps, past.children
            await job.bench.inherit(past.run)
        if "run_python" in tools and job.parent is None:
            job.bench.start()  # behind the model's first reply; children wait until they need one
        return await conversation.run()


async def _tools_of(server: McpServer, job: Job, stack: AsyncExitStack) -> dict[str, Tool]:
    from nbcrew.tools.mcp import connect

    try:
        return {tool.name: tool for tool in await stack.enter_async_context(connect([server]))}
    except ToolError as error:
        job.notice(f"{error} The run goes on without its tools.", "warning")
        return {}


class Conversation:
    def __init__(self, job: Job, model: Model, tools: dict[str, Tool], past: Past | None) -> None:
        self.job, self.model = job, model
        self.thread = Thread(job, past)
        self._scope = RunScope(job, self.thread, converse)
        self._caller = Caller(job, self.thread, self._scope, tools, model.small)
        options = job.tree.options
        self._shape = Shape(options.schema) if options.schema and not job.delegated else None
        self._base = Request(
            job.tree.mask(briefing.system_prompt(job, tools, model.small)),
            (),
            tuple(ToolSpec(t.name, t.description, t.parameters) for t in tools.values()),
            (None if job.delegated else options.thinking)
            or job.agent.thinking
            or job.tree.catalog.settings.thinking,
            loaded=tuple(job.handed.variables),
        )
        self._constrained = not tools  # to the schema, which would leave no room for calls
        self._failures = 0
        self._challenged = self._warned = False

    async def run(self) -> str:
        job, turns = self.job, self.job.limit("max_turns")
        for left in range(turns, 0, -1):
            await job.take_slot()
            self._pass_on_notes(wrap_up=job.near_a_limit() or left == 1 < turns)
            reply = await self._reply()
            if reply.message.calls:
                self.thread.messages.append(reply.message)
                await self._caller.carry_out(reply.message.calls)
            elif objection := await self._objection(reply, may_challenge=left > 2):
                self.thread.say(objection)
            elif not job.notes:
                return reply.message.text
        raise Ended(
            "limit", f"Reached the limit of {turns} turns. Raise --max-turns, or --continue."
        )

    def brief(self, tools_origin: str) -> None:
        job, thread = self.job, self.thread
        names = tuple(tool.name for tool in self._base.tools)
        thread.depends_on("the model", (self.model.name, self._base.thinking))
        thread.depends_on("the list of tools", names)
        thread.saw(job.agent.instructions, "the instructions")
        thread.saw(job.tree.catalog.settings.instructions, "the standing instructions")
        memos = job.handed.memos
        pieces = job.handed.pieces | {k: events.Output(v.memo) for k, v in memos.items()}
        if self.model.small and "run_python" in names:
            pieces |= briefing.sketches(job)
        pieces = {k: presentable(v, job.tree.mask, None) for k, v in pieces.items()}
        doubted = job.handed.doubted | {label: memo.untraced for label, memo in memos.items()}
        for label, piece in pieces.items():
            thread.saw(piece.text, label, untraced=doubted.get(label, ()))
        thread.saw(job.task, "the task", untraced=job.doubted)
        text = briefing.opening(job.task, pieces)
        # A small model that is told of the schema now writes JSON in place of code.
        if self._shape and (self._constrained or not self.model.small):
            text += f"\n\n{self._shape.request}"
        thread.say(text, tuple(image for piece in pieces.values() for image in piece.images))
        thread.depends_on("the system prompt or a tool's description", self._base)
        given = tuple(events.Given(label, piece.text) for label, piece in pieces.items())
        job.tree.emit(
            events.Briefed(job.id, self.model.name, names, tools_origin, given, self.model.small)
        )

    def close(self) -> None:
        """However the run ends, its last words are traced and it can be continued."""
        job = self.job
        job.numbers = self.thread.evidence.trace(job.tree.mask(job.state.text))
        self.thread.save()

    def request(self) -> Request:
        request = replace(self._base, messages=tuple(self.thread.messages))
        schema = self._shape.json_schema if self._shape else None
        if schema and self._constrained:
            return replace(request, schema=schema, final=True)
        if self.model.small:  # it is led through its turns, so what leads it must know the goal
            return replace(request, schema=schema, final=self._warned)
        return request

    def _pass_on_notes(self, wrap_up: bool) -> None:
        while self.job.notes:
            note = self.job.notes.pop(0)
            self.job.notice(f"Steered: {note}")
            self.thread.saw(note, "a steering note")
            self.thread.say(note)
        if wrap_up and not self._warned:
            self._warned = True
            self.job.notice("Near a limit, so the agent was told to wrap up.", "warning")
            if not self.model.small:  # it is made to answer, and would take words for a new task
                self.thread.say(prompt("wrap_up"))

    async def _reply(self) -> Reply:
        job = self.job
        while True:
            try:
                reply = await self.model.reply(self.request(), _Stream(job))
                break
            except NotRecorded:
                self.thread.explain_miss()
                raise
            except ContextFull:
                if not self.thread.compact():
                    raise Ended(
                        "limit",
                        f"The context of {self.model.name} is full. Send fewer cells or "
                        "variables, or use a model with a longer one.",
                    ) from None
                job.notice("The context was full, so older tool output was shortened.")
        if reply.recorded_at is None:
            self.thread.explain_miss()
            for each in job.lineage():
                each.cost += reply.usage.priced_cost
        text, thinking = job.tree.mask(reply.message.text), job.tree.mask(reply.thinking)
        job.tree.emit(events.TurnEnded(job.id, text, thinking, reply.usage, reply.recorded_at))
        return reply

    async def _objection(self, reply: Reply, may_challenge: bool) -> str | None:
        """Why this reply can't be the answer yet, in words for the model."""
        job, text = self.job, self.job.tree.mask(reply.message.text)
        if text.strip():
            self.thread.messages.append(reply.message)
        if reply.cut_off:  # with no text too, when it was thinking or writing a call
            return self._try_again("The model's answer was cut off.", prompt("cut_off"))
        if not text.strip():
            return self._try_again("The model's reply was empty.", prompt("empty"))
        if uncollected := self._scope.children.uncollected():
            memos = await self._scope.wait_for(None)
            doubts = [number for child in uncollected for number in child.untraced]
            self.thread.saw(memos, "a memo", untraced=doubts)
            return f"{prompt('late_memos')}\n\n{memos}"
        numbers = self.thread.evidence.trace(text)
        untraced = dict.fromkeys(number.written for number in numbers if number.source is None)
        if untraced and may_challenge and not (self._challenged or self._warned):
            self._challenged = True
            self._constrained = not self._base.tools
            return prompt("untraced").format(numbers=", ".join(untraced))
        if self._shape:
            try:
                job.data = self._shape.parse(text)
            except ValueError as error:
                self._constrained = True
                problem = f"The answer doesn't fit the schema. {error}"
                return self._try_again(problem, f"{problem} {self._shape.request}")
        return None

    def _try_again(self, problem: str, objection: str) -> str:
        self._failures += 1
        if self._failures >= TRIES:
            raise Ended("failed", f"{problem} That made {TRIES} tries: use another model.")
        return objection


class _Stream:
    """Turns what a model says while it replies into events."""

    def __init__(self, job: Job) -> None:
        self._job = job

    def stream(self, text: str, thinking: str) -> None:
        if self._job.state.activity:
            self._job.report("")
        self._job.tree.emit(events.Streamed(self._job.id, text, thinking))

    def drop_draft(self) -> None:
        self._job.tree.emit(events.DraftDropped(self._job.id))

    def notice(self, text: str) -> None:
        self._job.notice(text)

    def progress(self, text: str) -> None:
        self._job.report(text)
