"""The phrases of a card, so that each of its forms says the same thing."""

from __future__ import annotations

import json
import time
from collections import Counter

from nbcrew.events import Finding, Table, Usage
from nbcrew.trace import RunState, Step

STATES = {
    "running": "Working",
    "waiting": "Waiting",
    "done": "Done",
    "stopped": "Stopped",
    "limit": "Reached a limit",
    "failed": "Failed",
}
VERDICTS = {
    "supported": "claim supported",
    "refuted": "claim refuted",
    "inconclusive": "inconclusive",
    "suspicion": "a suspicion, not tested",
}
# The argument that is shown as code, and its language.
_CODE = {
    "run_python": ("code", "python"),
    "run_in_kernel": ("code", "python"),
    "propose_cell": ("source", "python"),
    "run_shell": ("command", "bash"),
    "write_file": ("content", "text"),
}


def one_line(text: str, limit: int = 110) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{max(seconds, 0):.1f} s"
    return f"{int(seconds // 60)} min {int(seconds % 60)} s"


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def spending(usage: Usage) -> str:
    """Tokens and cost; empty when nothing was spent."""
    tokens = usage.input_tokens + usage.output_tokens
    if not tokens:
        return ""
    dollars = usage.priced_cost
    cost = f"${dollars:,.2f}" if dollars >= 0.1 or not dollars else f"${dollars:.4f}"
    if 0 < dollars < 0.0001:
        cost = "under $0.0001"
    if usage.unpriced_requests:
        unpriced = count(usage.unpriced_requests, "unpriced request")
        cost = f"{cost} and {unpriced}" if dollars else "cost unknown"
    return f"{count(tokens, 'token')} · {cost}"


def replay_note(run: RunState) -> str:
    runs = list(run.walk())
    replayed, turns = sum(r.replayed_turns for r in runs), sum(r.turns for r in runs)
    if not replayed:
        return ""
    what = "Replayed" if replayed == turns else f"{replayed} of {turns} replies replayed"
    note = f"{what} from a recording of {moment(max(r.recorded_at or 0 for r in runs))}"
    saved = spending(sum((r.saved for r in runs), Usage()))
    saved = saved.removesuffix(" · cost unknown").removesuffix(" · $0.00").replace(" · ", " and ")
    return f"{note}, which saved {saved}." if saved else f"{note}."


def cautions(run: RunState) -> list[str]:
    """What a reader should know before relying on the answer."""
    notes = []
    if untraced := list(dict.fromkeys(n.written for n in run.numbers if n.source is None)):
        more = f" and {len(untraced) - 20} more" if len(untraced) > 20 else ""
        listed = ", ".join(untraced[:20])
        notes.append(f"Not found in anything that this run was shown or computed: {listed}{more}.")
    if run.status == "done" and run.model and run.text and not run.ran_code:
        notes.append("No code ran for this answer.")
    return notes


def progress(run: RunState) -> str:
    """How the children stand, as in "3 of 5 done, 1 failed"."""
    states = Counter(child.status for child in run.children)
    others = [
        f", {states[status]:,} {STATES[status].lower()}"
        for status in ("failed", "limit", "stopped")
        if states[status]
    ]
    return f"{states['done']:,} of {len(run.children):,} done{''.join(others)}"


def code_of(step: Step) -> tuple[str, str]:
    """The code in a call and its language; the code is empty when it has none."""
    name, language = _CODE.get(step.tool, ("", "text"))
    code = step.arguments.get(name)
    return (code if isinstance(code, str) else ""), language


def other_arguments(step: Step) -> str:
    """A call's arguments, apart from its code, one to a line."""
    return "\n".join(f"{name}: {as_text(value)}" for name, value in _others(step).items())


def _others(step: Step) -> dict[str, object]:
    code = _CODE[step.tool][0] if code_of(step)[0] else None
    return {name: value for name, value in step.arguments.items() if name != code}


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def gist(step: Step) -> str:
    """One line that tells a call from its neighbours."""
    lines = [line for line in code_of(step)[0].splitlines() if line.strip()]
    telling = [line for line in lines if not line.startswith(("import ", "from ", "#"))] or lines
    values = (as_text(value) for value in _others(step).values())
    return one_line(" · ".join(values) or (telling[0] if telling else ""), 80)


def printed_before(table: Table, text: str) -> str:
    """What a step printed ahead of the text form of its table, whose heading names a column."""
    names = [name for name in table.columns if name]
    lines = text.splitlines()
    heading = next((i for i, line in enumerate(lines) if any(n in line for n in names)), 0)
    return "\n".join(lines[:heading]).rstrip()


def findings_label(root: RunState, shown: int) -> str:
    found = len({finding for run in root.walk() for finding in run.findings})
    if shown == found:
        return count(found, "finding")
    return f"The worst {shown:,} of {found:,} findings. %agents trace {root.id} shows them all."


def finding_facts(finding: Finding) -> str:
    facts = [
        f"cell #{finding.cell}" if finding.cell else "",
        VERDICTS[finding.verdict] if finding.verdict else finding.kind,
    ]
    return " · ".join(filter(None, facts))
