"""The tools of MCP servers, over stdio or HTTP, through the official SDK."""

from __future__ import annotations

import asyncio
import hashlib
import json
import logging
import re
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any, TextIO

from nbcrew.context.text import shorten
from nbcrew.errors import ToolError
from nbcrew.events import Image, Output
from nbcrew.tools.scope import Scope
from nbcrew.tools.tool import Tool

if TYPE_CHECKING:
    from mcp import Client

    from nbcrew.definitions import McpServer

START_SECONDS = 60.0  # a first `npx` or `uvx` downloads the server

# Failures become tool errors. With no handler, the SDK also prints them into some other cell.
logging.getLogger("mcp").addHandler(logging.NullHandler())


@asynccontextmanager
async def connect(
    servers: Sequence[McpServer], timeout: float = START_SECONDS
) -> AsyncIterator[list[Tool]]:
    """Start the servers side by side, yield their tools, and end the servers afterwards."""
    if servers:
        await asyncio.to_thread(import_module, "mcp")  # slow enough to stall the other runs
    links = [_Link(server) for server in servers]
    try:
        yield [tool for link in links for tool in await link.tools(timeout)]
    finally:
        await asyncio.gather(*(link.close() for link in links))


def tool_name(server: str, tool: str) -> str:
    """Unlike any built-in tool or permission, and in the form that every provider accepts."""
    name = f"mcp__{server}__{tool}"
    if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()[:6]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:57]}_{digest}"


class _Link:
    """One server, held by a task of its own: a failing transport cancels the task that holds it."""

    def __init__(self, server: McpServer) -> None:
        self._server = server
        self._tools: list[Tool] = []
        self._ready, self._closing = asyncio.Event(), asyncio.Event()
        self._failure = ""
        self._task = asyncio.create_task(self._hold())

    async def tools(self, timeout: float) -> list[Tool]:
        try:
            await asyncio.wait_for(self._ready.wait(), timeout)
        except asyncio.TimeoutError:
            self._failure = f"no answer in {timeout:g} s"
        if self._failure:
            raise ToolError(
                f"The MCP server {self._server.name!r} didn't start: {self._failure}. "
                f"Check its {'command' if self._server.command else 'url and headers'}."
            )
        return self._tools

    async def close(self) -> None:
        self._closing.set()
        if not self._ready.is_set():
            self._task.cancel()
        if (await asyncio.wait([self._task], timeout=10))[1]:
            self._task.cancel()

    async def _hold(self) -> None:
        from mcp import Client

        # The kernel's own stderr is no file that a process can inherit.
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with AsyncExitStack() as stack:
                    transport = await self._transport(stack, log)
                    client = await stack.enter_async_context(Client(transport))
                    self._tools = await self._list(client)
                    self._ready.set()
                    await self._closing.wait()
            except Exception as error:
                log.seek(0)
                last_words = log.read(1_000_000).strip().rpartition("\n")[2]
                self._failure = _cause(error) + (
                    f" ({shorten(last_words, 200)})" * bool(last_words)
                )
            self._ready.set()

    async def _transport(self, stack: AsyncExitStack, log: TextIO) -> Any:
        from mcp import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client
        from mcp.shared._httpx_utils import create_mcp_http_client

        server = self._server
        if server.command:
            launch = StdioServerParameters(
                command=server.command, args=list(server.args), env=dict(server.env)
            )
            return stdio_client(launch, errlog=log)
        http = await stack.enter_async_context(create_mcp_http_client(dict(server.headers)))
        return streamable_http_client(server.url or "", http_client=http)

    async def _list(self, client: Client) -> list[Tool]:
        page = await client.list_tools()
        listed = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            listed += page.tools
        # Sorted, so that the request's prefix is the same on every run.
        return [self._tool(client, each) for each in sorted(listed, key=lambda each: each.name)]

    def _tool(self, client: Client, listed: Any) -> Tool:
        server, name = self._server.name, tool_name(self._server.name, listed.name)

        async def call(scope: Scope, arguments: dict[str, Any]) -> Output:
            shown = json.dumps(arguments, indent=2, ensure_ascii=False)
            await scope.approve(
                name, f"Call {listed.name} on the MCP server {server}", shown, "json"
            )
            try:
                reply = client.call_tool(listed.name, arguments)
                return _output(await asyncio.wait_for(reply, scope.code_timeout))
            except asyncio.TimeoutError:
                cause = f"no answer in {scope.code_timeout:g} s"
            except Exception as error:
                cause = self._failure or _cause(error)
            raise ToolError(f"The MCP server {server!r} failed: {cause}. Go on without this call.")

        return Tool(name, (listed.description or "").strip(), dict(listed.input_schema), call)


def _cause(error: BaseException) -> str:
    while inner := getattr(error, "exceptions", None):  # the SDK's task groups wrap it
        error = inner[0]
    return shorten(str(error), 200).rstrip(".") or type(error).__name__


def _output(result: Any) -> Output:
    texts, images = [], []
    for block in result.content:
        if block.type == "image" and block.mime_type in ("image/png", "image/jpeg"):
            images.append(Image(block.mime_type, block.data))
        elif block.type == "resource_link":
            texts.append(f"{block.name}: {block.uri}")
        else:
            holder = getattr(block, "resource", block)
            texts.append(getattr(holder, "text", f"[{block.type} content left out]"))
    if not texts and result.structured_content is not None:
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return Output("\n".join(texts), tuple(images), failed=bool(result.is_error))
