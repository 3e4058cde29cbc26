"""The audit as a tool, and the ledger of findings."""

import asyncio
from collections.abc import Iterable
from typing import Literal

from nbcrew.audit import audit_notebook, unsilenced
from nbcrew.audit.live import candidates
from nbcrew.context import Notebook
from nbcrew.errors import ToolError, did_you_mean
from nbcrew.events import Finding, Severity
from nbcrew.host import Host
from nbcrew.tools.scope import Scope
from nbcrew.worker import Worker


async def audit(scope: Scope, target: str | None = None) -> str:
    """Run automatic statistical checks on the notebook and its data, or on one variable."""
    whole = target in (None, "", "notebook")
    if target and not whole and target not in scope.variables:
        raise ToolError(f"There is no variable {target!r}.{did_you_mean(target, scope.variables)}")
    findings = await check_source(scope.notebook, scope.host) if whole else []
    if names := candidates(scope.variables):
        worker, targets = await scope.worker(), None if whole else [str(target)]
        findings += await check_live(worker, scope.code_timeout, scope.notebook, names, targets)
    return listed(findings)


async def check_source(notebook: Notebook, host: Host | None) -> list[Finding]:
    """With the `host` that runs the notebook, also find the cells edited since they ran."""
    history = host.namespace.get("In") if host else None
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
    found = await worker.call("nbcrew.audit.live:check_objects", timeout, names, targets=targets)
    return unsilenced([Finding(**fields) for fields in found], notebook)


def listed(findings: Iterable[Finding]) -> str:
    lines = [
        f"- {each.severity}, {each.kind}{f', cell #{each.cell}' if each.cell else ''}: "
        f"{each.message}"
        for each in findings
    ]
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
        verdict: On the analysis's claim.
        step: The step whose output shows it.
        fix: Python code.
    """
    finding = Finding("claim", severity, claim, cell, test, verdict or "suspicion", None, step, fix)
    if scope.record(finding).verdict == "suspicion":
        return "Recorded as a suspicion: a verdict must cite a step in which your code ran."
    return "Recorded."
