"""From a call to a running tree: all that must be done on the user's thread, before a request."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from nbcrew.api.continuing import Turns, continued
from nbcrew.api.handing import Body, Named, hand, hand_cells
from nbcrew.api.run import Run
from nbcrew.definitions import Agent, Catalog, load_catalog
from nbcrew.display import open_view
from nbcrew.errors import InputError, did_you_mean
from nbcrew.events import Answer
from nbcrew.host import Host, current_host
from nbcrew.runtime.job import Ended, Handed, Job
from nbcrew.runtime.loop import converse
from nbcrew.runtime.options import PERMISSIONS, Options
from nbcrew.runtime.thread import Past
from nbcrew.runtime.tree import Tree

Work = Callable[[Job], Awaitable[str]]

_going: WeakValueDictionary[str, Job] = WeakValueDictionary()  # --continue waits for these


@dataclass(frozen=True)
class Call:
    """What the user asked for."""

    agents: Sequence[str | Agent]
    task: str
    context: Sequence[Named | Callable[[], Named]] = ()
    options: Options = field(default_factory=Options)
    body: Body | None = None
    host: Host = field(default_factory=current_host)
    described: bool = False  # the agent's instructions already describe the variables

    def afresh(self) -> Call:
        """What a click on "run again, fresh" asks for."""
        return replace(self, options=replace(self.options, fresh=True, bg=True))


def launch(call: Call) -> Run:
    """Start the run. Bad input raises here, before anything is shown or sent."""
    tree, agents, handed = prepare(call)
    if len(agents) > 1:
        if call.options.continue_:
            raise InputError("--continue goes on with one agent. Name only one.")
        crew = Agent("crew", title=", ".join(agent.title or agent.name for agent in agents))
        work = partial(_side_by_side, agents=agents)
        return start(Job(tree, crew, call.task, handed), work, partial(launch, call.afresh()))

    agent, past = agents[0], None
    turns = Turns(tree, agent.name, call.task)
    if earlier := turns.earlier_run():
        if going := _going.get(earlier):
            Run(going)._join()
        past = Past.load(tree.store, earlier)
        agent = past.agent
        if (options := continued(call.options, tree, past)) != call.options:
            tree, _, handed = prepare(replace(call, options=options))
        current = call.host.variables()
        carried = {name: current[name] for name in past.variables if name in current}
        handed.variables = carried | handed.variables
        tree.named_paths += map(Path, past.paths)
    job = Job(tree, agent, call.task, handed)
    _going[job.id] = job
    if not call.options.dry_run:
        turns.note(job.id)
        tree.on_close.append(lambda: None if _began(job) else turns.forget())
    return start(job, partial(converse, past=past), partial(launch, call.afresh()))


def prepare(call: Call) -> tuple[Tree, list[Agent], Handed]:
    host, options = call.host, call.options
    catalog = load_catalog(host.folder)
    agents = [catalog.agent(each) for each in call.agents]
    _check_names(catalog, options)
    if call.body and call.body.run and call.body.ran is None:
        call.body.ran = host.run_cell(call.body.source)
    tree = Tree(host, catalog, options)
    # After `--run`, since the cell may make or replace what is named.
    context = [each() if callable(each) else each for each in call.context]
    tree.look_at(host.variables() | {each.name: each.value for each in context})
    handed = hand(tree, context)
    hand_cells(tree, handed, call.body)
    if call.described:
        handed.pieces = {k: v for k, v in handed.pieces.items() if k not in handed.variables}
    return tree, agents, handed


def start(job: Job, work: Work, again: Callable[[], object], shown: bool = True) -> Run:
    """Show a root run and set it going. `again` is what "run again, fresh" does."""
    tree, options = job.tree, job.tree.options
    if job.handed.variables and _may_run_code(job):
        from nbcrew.worker import Parcel

        tree.parcel = Parcel(job.handed.variables)
    for notice in tree.catalog.notices:
        job.notice(notice, "warning")
    if options.cells:
        job.notice(f"Cells are from {tree.notebook.source}.")
    if shown:
        detail: Any = options.trace or tree.catalog.settings.trace or "full"
        view = open_view(tree.trace, tree.host, _Controls(job, again), detail)
        tree.listeners.append(view.update)
        tree.on_close.append(view.close)
        tree.desk.has_buttons = view.takes_answers
    # Set before the run starts, so that a quick first call to the kernel isn't turned away.
    tree.desk.main_thread_waits = not tree.in_background
    return Run(job.start(work))


def _began(job: Job) -> bool:
    """Whether it left a conversation worth continuing."""
    return bool(job.state.turns or (job.state.model and job.state.status != "failed"))


def _may_run_code(job: Job) -> bool:
    tree, options = job.tree, job.tree.options
    tools = tree.catalog.resolve_tools(job.agent, options.tools, options.allow).names
    sends_values = tree.share == "values" and not options.dry_run
    return sends_values and not {"run_python", "run_cells", "audit", "delegate"}.isdisjoint(tools)


def _check_names(catalog: Catalog, options: Options) -> None:
    catalog.expand_tools(options.tools or ())
    for word in options.allow:
        if word not in PERMISSIONS and not word.startswith("mcp__"):
            raise InputError(
                f"Can't allow {word!r}.{did_you_mean(word, PERMISSIONS)} "
                f"Use {', '.join(PERMISSIONS)} or mcp__SERVER__TOOL."
            )


async def _side_by_side(job: Job, agents: list[Agent]) -> str:
    children = [Job(job.tree, each, job.task, job.handed, job).start(converse) for each in agents]
    await job.wait_for(children)
    text = job.gather_memos(children)
    for child in children:
        if child.state.status != "done":
            raise Ended(child.state.status, f"{child.agent.name}: {child.state.reason}", text)
    return text


class _Controls:
    """What the card's buttons do."""

    def __init__(self, job: Job, again: Callable[[], object]) -> None:
        self._job, self._tree, self._again = job, job.tree, again

    def stop(self, run_id: str) -> None:
        if job := self._tree.jobs.get(run_id):
            job.stop()

    def steer(self, run_id: str, text: str) -> None:
        if job := self._tree.jobs.get(run_id):
            job.steer(text)

    def answer(self, question_id: str, answer: Answer) -> None:
        self._tree.desk.answer(question_id, answer)

    def insert(self, source: str) -> None:
        self._tree.host.insert_cells([source])

    def follow_up(self, text: str) -> None:
        job, kept = self._job, self._tree.options.narrowing
        if job.state.model:
            context = [Named(*item) for item in job.handed.variables.items()]
            options = Options(**kept, bg=True, continue_=job.id)
            launch(Call([job.agent], text, context, options, host=self._tree.host, described=True))
        else:
            memo = [Named("memo", Run(job))]
            launch(Call(["lead"], text, memo, Options(**kept, bg=True), host=self._tree.host))

    def rerun_fresh(self) -> None:
        self._again()
