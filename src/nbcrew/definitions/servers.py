"""MCP servers, as agents and settings declare them."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from nbcrew.definitions import values
from nbcrew.errors import InputError


@dataclass(frozen=True)
class McpServer:
    """With neither `command` nor `url`, it refers to the settings' server of that name."""

    name: str
    command: str | None = None
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict, hash=False)
    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def is_reference(self) -> bool:
        return not (self.command or self.url)

    def to_fields(self) -> dict[str, Any]:
        fields = asdict(self) | {"name": None, "args": list(self.args)}
        return {key: value for key, value in fields.items() if value}

    def with_environment(self) -> McpServer:
        """With each `${NAME}` filled in, so that a file never has to hold a secret."""

        def fill(text: str) -> str:
            return re.sub(r"\$\{(\w+)\}", lambda match: os.environ.get(match[1], ""), text)

        return replace(
            self,
            args=tuple(map(fill, self.args)),
            env={key: fill(value) for key, value in self.env.items()},
            headers={key: fill(value) for key, value in self.headers.items()},
        )

    def __str__(self) -> str:
        how = f"run `{shlex.join([self.command, *self.args])}`" if self.command else ""
        how = " and ".join(filter(None, [how, self.url and f"connect to {self.url}"]))
        extras = {"environment": self.env, "headers": self.headers}
        given = "".join(f", with {key} {dict(each)}" for key, each in extras.items() if each)
        return f"{how} as the MCP server {self.name!r}{given}"


def read_servers(value: object) -> tuple[McpServer, ...]:
    """From a map of name to server, or a list of names and such maps."""
    if isinstance(value, McpServer):
        return (value,)
    if isinstance(value, str):
        return tuple(McpServer(name) for name in values.items(value))
    if isinstance(value, list | tuple):
        return tuple(server for each in value for server in read_servers(each))
    declared = values.mapping(value)
    if isinstance(declared.get("name"), str):
        return (_server(declared["name"], declared),)
    return tuple(_server(name, each) for name, each in declared.items())


def _server(name: str, value: object) -> McpServer:
    if values.is_null(value) or value == {}:
        return McpServer(name)
    fields = values.mapping(value)
    if not (fields.get("command") or fields.get("url")):
        raise InputError(f"gives {name!r} no `command` or `url`. Add one.")
    command, args = fields.get("command") or [], fields.get("args") or []
    if not isinstance(args, list | tuple):
        raise InputError(f"gives {name!r} `args` that aren't a list. Write them as [a, b].")
    words = [
        values.text(w) for w in [*(command if isinstance(command, list) else [command]), *args]
    ]
    env, headers = (
        {key: values.text(each) for key, each in values.mapping(fields.get(part) or {}).items()}
        for part in ("env", "headers")
    )
    address = values.url(fields["url"]) if fields.get("url") else None
    program = words[0] if command else None
    return McpServer(name, program, tuple(words[1:]), env, address, headers)
