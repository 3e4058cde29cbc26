"""A run's conversation: the one gate that all text passes on its way to a model."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from nbcrew.audit.numbers import Evidence
from nbcrew.context import clip
from nbcrew.definitions import Agent
from nbcrew.errors import InputError
from nbcrew.events import Image
from nbcrew.models import Message
from nbcrew.runtime.job import EarlierChild, Job
from nbcrew.store import Store

COMPACTED = 300  # characters left of an old tool output when the context is full
RUN_ID = re.compile(r"[0-9a-f]{10}")

_unstored: dict[str, dict[str, Any]] = {}  # threads that the disk refused


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


@dataclass(frozen=True)
class Past:
    """An ended run, as much of it as continuing needs."""

    run: str
    agent: Agent
    options: dict[str, Any]  # those of its call that go on binding it
    variables: list[str]  # the names of its context
    paths: list[str]
    steps: list[tuple[str, dict[str, Any]]]  # a step that failed has no arguments
    children: dict[str, EarlierChild]  # by handle
    messages: list[Message]
    shown: list[tuple[str, str, list[str]]]

    @staticmethod
    def load(store: Store, run: str) -> Past:
        stored = RUN_ID.fullmatch(run) and (_unstored.get(run) or store.read("threads", run))
        if not stored:
            raise InputError(f"There is no conversation {run!r} to continue. See %agents runs.")
        messages = [Message.from_json(each) for each in stored["messages"]]
        agent = Agent.from_json(stored["agent"])
        children = {name: EarlierChild(**each) for name, each in stored["children"].items()}
        rebuilt: dict[str, Any] = {"agent": agent, "messages": messages, "children": children}
        return Past(run, **stored | rebuilt)


class Thread:
    def __init__(self, job: Job, past: Past | None) -> None:
        self._job = job
        self.messages = list(past.messages) if past else []
        self.evidence = Evidence()
        self._shown: list[tuple[str, str, list[str]]] = []
        self._parts: list[tuple[str, str]] = []  # a digest of each thing shown, by its name
        self._explained = False
        for text, typed, untraced in past.shown if past else ():
            self.saw(text, "an earlier turn", typed=typed, untraced=untraced)

    def say(self, text: str, images: tuple[Image, ...] = ()) -> None:
        self.messages.append(Message("user", self._job.tree.mask(text), images))
        self._depends_on_figures(images)

    def result(self, call_id: str, text: str, images: tuple[Image, ...], failed: bool) -> None:
        masked = self._job.tree.mask(text)
        self.messages.append(Message("tool", masked, images, call_id=call_id, failed=failed))
        self._depends_on_figures(images)

    def saw(
        self,
        text: str,
        source: str,
        step: int | None = None,
        typed: str = "",
        untraced: Collection[str] = (),
    ) -> None:
        """Note something that the model was shown, for tracing numbers and explaining a miss."""
        text = self._job.tree.mask(text)
        self.evidence.add(text, source, step, typed, untraced)
        self._shown.append((text, typed, list(untraced)))
        self.depends_on(source, text)

    def depends_on(self, name: str, value: object) -> None:
        self._parts.append((name, self._job.tree.store.digest(value)))

    @property
    def fingerprint(self) -> str:
        return digest(self._parts)

    def explain_miss(self) -> None:
        """Say what differs from the last time that this task was run, once."""
        if self._explained:
            return
        self._explained = True
        last = self._job.tree.store.read("replies", self._place())
        for (name, now), (_, then) in zip(self._parts, last["parts"] if last else (), strict=False):
            if now != then:
                self._job.notice(f"Not replayed from here on: {name} changed since the last run.")
                return

    def compact(self) -> bool:
        """Shorten old tool output, or else the newest. False if there is none to shorten."""
        last_turn = max((n for n, m in enumerate(self.messages) if m.calls), default=0)
        tools = [n for n, message in enumerate(self.messages) if message.role == "tool"]
        for places, room in (([n for n in tools if n < last_turn], COMPACTED), (tools, 2000)):
            long = [n for n in places if len(self.messages[n].text) > room + 200]
            for n in (chosen := long + [n for n in places if self.messages[n].images]):
                message = self.messages[n]
                self.messages[n] = replace(message, text=clip(message.text, room), images=())
            if chosen:
                return True
        return False

    def save(self) -> None:
        job, tree = self._job, self._job.tree
        self._close_open_calls()
        options = tree.options.narrowing | {"share": tree.share}
        tools = job.state.tools if job.delegated else tree.options.tools
        steps = [
            (step.tool, step.arguments if step.output and not step.output.failed else {})
            for step in job.state.steps
        ]
        children = job.earlier_children | {
            name: EarlierChild(each.id, list(each.state.tools), each.memo, each.untraced)
            for name, each in job.children.items()
        }
        stored = {
            "agent": tree.masked_json(job.agent.to_json()),
            "options": {**options, "tools": tools},
            "variables": list(job.handed.variables),
            "paths": [str(path) for path in tree.named_paths],
            "steps": [*job.earlier_steps, *steps],
            "children": {name: each._asdict() for name, each in children.items()},
            "messages": [message.to_json() for message in self.messages],
            "shown": self._shown,
        }
        if not tree.store.write("threads", job.id, stored):
            _unstored[job.id] = stored
        # Beside the recordings, so that it travels with them and explains a miss in CI too.
        if job.state.turns and tree.catalog.settings.replay == "auto":
            tree.store.write("replies", self._place(), {"parts": self._parts})

    def _depends_on_figures(self, images: tuple[Image, ...]) -> None:
        if images:
            self.depends_on("a figure", images)

    def _close_open_calls(self) -> None:
        # Providers refuse a conversation in which a call has no result.
        if self.messages and self.messages[-1].calls:
            for call in self.messages[-1].calls:
                self.result(call.id, "The run ended before this call did.", (), failed=True)

    def _place(self) -> str:
        return digest([(job.handle, job.task, [*job.handed.pieces]) for job in self._job.lineage()])
