"""The list that heads a review: what was reproduced, apart from what is open."""

import re
from collections.abc import Sequence

from nbcrew.audit.numbers import Evidence
from nbcrew.context.text import count
from nbcrew.events import Finding, severity_rank
from nbcrew.runtime.job import Job
from nbcrew.trace import RunState

MOST_CELLS = 8
_SENTENCE_END = re.compile(r"(?<=[.?!]) (?=[A-Z`])")


def findings_of(run: RunState) -> list[Finding]:
    """A run's findings and its children's, each once, worst first."""
    found = dict.fromkeys(finding for each in run.walk() for finding in each.findings)
    return sorted(found, key=severity_rank)


def is_reproduced(finding: Finding) -> bool:
    """Whether the audit, or a step that ran, shows the fault."""
    return finding.verdict in (None, "refuted")


def corrections(job: Job, proposed: Sequence[Finding] = ()) -> str:
    """`proposed` are the first reviewers' findings, when the fact checker's took their place."""
    found = findings_of(job.state)
    faults = [each for each in found if _is_fault(each)]
    # The fact checker words a finding its own way, so only the cell says which it took up.
    taken_up = {each.cell for each in faults if each.verdict}
    dropped = [each for each in proposed if _is_fault(each) and each.cell not in taken_up]
    groups = {
        "Reproduced": [each for each in faults if is_reproduced(each)],
        "Open": [each for each in faults if not is_reproduced(each)],
        "Not upheld by the fact checker": dropped,
    }
    parts = [] if faults else ["No corrections." if found else "No findings."]
    parts += [f"**{name}**\n\n{_list(group)}" for name, group in groups.items() if group]
    if notes := len(found) - len(faults):
        parts.append(f"Not listed here: {count(notes, 'note')}.")
    text = "\n\n".join(parts)
    _mark_unfounded(job, text)
    return text


def _is_fault(finding: Finding) -> bool:
    return finding.severity != "note"


def _list(findings: Sequence[Finding]) -> str:
    """The audit's by kind, and an agent's in brief: the card has each in full."""
    cells: dict[str, list[int | None]] = {}
    for each in findings:
        what = _first_sentence(each.message) if each.verdict else f"`{each.kind}`"
        cells.setdefault(f"{each.severity.capitalize()}: {what}", []).append(each.cell)
    return "\n".join(f"- {what}{_where(each)}" for what, each in cells.items())


def _where(cells: Sequence[int | None]) -> str:
    if not (known := sorted(set(filter(None, cells)))):
        return ""
    more = f" and {len(known) - MOST_CELLS:,} more" if len(known) > MOST_CELLS else ""
    return f" (cell{'s' * (len(known) > 1)} {', '.join(map(str, known[:MOST_CELLS]))}{more})"


def _first_sentence(message: str) -> str:
    return _SENTENCE_END.split(" ".join(message.split()), maxsplit=1)[0]


def _mark_unfounded(job: Job, text: str) -> None:
    """A number that was in no output when an agent recorded it stays marked here."""
    unfounded = {number for child in job.children.values() for number in child.unfounded}
    job.numbers = tuple(number for number in Evidence().trace(text) if number.written in unfounded)
