"""The audit as a tool, and the ledger of findings."""

import asyncio
from collections.abc import Iterable
from typing import Literal

from nbcrew.errors import ToolError, did_you_mean
from nbcrew.events import Finding, Severity
from nbcrew.tools.scope import Scope
from nbcrew.worker import Worker


async def audit(scope: Scope, target: str | None = None) -> str:
    """Run automatic statistical checks on the notebook and its data, or on one variable."""
    from nbcrew.audit import audit_notebook
    from nbcrew.audit.live import candidates

    if target in (None, "", "notebook"):
        findings = await asyncio.to_thread(audit_notebook, scope.notebook)
        names = candidates(scope.variables)
    elif target in scope.variables:
        findings, names = [], [target]
    else:
        raise ToolError(f"There is no variable {target!r}.{did_you_mean(target, scope.variables)}")
    if names:
        findings += await check_live(await scope.worker(), scope.code_timeout, names)
    return listed(findings)


async def check_live(worker: Worker, timeout: float, names: list[str] | None) -> list[Finding]:
    """Check those variables in the worker; with None, all that it holds."""
    found = await worker.call("nbcrew.audit.live:check_objects", timeout, names or ())
    return [Finding(**fields) for fields in found]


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
