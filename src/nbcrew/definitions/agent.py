"""An agent: one specialist's instructions, model, tools and limits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from nbcrew.definitions.document import render_document
from nbcrew.definitions.header import AGENT_FIELDS, read_tools
from nbcrew.definitions.servers import McpServer, read_servers
from nbcrew.errors import InputError

Home = Literal["python", "project", "user", "bundled"]


@dataclass(frozen=True, repr=False)
class Agent:
    """A specialist. The arguments are the fields of an agent file; `instructions` is its body.

    >>> Agent("skeptic", "Doubt one claim.", "Look for other explanations.", tools=["run"])
    Agent('skeptic', 'Doubt one claim.')
    """

    name: str
    description: str = ""
    instructions: str = ""
    _: KW_ONLY
    title: str | None = None
    color: str | None = None
    icon: str | None = None
    model: Sequence[str] = ()  # in order of preference
    base_url: str | None = None
    api_key_env: str | None = None
    model_suggestions: Sequence[str] = ()  # ranks the editor's picker; never selects a model
    thinking: str | None = None
    tools: Sequence[str] | None = None  # None is `default`
    blocked_tools: Sequence[str] = ()
    delegates: Sequence[str] = ()
    skills: Sequence[str] | None = None  # None is all of them
    mcp_servers: Sequence[McpServer] = ()
    max_turns: int | None = None
    max_cost: float | None = None
    max_time: float | None = None
    code_timeout: float | None = None

    source: Path | None = None
    scope: Home = "python"
    problems: Sequence[str] = ()  # any one disables the agent
    notices: Sequence[str] = ()
    overridden: Mapping[str, str] = field(default_factory=dict, hash=False)  # field -> file
    project_fields: Sequence[str] = ()  # those that the project's files set, and so need trust

    def __post_init__(self) -> None:
        # Python callers write the same shapes as files do, and may list functions and agents.
        for name, read in AGENT_FIELDS.items():
            value: Any = getattr(self, name)
            if value is None or value == ():
                continue
            if isinstance(value, list | tuple) and name != "mcp_servers":
                value = [getattr(v, "name", None) or getattr(v, "__name__", v) for v in value]
            try:
                checked = read_tools(value) if name == "tools" else {name: read(value)}
            except InputError as error:
                raise InputError(f"The agent {self.name!r}: `{name}` {error}") from None
            for key, each in ({name: None} | checked).items():
                object.__setattr__(self, key, each)

    def __repr__(self) -> str:
        return f"Agent({self.name!r}, {self.description!r})"

    @property
    def enabled(self) -> bool:
        return not self.problems

    def origin_of(self, name: str) -> str:
        """The file that set a field."""
        return self.overridden.get(name) or str(self.source or "Python")

    def header(self) -> dict[str, Any]:
        """The fields that are set, as plain data."""
        header: dict[str, Any] = {}
        for name in AGENT_FIELDS:
            value = getattr(self, name)
            if name == "mcp_servers" and value:
                header[name] = {server.name: server.to_fields() for server in value}
            elif value != DEFAULTS.get(name):
                header[name] = list(value) if isinstance(value, tuple) else value
        return header

    def to_markdown(self) -> str:
        return render_document(self.header(), self.instructions)

    def to_json(self) -> dict[str, Any]:
        return self.header() | {
            "instructions": self.instructions,
            "source": self.source and str(self.source),
            "scope": self.scope,
            "problems": list(self.problems),
            "notices": list(self.notices),
            "overridden": dict(self.overridden),
            "project_fields": list(self.project_fields),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Agent:
        restored: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in data.items()
        }
        restored["source"] = Path(data["source"]) if data.get("source") else None
        restored["mcp_servers"] = read_servers(data.get("mcp_servers", ()))
        return cls(**restored)


DEFAULTS: dict[str, Any] = {each.name: each.default for each in fields(Agent)}
