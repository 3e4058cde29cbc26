"""Messages between the kernel and the worker: two lengths, JSON, then optional raw bytes."""

from __future__ import annotations

import asyncio
import json
import socket
import struct
from collections.abc import Sequence
from typing import Any

Message = dict[str, Any]
_HEADER = struct.Struct("!QQ")
_MOST_JSON, _MOST_BYTES = 2**26, 2**32


def send(channel: socket.socket, message: Message, payload: bytes = b"") -> None:
    body = json.dumps(message).encode()
    channel.sendall(_HEADER.pack(len(body), len(payload)) + body)
    if payload:
        channel.sendall(payload)


def receive(channel: socket.socket) -> tuple[Message, list[int]]:
    """The worker's next request, and any open file that came with it."""
    header, descriptors, _, _ = socket.recv_fds(channel, _HEADER.size, 1)
    if not header:
        raise EOFError
    size, _ = _HEADER.unpack(header)
    body = b""
    while len(body) < size:
        if not (more := channel.recv(size - len(body))):
            raise EOFError
        body += more
    return json.loads(body), descriptors


async def exchange(
    channel: socket.socket, message: Message, descriptors: Sequence[int] = ()
) -> tuple[Message, bytes]:
    """Ask the worker. It runs a model's code, so a malformed reply is a ValueError, no worse."""
    body = json.dumps(message).encode()
    header = _HEADER.pack(len(body), 0)
    if descriptors:
        socket.send_fds(channel, [header], descriptors)
    else:
        channel.send(header)
    await asyncio.get_running_loop().sock_sendall(channel, body)
    size, payload_size = _HEADER.unpack(await _read(channel, _HEADER.size))
    if size > _MOST_JSON or payload_size > _MOST_BYTES:
        raise ValueError("the reply is too large")
    reply = json.loads(await _read(channel, size))
    if not isinstance(reply, dict):
        raise ValueError("the reply is not an object")
    return reply, await _read(channel, payload_size)


async def _read(channel: socket.socket, size: int) -> bytes:
    parts = []
    while size:
        if not (part := await asyncio.get_running_loop().sock_recv(channel, min(size, 2**20))):
            raise EOFError
        parts.append(part)
        size -= len(part)
    return b"".join(parts)
