"""The full review, in a fixed order, so that it asks no planning of a small model."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

from nbcrew.audit.live import candidates
from nbcrew.context import render_cells
from nbcrew.definitions import Agent
from nbcrew.errors import ToolError
from nbcrew.events import Found, Output, Superseded, severity_rank
from nbcrew.runtime.briefing import prompt
from nbcrew.runtime.choice import choose_model
from nbcrew.runtime.corrections import corrections, is_reproduced
from nbcrew.runtime.executing import execute_cells
from nbcrew.runtime.job import Ended, Handed, Job
from nbcrew.runtime.loop import converse
from nbcrew.tools.review import NOT_CHECKED, check_live, check_source, listed

REVIEWERS = ("researcher", "statistician", "fact_checker")
AUDIT_FINDINGS = 40  # that the fact checker is told of, worst first

# A small model reads some 200 characters a second, and loses its way in a long text.
SMALL_CELLS = 2_000  # characters
SMALL_FINDINGS = 5


async def review(job: Job, agents: Sequence[Agent], execute: bool) -> str:
    """`agents` are the REVIEWERS, or none for the audit alone."""
    await _audit(job, execute)
    if not (agents and job.tree.notebook.cells):
        return corrections(job)

    # All three are settled first, so that nothing is paid for if one has no model.
    small = [await _is_small(job, agent) for agent in agents]
    first = [_begin(job, agents[n], REVIEWERS[n], small[n]) for n in (0, 1)]
    await job.wait_for(first)
    if all(each.state.status != "done" for each in first):
        raise _incomplete(first[0], corrections(job))
    checker = _begin(job, agents[2], REVIEWERS[2], small[2], first)
    await job.wait_for([checker])
    if job.tree.options.dry_run:
        return job.gather_memos([*first, checker])

    proposed = []
    if checker.state.status == "done" and "record_finding" in checker.state.tools:
        for each in first:
            # What an output shows is not dropped by a checker that records nothing at all.
            kept = [
                f for f in each.state.findings if is_reproduced(f) and not checker.state.findings
            ]
            proposed += [finding for finding in each.state.findings if finding not in kept]
            job.tree.emit(Superseded(each.id))
            for finding in kept:
                job.tree.emit(Found(each.id, finding))
    text = corrections(job, proposed) + "\n\n"
    if checker.state.small_model:
        text += "The memos are a small model's, and often wrong, so they stay on their own cards."
    elif checker.state.text:
        text += "**The fact checker's memo**\n\n"
        job.numbers += checker.numbers_quoted(at=len(text))
        text += checker.state.text
    for each in (checker, *first):
        if each.state.status != "done":
            raise _incomplete(each, text)
    return text


def _incomplete(reviewer: Job, text: str) -> Ended:
    reason = f"The review is incomplete. {reviewer.agent.name}: {reviewer.state.reason}"
    return Ended(reviewer.state.status, reason, text)


async def _audit(job: Job, execute: bool) -> None:
    """Put the audit's findings on the card."""
    tree, findings = job.tree, []
    if not tree.notebook.cells:
        job.notice("The file is empty, so nothing was checked.", "warning")
    if execute:
        findings += await execute_cells(job)
    findings += await check_source(tree.notebook, tree.host)
    names = candidates(job.bench.variables)
    try:
        if names or tree.setup:
            job.report("Checking the data and the fitted models")
            worker = await job.bench.worker()
            findings += await check_live(worker, job.limit("code_timeout"), tree.notebook, names)
    except ToolError as error:
        job.notice(f"{NOT_CHECKED} {error}", "warning")
    job.bench.release(keep=False)
    job.report("")
    for finding in sorted(findings, key=severity_rank):
        tree.emit(Found(job.id, tree.masked(finding)))


async def _is_small(job: Job, agent: Agent) -> bool:
    stand_in = copy(job)  # the review has no model of its own, and must not pass one down
    stand_in.agent = agent
    return (await choose_model(stand_in)).small


def _begin(job: Job, agent: Agent, role: str, small: bool, memos: Sequence[Job] = ()) -> Job:
    """Start one reviewer. It is shown no other's memo but `memos`."""
    tree = job.tree
    handed = Handed(memos={each.handle: each for each in memos})
    handed.pieces["cells"] = (
        _claims(job) if small else render_cells(tree.notebook.cells, tree.share)
    )
    if memos or (small and role == "statistician"):
        most = SMALL_FINDINGS if small else AUDIT_FINDINGS
        audited = listed(job.state.findings, most, messages=tree.share == "values")
        handed.pieces["the audit"] = Output(audited)
    if small:  # left to explore, it runs code that tests nothing, so it reads the audit instead
        agent = replace(agent, tools=(), delegates=())
    task = prompt(f"review_{role}_small" if small else f"review_{role}")
    return Job(tree, agent, task, handed, job).start(converse)


def _claims(job: Job) -> Output:
    """The notebook's text, without its code or plots."""
    tree = job.tree
    prose = [cell for cell in tree.notebook.cells if cell.kind == "markdown"]
    cells = prose if prose and tree.share == "values" else tree.notebook.cells
    return Output(render_cells(cells, tree.share, SMALL_CELLS).text)
