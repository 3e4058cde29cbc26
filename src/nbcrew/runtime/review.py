"""The full review, in a fixed order, so that it asks no planning of a small model."""

from collections.abc import Sequence

from nbcrew.audit.live import candidates
from nbcrew.definitions import Agent
from nbcrew.errors import ToolError
from nbcrew.events import Finding, Found, Output, Superseded
from nbcrew.runtime.briefing import prompt
from nbcrew.runtime.job import Ended, Handed, Job
from nbcrew.runtime.loop import converse
from nbcrew.tools.review import check_live, check_source, listed

REVIEWERS = ("researcher", "statistician", "fact_checker")


async def review(job: Job, agents: Sequence[Agent], live: bool) -> str:
    """`agents` are the REVIEWERS, or none for the audit alone. `live`: this kernel's notebook."""
    audited = await _audit(job, live)
    if not agents:
        count = len(job.state.findings)
        return f"The audit has {count or 'no'} finding{'' if count == 1 else 's'}."

    def begin(agent: Agent, role: str, handed: Handed) -> Job:
        return Job(job.tree, agent, prompt(f"review_{role}"), handed, job).start(converse)

    first = [begin(a, role, job.handed) for a, role in zip(agents[:2], REVIEWERS, strict=False)]
    await job.wait_for(first)
    if all(each.state.status != "done" for each in first):
        raise Ended(first[0].state.status, f"{first[0].agent.name}: {first[0].state.reason}")
    memos = job.handed.memos | {each.handle: each for each in first}
    pieces = job.handed.pieces | {"the audit": Output(audited)}
    checker = begin(agents[2], REVIEWERS[2], Handed(pieces, job.handed.variables, memos))
    await job.wait_for([checker])
    if checker.state.status == "done" and "record_finding" in checker.state.tools:
        for each in first:
            job.tree.emit(Superseded(each.id))
    text = _standing(job)
    # A small model's memo is too often wrong to head the review. It stays on its own card.
    if not checker.state.small_model:
        text += "\n\n"
        job.numbers = checker.numbers_quoted(at=len(text))
        text += checker.state.text
    for each in (checker, *first):
        if each.state.status != "done":
            reason = f"The review is incomplete. {each.agent.name}: {each.state.reason}"
            raise Ended(each.state.status, reason, text)
    return text


def _standing(job: Job) -> str:
    """Which findings rest on a check or a step that ran, and which are still open."""
    groups: dict[str, list[str]] = {"Reproduced": [], "Open": []}
    for finding in (each for run in job.state.walk() for each in run.findings):
        if finding.verdict != "supported":
            name = finding.kind + (f" in cell {finding.cell}" if finding.cell else "")
            groups["Reproduced" if finding.verdict in (None, "refuted") else "Open"].append(name)
    lines = [f"**{group}:** {', '.join(names)}." for group, names in groups.items() if names]
    return "\n\n".join(lines) or "No findings."


async def _audit(job: Job, live: bool) -> str:
    """Put the audit's findings on the card, and return what a model may be told of them."""
    tree = job.tree
    findings = await check_source(tree.notebook, tree.host if live else None)
    names = candidates(job.bench.variables)
    try:
        if names or tree.setup:
            job.report("Checking the data and the fitted models")
            worker = await job.bench.worker()
            findings += await check_live(worker, job.limit("code_timeout"), tree.notebook, names)
    except ToolError as error:
        if tree.setup:
            raise Ended("failed", f"The file's code could not be run. {error}") from None
        job.notice(f"The data and the fitted models were not checked. {error}", "warning")
    for cell, cause in job.bench.failed_cells.items():
        findings.append(Finding("failed-cell", "error", f"It fails when run: {cause}", cell))
    job.bench.release(keep=False)
    for finding in findings:
        tree.emit(Found(job.id, tree.masked(finding)))
    if tree.share == "schema":  # a message may quote a value
        return "\n".join(f"- {each.severity}, {each.kind}, cell #{each.cell}" for each in findings)
    return listed(findings)
