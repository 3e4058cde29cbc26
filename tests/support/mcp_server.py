"""A real MCP server: over stdio, or over HTTP on the listening socket whose number is given."""

import asyncio
import os
import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer

server = MCPServer("library", log_level="CRITICAL")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def surroundings() -> str:
    return f"{os.getpid()} {os.environ.get('SHELF')} {os.environ.get('OTHER_API_KEY')}"


@server.tool()
def header(ctx: Context) -> str:
    return ctx.request_context.request.headers["x-shelf"]


@server.tool()
def picture() -> Image:
    return Image(data=b"\x89PNG", format="png")


@server.tool()
async def hang() -> str:
    await asyncio.sleep(60)
    return "late"


@server.tool()
def die() -> str:
    os._exit(1)


if len(sys.argv) == 1:
    server.run()
else:
    config = uvicorn.Config(server.streamable_http_app(), log_level="critical")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
