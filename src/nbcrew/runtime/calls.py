"""Carrying out a model's tool calls. Whatever goes wrong becomes a result that it can read."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from nbcrew.context import Mask, clip, steady
from nbcrew.context.render import MAX_IMAGES
from nbcrew.errors import NbcrewError, did_you_mean
from nbcrew.events import Output, StepEnded, StepStarted
from nbcrew.models import ToolCall
from nbcrew.runtime.job import Ended, Job
from nbcrew.runtime.thread import Thread, digest
from nbcrew.tools import toolbox
from nbcrew.tools.scope import Scope
from nbcrew.tools.tool import Tool
from nbcrew.trace import CODE_TOOLS

REPEATS = 3
ROOM, SMALL_ROOM = 16_000, 2_500  # characters of one result


def presentable(output: Output, mask: Mask, room: int | None) -> Output:
    """Masked before it is clipped, since half a key can't be recognised."""
    text, table = mask(output.text), output.table
    if table:
        rows = tuple(tuple(map(mask, row)) for row in table.rows)
        table = replace(table, columns=tuple(map(mask, table.columns)), rows=rows)
    return replace(output, text=clip(text, room) if room else text, table=table)


class Caller:
    def __init__(
        self, job: Job, thread: Thread, scope: Scope, tools: Mapping[str, Tool], small: bool
    ) -> None:
        self._job, self._thread, self._scope, self._tools = job, thread, scope, tools
        self._room = SMALL_ROOM if small else ROOM
        self._in_order = asyncio.Lock()
        self._last, self._repeats = "", 0

    async def carry_out(self, calls: tuple[ToolCall, ...]) -> None:
        first = len(self._job.earlier_steps) + len(self._job.state.steps) + 1
        steps = list(enumerate(calls, first))
        outputs = await asyncio.gather(*(self._step(n, call) for n, call in steps))
        for (n, call), output in zip(steps, outputs, strict=True):
            typed = "\n".join(str(value) for value in (call.arguments or {}).values())
            children = self._job.children.values()
            untraced = [number for child in children for number in child.untraced]
            memo = call.name not in CODE_TOOLS
            self._thread.saw(output.text, f"step {n}", n, typed, untraced if memo else ())
            label = f"[step {n}]\n" if "record_finding" in self._tools else ""
            text = label + (output.text or "(no output)")
            if len(output.images) > MAX_IMAGES:
                text += f"\n[Of {len(output.images)} images, you get the first {MAX_IMAGES}.]"
            self._thread.result(call.id, text, output.images[:MAX_IMAGES], output.failed)
        results = [(re.sub(r"(?m)^Run id: .*", "", each.text), each.images) for each in outputs]
        self._end_if_stuck(digest([(c.name, c.arguments) for c in calls], results), calls[0].name)

    def _end_if_stuck(self, turn: str, tool: str) -> None:
        self._repeats = self._repeats + 1 if turn == self._last else 1
        self._last = turn
        if self._repeats >= REPEATS:
            raise Ended(
                "limit",
                f"It made the same {tool} call, with the same result, {REPEATS} times running. "
                "Reword the task, or use a stronger model.",
            )

    async def output_of(self, name: str, arguments: dict[str, Any]) -> Output:
        """One call's result, as the model and the card get it."""
        try:
            # Calls that share a worker or files keep the order in which the model wrote them.
            ordered = name in toolbox.BUILT_IN and name not in toolbox.DELEGATING
            async with self._in_order if ordered else nullcontext():
                output = await self._tools[name].call(self._scope, arguments)
        except NbcrewError as error:
            output = Output(str(error), failed=True)
        except (Exception, SystemExit, KeyboardInterrupt) as error:  # these two would end the loop
            output = Output(f"{type(error).__name__}: {error}", failed=True)
        if name in CODE_TOOLS or name not in toolbox.BUILT_IN:
            output = replace(output, text=steady(output.text))
        # A memo goes whole: it is bounded by its author's reply.
        room = None if name in toolbox.DELEGATING else self._room
        return presentable(output, self._job.tree.mask, room)

    async def _step(self, number: int, call: ToolCall) -> Output:
        job, mask = self._job, self._job.tree.mask
        arguments = call.arguments or {}
        shown = job.tree.masked_json(arguments)
        job.tree.emit(StepStarted(job.id, number, mask(call.name), shown))
        output = Output("The run ended before this call did.", failed=True)
        try:
            if problem := self._problem_with(call):
                output = Output(mask(problem), failed=True)
            else:
                output = await self.output_of(call.name, arguments)
        finally:
            job.tree.emit(StepEnded(job.id, number, output))
        return output

    def _problem_with(self, call: ToolCall) -> str | None:
        if call.name not in self._tools:
            return (
                f"There is no tool {call.name!r}.{did_you_mean(call.name, self._tools)} "
                f"Your tools are: {', '.join(self._tools) or 'none'}."
            )
        if call.arguments is None:
            return f"The arguments are not a JSON object: {clip(call.raw, 200)}"
        return None
