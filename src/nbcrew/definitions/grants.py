"""Which tools a run gets, and a notice for every way that differs from what was asked."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from nbcrew.definitions.agent import Agent
from nbcrew.definitions.settings import Settings, under_ceilings
from nbcrew.definitions.toolnames import TOOL_GROUPS, compact, expand, means_all
from nbcrew.definitions.values import unique

LEAD = "lead"
_GRANTED_BY = {"write": "files_write", "kernel": "kernel", "shell": "shell"}


@dataclass(frozen=True)
class ResolvedTools:
    names: tuple[str, ...]
    origin: str
    notices: tuple[str, ...] = ()


def resolve_tools(
    agent: Agent,
    settings: Settings,
    requested: Sequence[str] | None,
    allow: Collection[str],
    has_skills: bool,
) -> ResolvedTools:
    listed, blocked, origin = agent.tools, expand(agent.blocked_tools), agent.origin_of("tools")
    chosen = "tools" in agent.overridden  # rather than shipped with the lead
    if agent.name == LEAD and not chosen:
        for layer in settings.having("tools")[:1]:
            listed, origin, chosen = layer.fields["tools"], layer.origin_of("tools"), True
        for layer in settings.having("blocked_tools"):
            blocked += expand(layer.fields["blocked_tools"])
    if requested is not None:
        listed, blocked, origin, chosen = requested, (), "the call", True
    if listed is None:
        listed, origin = ["default"], "the default"

    names, notices = list(expand(listed)), []
    if agent.delegates or (agent.name == LEAD and not chosen and listed):
        names += TOOL_GROUPS["agent"]
    elif agent.name == LEAD and "delegate" not in names and requested is None:
        notices.append("The lead's tools leave out `agent`, so it can't hand work to specialists.")
    if has_skills and (listed or agent.skills):
        names += TOOL_GROUPS["skills"]
    names = [name for name in names if name not in blocked]
    names += expand(group for word, group in _GRANTED_BY.items() if word in allow)

    ceilings = {"allowed_tools": settings.allowed_tools}
    if agent.name != LEAD:
        lists = [layer.fields["subagent_tools"] for layer in settings.having("subagent_tools")]
        ceilings["subagent_tools"] = under_ceilings(lists)
    for setting, ceiling in ceilings.items():
        if ceiling is not None and (withheld := [name for name in names if name not in ceiling]):
            notices.append(f"`{setting}` withholds {', '.join(compact(withheld))}.")
            names = [name for name in names if name in ceiling]
    if any(map(means_all, listed)):
        notices.append(_about_all(names))
    return ResolvedTools(unique(names), origin, tuple(notices))


def _about_all(names: list[str]) -> str:
    notice = f"`all` is {', '.join(compact(names)) or 'no tools'}."
    if outside := [name for name in ("run_in_kernel", "run_shell") if name in names]:
        notice += (
            f" With your yes, {' and '.join(outside)} can get around the worker's confinement,"
            " to change your variables and files or reach the network."
        )
    return notice
