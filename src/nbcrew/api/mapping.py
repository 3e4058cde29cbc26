"""`nbcrew.map`: one run for each item."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from nbcrew.api.ask import call_of
from nbcrew.api.launch import Call, prepare, start
from nbcrew.api.run import Run
from nbcrew.context import describe
from nbcrew.definitions import Agent
from nbcrew.errors import InputError
from nbcrew.events import Output
from nbcrew.runtime.job import Ended, Handed, Job
from nbcrew.runtime.loop import converse


class Runs(Run):
    """The run of a whole map, and the list of its items' runs, in order."""

    def __init__(self, job: Job, keys: list[Any]) -> None:
        super().__init__(job)
        self.keys = keys
        self._runs = self.children

    def __len__(self) -> int:
        return len(self._runs)

    def __iter__(self) -> Iterator[Run]:
        return iter(self._runs)

    def __getitem__(self, position: int) -> Run:
        return self._runs[position]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A row for each item: its key, status and answer, and with a schema its fields."""
        rows = []
        for key, run in zip(self.keys, self._runs, strict=True):
            row = {"key": key, "status": run.status, "text": run.text, "reason": run.reason}
            fields = {f"data_{k}" if k in row else k: v for k, v in _fields(run.data).items()}
            rows.append(row | fields)
        return rows

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self.rows)


def map(
    agent: str | Agent,
    task: str,
    items: Iterable[Any],
    *context: object,
    concurrency: int = 16,
    **options: Any,
) -> Runs:
    """Run `task` once for each item of a list, a dict or a groupby. Its name there is `item`.

    One failure loses nothing else, and running it again pays only for what is missing.
    """
    if not isinstance(concurrency, int) or concurrency < 1:
        raise InputError(f"concurrency can't be {concurrency!r}. Give a whole number above zero.")
    pairs, keyed = _pairs(items)
    call = call_of(agent, task, context, options)
    if len(call.agents) != 1 or call.options.continue_:
        raise InputError("map starts new runs of one agent. Name one, and leave out continue_.")
    return _map(call, pairs, keyed, concurrency)


def _map(call: Call, pairs: list[tuple[Any, Any]], keyed: bool, concurrency: int) -> Runs:
    tree, (each,), shared = prepare(call)
    task = call.task
    tree.at_once(concurrency)
    root = Job(tree, Agent("map", title=f"{each.title or each.name}, for each item"), task, shared)
    work = {}
    for key, item in pairs:
        handed = Handed(dict(shared.pieces), shared.variables | {"item": item}, shared.memos)
        child = Job(tree, each, task, handed, root, label=str(key))
        work[child] = partial(_one, key=str(key) if keyed else None)
    start(root, partial(_all, work=work), partial(_map, call.afresh(), pairs, keyed, concurrency))
    runs = Runs(root, [key for key, _ in pairs])
    runs._settle()
    return runs


def _pairs(items: Any) -> tuple[list[tuple[Any, Any]], bool]:
    """Each item with its key, and whether the keys are more than positions."""
    if isinstance(items, Mapping):
        return list(items.items()), True
    if "GroupBy" in type(items).__name__:
        return list(iter(items)), True
    if isinstance(items, str) or hasattr(items, "columns") or not isinstance(items, Iterable):
        raise InputError(f"Can't map over a {type(items).__name__}. Give a list, dict or groupby.")
    return list(enumerate(items)), False


async def _one(job: Job, key: str | None) -> str:
    await job.take_slot()  # first, so that only the items in hand are described
    handed = job.handed
    if key is not None and job.tree.share == "values":
        handed.pieces["the item's key"] = Output(key)
    handed.pieces["item"] = Output(describe(handed.variables["item"], job.tree.share))
    return await converse(job)


async def _all(job: Job, work: dict[Job, Any]) -> str:
    await job.wait_for([child.start(each) for child, each in work.items()])
    missing = [child.state for child in work if child.state.status != "done"]
    text = f"{len(work) - len(missing)} of {len(work)} items were answered."
    if missing:
        job.near_a_limit()  # raises if it was the cost limit that ended them
        if len(missing) == len(work):
            raise Ended(missing[0].status, f"No item was answered. {missing[0].reason}")
        job.notice(f"{len(missing)} not answered; run it again for those. {missing[0].reason}")
    return text


def _fields(data: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(data) and not isinstance(data, type):
        return dataclasses.asdict(data)
    if hasattr(data, "model_dump"):
        return dict(data.model_dump())
    return {} if data is None else {"data": data}
