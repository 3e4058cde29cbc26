"""The audit as a tool, and the ledger of findings."""

import asyncio
from collections.abc import Sequence
from typing import Literal

from nbcrew.audit import audit_notebook, unsilenced
from nbcrew.audit.live import candidates
from nbcrew.context import Notebook
from nbcrew.errors import ToolError, did_you_mean
from nbcrew.events import Finding, Severity, severity_rank
from nbcrew.host import Host
from nbcrew.tools.scope import Scope
from nbcrew.worker import Worker

MOST_LISTED = 60
NOT_CHECKED = "The data and the fitted models were not checked."


class Executed(Notebook):
    """A file whose code each worker runs first, so that its variables are there and only there."""


async def audit(scope: Scope, target: str | None = None) -> str:
    """Run automatic statistical checks on the notebook and its data, or on one variable."""
    notebook, names = scope.notebook, candidates(scope.variables)
    executed = isinstance(notebook, Executed)

    async def live(targets: list[str] | None) -> list[Finding]:
        return await check_live(await scope.worker(), scope.code_timeout, notebook, names, targets)

    if target and target != "notebook":
        if executed or target in names:
            return listed(await live([target]))
        if target in scope.variables:
            return f"Nothing was checked: `{target}` is not a table or a fitted model."
        raise ToolError(f"There is no variable {target!r}.{did_you_mean(target, scope.variables)}")
    findings = await check_source(notebook, scope.host)
    try:
        findings += await live(None) if names or executed else []
    except ToolError as error:
        return f"{listed(findings)}\n{NOT_CHECKED} {error}"
    return listed(findings)


async def check_source(notebook: Notebook, host: Host) -> list[Finding]:
    # The kernel's history shows which of its own cells were edited, and nothing about a file's.
    is_a_file = notebook.path is not None and notebook.source == notebook.path.name
    history = None if is_a_file else host.namespace.get("In")
    ran = list(history) if isinstance(history, list) else []
    return await asyncio.to_thread(audit_notebook, notebook, ran)


async def check_live(
    worker: Worker,
    timeout: float,
    notebook: Notebook,
    names: list[str],
    targets: list[str] | None = None,
) -> list[Finding]:
    """Copy `names` to the worker, since a model is checked with its data, and check `targets`."""
    function = "nbcrew.audit.live:check_objects"
    found = await worker.call(function, timeout, names, targets=targets, sent=names)
    return unsilenced([Finding(**fields) for fields in found], notebook)


def listed(findings: Sequence[Finding], most: int = MOST_LISTED, messages: bool = True) -> str:
    """The worst of them, for a model. Messages may quote values."""
    lines = [
        f"- {each.severity}, {each.kind}{f', cell #{each.cell}' if each.cell else ''}"
        + (f": {each.message}" if messages else "")
        for each in sorted(findings, key=severity_rank)[:most]
    ]
    if len(findings) > most:
        lines.append(f"- and {len(findings) - most} more, none of them worse")
    return "\n".join(lines) or "The audit found nothing."


async def record_finding(
    scope: Scope,
    claim: str,
    severity: Severity,
    cell: int | None = None,
    test: str = "",
    verdict: Literal["supported", "refuted", "inconclusive"] | None = None,
    step: int | None = None,
    fix: str = "",
) -> str:
    """Record one point of a review.

    Args:
        verdict: `refuted` if the analysis is wrong.
        step: The step whose output shows it.
        fix: Python code.
    """
    if verdict == "supported":
        severity = "note"  # a claim that holds needs no correction
    finding = Finding("claim", severity, claim, cell, test, verdict or "suspicion", None, step, fix)
    if scope.record(finding).verdict == "suspicion":
        return "Recorded as a suspicion: a verdict must cite a step in which your code ran."
    return "Recorded."
