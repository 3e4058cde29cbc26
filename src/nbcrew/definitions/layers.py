"""One source of settings: the environment, the project's file or the user's."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from nbcrew.definitions import modelnames, toolnames, values
from nbcrew.definitions.agentfile import tool_problems
from nbcrew.definitions.document import Document, read_document
from nbcrew.definitions.foreign import read_foreign_header
from nbcrew.definitions.header import SHARED_FIELDS, read_header
from nbcrew.errors import InputError, did_you_mean

PERMISSIONS = ("write", "kernel", "shell", "unconfined")


def _client_names(value: object) -> tuple[str, ...]:
    return (
        modelnames.read_client(value)["model"] if isinstance(value, dict) else values.items(value)
    )


SETTINGS_FIELDS: dict[str, values.Reader] = {
    **SHARED_FIELDS,
    "subagent_model": _client_names,
    "aliases": modelnames.read_aliases,
    "allow": values.items,
    "read_paths": values.items,
    "skill_paths": values.items,
    "share": values.one_of("values", "schema"),
    "trace": values.one_of("full", "steps", "answer"),
    "replay": values.one_of("auto", "only", "off"),
    "allowed_models": values.items,
    "allowed_tools": values.items,
    "subagent_tools": values.items,
    "agents": values.mapping,
}
_BTW_OPTIONS = {
    "client": "client",
    "tools": "tools",
    "subagent.client": "subagent_model",
    "subagent.tools_allowed": "subagent_tools",
    "skills.paths": "skill_paths",
}
_NOT_IN_ENVIRONMENT = ("aliases", "agents", "mcp_servers")


@dataclass(frozen=True)
class Layer:
    scope: Literal["environment", "project", "user"]
    fields: dict[str, Any] = field(default_factory=dict)
    document: Document | None = None
    problems: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()

    def origin_of(self, name: str) -> str:
        return str(self.document.path) if self.document else f"NBCREW_{name.upper()}"

    def paths(self, name: str) -> list[Path]:
        base = self.document.path.parent if self.document else Path()
        named = self.fields.get(name, ())
        return [(base / os.path.expanduser(each)).resolve() for each in named]  # noqa: PTH111


def environment_layer() -> Layer:
    fields, problems = {}, []
    for name, read in SETTINGS_FIELDS.items():
        variable = f"NBCREW_{name.upper()}"
        if name not in _NOT_IN_ENVIRONMENT and (value := os.environ.get(variable, "").strip()):
            try:
                fields[name] = read(value.strip("'\""))
            except InputError as error:
                problems.append(f"{variable} {error}")
    return Layer("environment", fields, problems=tuple(problems))


def file_layer(path: Path, scope: Literal["project", "user"]) -> Layer:
    if not os.path.lexists(path):
        return Layer(scope)
    document, notices = _without_options(read_document(path))
    if path.name == "btw.md":
        header, lost = read_foreign_header(document, SETTINGS_FIELDS)
        problems, notices = list(header.faults.values()), notices + [f"btw.md: {n}" for n in lost]
    else:
        header = read_header(document, SETTINGS_FIELDS)
        problems, unknown = header.objections()
        problems, notices = problems + tool_problems(header), notices + unknown
    fields = {name: value for name, value in header.fields.items() if value is not None}
    if modelnames.names_several(clients := document.fields.get("client")):
        try:
            fields["aliases"] = modelnames.read_aliases(clients) | fields.get("aliases", {})
        except InputError as error:
            notices.append(document.at("client", f"`client` {error}"))
    notices += [
        header.at("allow", f"`allow` names {name!r}.{close}")
        for name in fields.get("allow", ())
        if name not in PERMISSIONS and (close := did_you_mean(name, PERMISSIONS))
    ]
    notices += [
        header.at("allowed_tools", toolnames.unknown_tool(name))
        for name in fields.get("allowed_tools", ())
        if name != "mcp" and toolnames.lookup(name) is None
    ]
    return Layer(scope, fields, document, tuple(problems), tuple(notices))


def _without_options(document: Document) -> tuple[Document, list[str]]:
    """btw's `options`, nested or dotted, as the fields that they stand for."""
    if not isinstance(options := document.fields.get("options"), dict):
        return document, []
    fields = {key: value for key, value in document.fields.items() if key != "options"}
    lines, unread, pending = dict(document.lines), [], list(options.items())
    while pending:
        key, value = pending.pop(0)
        if name := _BTW_OPTIONS.get(key.removeprefix("btw.")):
            fields.setdefault(name, value)
            lines.setdefault(name, lines.get("options", 1))
        elif isinstance(value, dict) and key.count(".") < 2:
            pending += [(f"{key}.{inner}", each) for inner, each in value.items()]
        else:
            unread.append(key)
    notice = document.at("options", f"These options have no equivalent: {', '.join(unread)}.")
    return replace(document, fields=fields, lines=lines), [notice] if unread else []
