"""The worker's own main loop: confine, prove it, then answer the kernel until it hangs up."""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING

from nbcrew.errors import NbcrewError
from nbcrew.worker import landlock, proof, values, wire

if TYPE_CHECKING:
    from nbcrew.worker.interpreter import Interpreter


def main() -> None:
    channel, pid = wire.connect(), os.getpid()
    try:
        hello = wire.receive(channel)
        if "landlock" in hello:
            landlock.confine(**hello["landlock"])
        wire.send(channel, {"worked": proof.attempt(hello["proof"]) if hello["proof"] else []})

        from nbcrew.worker.interpreter import Interpreter

        interpreter = Interpreter()
        while True:
            answer = _answer(interpreter, wire.receive(channel))
            if os.getpid() != pid:
                os._exit(0)  # The code forked, and this is the copy.
            wire.send(channel, *answer)
    except (EOFError, ConnectionError):
        os._exit(0)


def _answer(interpreter: Interpreter, request: wire.Message) -> tuple[wire.Message, bytes]:
    reply: wire.Message = {"error": None}
    payload = b""
    try:
        match request.pop("do"):
            case "run":
                reply = interpreter.run(**request)
            case "ready":
                pass
            case "load":
                interpreter.load(**request)
            case "forget":
                interpreter.given.forget()
            case "get":
                reply["kind"], payload = values.encode(interpreter.namespace, request["name"])
            case "call":
                module, _, name = request["function"].partition(":")
                function = getattr(import_module(module), name)
                result = function(interpreter.namespace, **request["arguments"])
                reply["value"] = values.plain(result)
    except NbcrewError as error:
        reply["error"] = str(error)
    except (Exception, SystemExit) as error:
        reply["error"] = f"{type(error).__name__}: {error}"[:2000]
    return reply, payload
