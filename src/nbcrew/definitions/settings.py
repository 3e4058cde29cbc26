"""The environment, the project's nbcrew.md and the user's, merged."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from nbcrew.definitions import toolnames
from nbcrew.definitions.consent import Consent
from nbcrew.definitions.layers import Layer, environment_layer, file_layer
from nbcrew.definitions.values import unique

if TYPE_CHECKING:
    from nbcrew.events import Share


@dataclass(frozen=True)
class Settings:
    """What applies now: anything that waits for trust is left out."""

    instructions: str = ""
    thinking: str | None = None
    max_turns: int | None = None
    max_cost: float | None = None
    max_time: float | None = None
    code_timeout: float | None = None
    allow: tuple[str, ...] = ()
    read_paths: tuple[Path, ...] = ()
    skill_paths: tuple[Path, ...] = ()
    share: Share | None = None
    trace: str | None = None
    replay: Literal["auto", "only", "off"] = "auto"
    allowed_tools: tuple[str, ...] | None = None
    problems: tuple[str, ...] = ()  # any one stops every run, since a ceiling may be unread
    notices: tuple[str, ...] = ()
    requests: tuple[str, ...] = ()  # what the project's file asks to be trusted with
    layers: tuple[Layer, ...] = field(default=(), repr=False)  # highest precedence first

    @property
    def aliases(self) -> tuple[str, ...]:
        return unique(name for layer in self.having("aliases") for name in layer.fields["aliases"])

    def having(self, name: str) -> list[Layer]:
        return [layer for layer in self.layers if name in layer.fields]


def load_settings(project: Path, home: Path, consent: Consent) -> Settings:
    path = project / "nbcrew.md"
    ours = file_layer(path if path.exists() else project / "btw.md", "project")
    if project == home:
        ours = Layer("project")
    layers = (environment_layer(), ours, file_layer(home / "nbcrew.md", "user"))
    notices = [notice for layer in layers for notice in layer.notices]
    requests: list[str] = []

    def every(name: str) -> list[Any]:
        return [layer.fields[name] for layer in layers if name in layer.fields]

    def first(name: str) -> Any:
        return next(iter(every(name)), None)

    def granted(layer: Layer, request: str) -> bool:
        if layer.scope == "project":
            requests.append(request)
        return layer.scope != "project" or consent.trusts(request)

    def narrowest(name: str, pick: Any) -> Any:
        """The project may tighten the user's value, but not loosen it."""
        if name in layers[0].fields or len(both := every(name)) < 2:
            return first(name)
        if (value := pick(both)) != both[0]:
            notices.append(f"The project's `{name}` is looser than yours, so yours applies.")
        return value

    allow = unique(
        name
        for layer in layers
        for name in layer.fields.get("allow", ())
        if granted(layer, f"allow `{name}` without asking")
    )
    read_paths, skill_paths = (
        tuple(
            path
            for layer in layers
            for path in layer.paths(name)
            if (name == "skill_paths" and path.is_relative_to(project))
            or granted(layer, f"{verb} {path}")
        )
        for name, verb in (("read_paths", "let agents read"), ("skill_paths", "load skills from"))
    )
    share = narrowest("share", lambda both: "schema" if "schema" in both else "values")
    max_cost = narrowest("max_cost", min)
    bodies = [layer.document.visible_body for layer in reversed(layers) if layer.document]
    return Settings(
        instructions="\n\n".join(filter(None, bodies)),
        thinking=first("thinking"),
        max_turns=first("max_turns"),
        max_cost=max_cost,
        max_time=first("max_time"),
        code_timeout=first("code_timeout"),
        allow=allow,
        read_paths=read_paths,
        skill_paths=skill_paths,
        share=share,
        trace=first("trace"),
        replay=first("replay") or "auto",
        allowed_tools=under_ceilings(every("allowed_tools")),
        problems=tuple(problem for layer in layers for problem in layer.problems),
        notices=tuple(notices),
        requests=tuple(requests),
        layers=layers,
    )


def under_ceilings(ceilings: list[tuple[str, ...]]) -> tuple[str, ...] | None:
    """The tools that every ceiling admits, with `mcp` standing for all MCP servers."""
    admitted = [
        {
            tool
            for name in names
            for tool in (
                *(toolnames.lookup(name) or ()),
                *(["mcp"] if name == "mcp" or toolnames.means_all(name) else []),
            )
        }
        for names in ceilings
    ]
    return tuple(sorted(set.intersection(*admitted))) if admitted else None
