"""Messages between the kernel and the worker: two lengths, JSON, then optional raw bytes.

The worker inherits its socket, and is passed open files over it. Windows does neither: there the
worker calls back on loopback with a password, and a file's bytes follow the message.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import mmap
import os
import secrets
import socket
import struct
import sys
from typing import IO, Any

Message = dict[str, Any]
ADDRESS = "NBCREW_WORKER_ADDRESS"  # Not an argument, which other users could read.
MOST_BYTES = 4 * 10**9
_MOST_JSON, _CHUNK = 2**26, 2**20
_HEADER = struct.Struct("!QQ")
_LOOPBACK = "127.0.0.1"


class Line:
    """The kernel's end. The worker is started with `address`, and inherits `descriptors`."""

    def __init__(self) -> None:
        self._password = b""  # While the worker has yet to call back.
        self.descriptors: list[int] = []
        if sys.platform == "win32":
            self._socket, password = socket.create_server((_LOOPBACK, 0)), secrets.token_hex()
            self.address = f"{self._socket.getsockname()[1]} {password}"
            self._password = password.encode()
        else:
            self._socket, theirs = socket.socketpair()
            self.descriptors.append(theirs.detach())
            self.address = str(self.descriptors[0])
        self._socket.setblocking(False)

    def handed_over(self) -> None:
        """Let go of the worker's end, so that its exit is noticed."""
        while self.descriptors:
            os.close(self.descriptors.pop())

    def close(self) -> None:
        self.handed_over()
        self._socket.close()

    async def exchange(self, message: Message, file: IO[bytes] | None) -> tuple[Message, bytes]:
        """Ask the worker. It runs a model's code, so a malformed reply is only a ValueError."""
        while self._password:
            await self._answer_a_call()
        await self._send(json.dumps(message).encode(), file)
        size, payload_size = _HEADER.unpack(await _read(self._socket, _HEADER.size))
        if size > _MOST_JSON or payload_size > MOST_BYTES:
            raise ValueError("the reply is too large")
        reply = json.loads(await _read(self._socket, size))
        if not isinstance(reply, dict):
            raise ValueError("the reply is not an object")
        return reply, await _read(self._socket, payload_size)

    async def _answer_a_call(self) -> None:
        caller, _ = await asyncio.get_running_loop().sock_accept(self._socket)
        try:
            with contextlib.suppress(EOFError, OSError, asyncio.TimeoutError):
                said = await asyncio.wait_for(_read(caller, len(self._password)), 5)
                if secrets.compare_digest(said, self._password):
                    caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._socket, caller, self._password = caller, self._socket, b""
        finally:
            caller.close()  # A stranger, or the listener that has done its job.

    async def _send(self, body: bytes, file: IO[bytes] | None) -> None:
        send = asyncio.get_running_loop().sock_sendall
        if file is None:
            await send(self._socket, _HEADER.pack(len(body), 0) + body)
        elif sys.platform == "win32":
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                await send(self._socket, _HEADER.pack(len(body), len(content)) + body)
                for start in range(0, len(content), _CHUNK):
                    await send(self._socket, content[start : start + _CHUNK])
        else:
            socket.send_fds(self._socket, [_HEADER.pack(len(body), 0)], [file.fileno()])
            await send(self._socket, body)


async def _read(channel: socket.socket, size: int) -> bytes:
    parts = []
    while size:
        if not (part := await asyncio.get_running_loop().sock_recv(channel, min(size, _CHUNK))):
            raise EOFError
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


def connect() -> socket.socket:
    """The worker's end."""
    address, _, password = os.environ.pop(ADDRESS).partition(" ")
    if password:
        channel = socket.create_connection((_LOOPBACK, int(address)))
        channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        channel.sendall(password.encode())
    else:
        channel = socket.socket(fileno=int(address))
        channel.set_inheritable(False)
    return channel


def send(channel: socket.socket, message: Message, payload: bytes = b"") -> None:
    body = json.dumps(message).encode()
    channel.sendall(_HEADER.pack(len(body), len(payload)) + body)
    if payload:
        channel.sendall(payload)


def receive(channel: socket.socket) -> Message:
    """The worker's next request. A file that came with it is `content`: writable, and private."""
    if sys.platform == "win32":
        header, descriptors = bytes(_fill(channel, bytearray(_HEADER.size))), list[int]()
    else:
        header, descriptors, _, _ = socket.recv_fds(channel, _HEADER.size, 1)
    if not header:
        raise EOFError
    size, file_size = _HEADER.unpack(header)
    request: Message = json.loads(bytes(_fill(channel, bytearray(size))))
    if file_size:
        request["content"] = _fill(channel, mmap.mmap(-1, file_size))
    for descriptor in descriptors:
        request["content"] = memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY))
        os.close(descriptor)
    return request


def _fill(channel: socket.socket, buffer: bytearray | mmap.mmap) -> memoryview:
    whole = rest = memoryview(buffer)
    while rest:
        if not (size := channel.recv_into(rest[:_CHUNK])):
            raise EOFError
        rest = rest[size:]
    return whole
