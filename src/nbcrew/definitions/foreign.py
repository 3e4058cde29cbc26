"""Headers written for other systems: keep what has an equivalent, and never grant more."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from nbcrew.definitions import toolnames, values
from nbcrew.definitions.document import WHOLE_FILE, Document
from nbcrew.definitions.header import Header, read_header

_RULE_KEYS = ("permission", "permissions", "permissionmode", "readonly")
_PI_KEYS = {"thinkinglevel", "models", "modelsuggestions", "block"}
_RUNS_CODE = ("run", "shell", "kernel")
# What else must go when a source forbids a tool, since it would be a way round the ban.
_WAYS_ROUND = {
    "run_shell": _RUNS_CODE,
    "read_file": (*_RUNS_CODE, "files_search"),
    "write_file": ("files_write",),
    "edit_file": ("files_write",),
}


def read_foreign_header(
    document: Document, readers: Mapping[str, values.Reader], aliases: Collection[str] = ()
) -> tuple[Header, list[str]]:
    """The header, and what was lost from it. Only a file that can't be read keeps a fault."""
    raw = {values.squash(key): value for key, value in document.fields.items()}
    fields = {k: v for k, v in document.fields.items() if values.squash(k) not in _RULE_KEYS}
    blocked = _forbidden(raw)
    if isinstance(switches := raw.get("tools"), dict) and not switches.keys() <= {"allow", "block"}:
        fields = {key: value for key, value in fields.items() if values.squash(key) != "tools"}
        blocked += [name for name, on in switches.items() if not _is(on, "true")]
        if allowed := [name for name, on in switches.items() if _is(on, "true")]:
            fields["tools"] = allowed
            blocked = [name for name in blocked if name != "*" or _is_denied(raw)]
    header = read_header(replace(document, fields=fields), readers)
    lost = [
        f"{fault} It was left out." for key, fault in header.faults.items() if key != WHOLE_FILE
    ]
    if header.unknown:
        lost.append(f"Fields with no equivalent here were left out: {', '.join(header.unknown)}.")

    # pi gives no tools unless they are listed; a restriction that can't be read may be any.
    pi_keys = {*raw, *(switches if isinstance(switches, dict) else ())} & _PI_KEYS
    is_pi = bool(pi_keys) or ".pi" in document.path.parts
    unlisted = header.fields.get("tools") is None
    if unlisted and (is_pi or "tools" in header.fields):
        header.fields["tools"] = ()
    if any(_restricts(key, document) for key in (*header.faults, *header.unknown)):
        header.fields["tools"] = ()
        lost.append("Its limits on tools could not be read, so it has no tools.")
    is_btw = "client" in raw or document.path.name == "btw.md" or ".btw" in document.path.parts
    lost += _narrow_tools(header.fields, blocked, is_btw)
    lost += _narrow_servers(header.fields, raw.get("mcpservers"))
    if not is_btw:
        lost += _drop_bare_models(header.fields, aliases)
    header.faults = {key: fault for key, fault in header.faults.items() if key == WHOLE_FILE}
    header.unknown = {}
    return header, lost


def _is(value: object, *words: str) -> bool:
    return isinstance(value, str) and value.lower() in words


def _restricts(key: str, document: Document) -> bool:
    """Whether a field that we could not use may have been a limit on tools."""
    name = values.squash(key)
    if name in ("description", "title"):  # a broken one may have swallowed the lines below it
        return key in document.faults and "tools" not in document.fields
    return name.endswith(("tools", "tool")) or name in _RULE_KEYS


def _denies(rule: object) -> bool:
    """Rules by path or command have no equivalent, so any denial counts for the whole tool."""
    return any(map(_denies, rule.values())) if isinstance(rule, dict) else _is(rule, "deny")


def _is_denied(raw: dict[str, Any]) -> bool:
    return "*" in _forbidden(raw)


def _forbidden(raw: dict[str, Any]) -> list[str]:
    names: list[str] = []
    for rules in (raw.get("permission"), raw.get("permissions")):
        by_tool = rules if isinstance(rules, dict) else {"*": rules}
        names += [name for name, rule in by_tool.items() if _denies(rule)]
    if _is(raw.get("permissionmode"), "plan") or _is(raw.get("readonly"), "true"):
        names += ["write", "bash"]
    return names


def _narrow_tools(fields: dict[str, Any], blocked: list[str], is_btw: bool) -> list[str]:
    banned: set[str] = set()
    for name in (*blocked, *(fields.pop("blocked_tools", None) or ())):
        for tool in toolnames.lookup("all" if name == "*" else name.partition("(")[0]) or ():
            banned |= {tool, *toolnames.expand(_WAYS_ROUND.get(tool, ()))}
    listed = fields.get("tools")
    if listed is None and not banned:
        return []
    # btw's `search` looks for packages, not in files.
    names = ["default"] if listed is None else listed
    dropped = [n for n in names if toolnames.lookup(n) is None or (is_btw and n == "search")]
    tools = toolnames.expand(name for name in names if name not in dropped)
    fields["tools"] = tuple(toolnames.compact(tool for tool in tools if tool not in banned))
    lost = [f"Tools with no equivalent here were dropped: {', '.join(dropped)}."] if dropped else []
    if withheld := toolnames.compact(tool for tool in tools if tool in banned):
        lost.append(f"Withheld, since the source forbids or limits them: {', '.join(withheld)}.")
    return lost


def _narrow_servers(fields: dict[str, Any], declared: object) -> list[str]:
    limited = [
        name
        for name, server in (declared.items() if isinstance(declared, dict) else ())
        if isinstance(server, dict) and server.get("tools", ["*"]) != ["*"]
    ]
    if not limited or not fields.get("mcp_servers"):
        return []
    fields["mcp_servers"] = tuple(s for s in fields["mcp_servers"] if s.name not in limited)
    return [f"MCP servers limited to some of their tools were left out: {', '.join(limited)}."]


def _drop_bare_models(fields: dict[str, Any], aliases: Collection[str]) -> list[str]:
    models = fields.get("model") or ()
    bare = tuple(m for m in models if "/" not in m and m not in aliases and m != "local")
    if not bare:
        return []
    fields["model"] = tuple(model for model in models if model not in bare)
    fields["model_suggestions"] = (*(fields.get("model_suggestions") or ()), *bare)
    return [f"Models with no provider and no alias in nbcrew.md are not used: {', '.join(bare)}."]
