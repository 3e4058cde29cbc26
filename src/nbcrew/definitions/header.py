"""From a file's header to checked fields, whichever way they are spelled."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from nbcrew.definitions import modelnames, values
from nbcrew.definitions.document import Document
from nbcrew.definitions.servers import read_servers
from nbcrew.errors import InputError, did_you_mean

SHARED_FIELDS: dict[str, values.Reader] = {
    "model": values.items,
    "base_url": values.url,
    "api_key_env": values.variable_name,
    "thinking": values.one_of(*values.THINKING_LEVELS),
    "tools": values.items,
    "blocked_tools": values.items,
    "mcp_servers": read_servers,
    "max_turns": values.count,
    "max_cost": values.amount,
    "max_time": values.amount,
    "code_timeout": values.amount,
}
AGENT_FIELDS: dict[str, values.Reader] = {
    "name": values.line,
    "title": values.line,
    "description": values.line,
    "color": values.line,
    "icon": values.line,
    **SHARED_FIELDS,
    "model_suggestions": values.items,
    "delegates": values.items,
    "skills": values.items,
}
_SPELLINGS = {
    "models": "model",
    "thinkinglevel": "thinking",
    "colour": "color",
    "displayname": "title",
    "disallowedtools": "blocked_tools",
    "backend": "provider",
    "nodes": "agents",
}
# A misspelling of one of these would quietly lift a restriction.
_RESTRICTIONS = ("tools", "blocked_tools", "allowed_tools", "allowed_models", "share", "max_cost")


@dataclass
class Header:
    """`fields` holds None for a field that was set to null."""

    document: Document
    fields: dict[str, Any] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)  # field -> path, line and cause
    unknown: dict[str, str] = field(default_factory=dict)  # key as written -> likewise
    lines: dict[str, int] = field(default_factory=dict)

    def at(self, name: str, cause: object) -> str:
        return f"{self.document.path}, line {self.lines.get(name, 1)}: {cause}"

    def objections(self) -> tuple[list[str], list[str]]:
        """For one of our own files: what disables it, and what is only worth saying."""
        risky = [key for key in self.unknown if _is_near_restriction(key)]
        return (
            [*self.faults.values(), *(self.unknown[key] for key in risky)],
            [message for key, message in self.unknown.items() if key not in risky],
        )


def read_header(document: Document, readers: Mapping[str, values.Reader]) -> Header:
    header = Header(document)
    known = {values.squash(name): name for name in (*readers, "client", "provider")}
    known |= {theirs: ours for theirs, ours in _SPELLINGS.items() if ours in known.values()}
    for key, value in document.fields.items():
        name = known.get(values.squash(key))
        if name is None:
            close = did_you_mean(key, readers) or " Remove it."
            header.unknown[key] = document.at(key, f"`{key}` is not a field.{close}")
            continue
        try:
            fields = _read(name, value, readers)
        except InputError as error:
            header.faults[name] = document.at(key, f"`{key}` {error}")
            continue
        if "blocked_tools" in fields and header.fields.get("blocked_tools"):
            fields["blocked_tools"] = header.fields["blocked_tools"] + (
                fields["blocked_tools"] or ()
            )
        header.fields |= fields
        header.lines |= dict.fromkeys(fields, document.lines.get(key, 1))
        for unread in modelnames.unread_client_keys(value) if name == "client" else ():
            cause = f"The client's `{unread}` has no equivalent here, and is ignored."
            header.unknown[f"client.{unread}"] = document.at(key, cause)
    for key, cause in document.faults.items():
        header.faults[known.get(values.squash(key), key)] = document.at(key, cause)
    if provider := header.fields.pop("provider", None):
        models = header.fields.get("model") or ("",)
        header.fields["model"] = tuple(modelnames.with_provider(provider, m) for m in models)
    if header.fields.get("model") == ("inherit",):
        header.fields["model"] = None
    return header


def read_tools(value: object) -> dict[str, Any]:
    """A list, or `allow` and `block` lists."""
    if not isinstance(value, dict):
        return {"tools": values.items(value)}
    names = {"allow": "tools", "block": "blocked_tools"}
    if not value or value.keys() - names.keys():
        raise InputError("should be a list, or `allow` and `block` lists.")
    return {names[key]: values.items(each) for key, each in value.items()}


def _read(name: str, value: object, readers: Mapping[str, values.Reader]) -> dict[str, Any]:
    if values.is_null(value):
        # A list whose every line is commented out is an empty list, not the default one.
        emptied = value == "" and name in ("tools", "allowed_tools", "allowed_models")
        return {"model" if name == "client" else name: () if emptied else None}
    if name == "client" or (name == "model" and isinstance(value, dict)):
        return modelnames.read_client(value)
    if name == "tools":
        return read_tools(value)
    return {name: readers.get(name, values.text)(value)}


def _is_near_restriction(key: str) -> bool:
    from difflib import get_close_matches

    return key.lower().endswith("tools") or bool(
        get_close_matches(key.lower(), _RESTRICTIONS, cutoff=0.75)
    )
