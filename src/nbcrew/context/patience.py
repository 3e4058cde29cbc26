"""An object's `repr`, which is the user's code and may never return."""

import contextvars
import ctypes
import threading
import time

SECONDS = 5.0
_RETRY_SECONDS = 60

_hung: dict[type, float] = {}  # until when it isn't tried again, so that a list of them waits once


def timely_repr(obj: object) -> str:
    """Raises what `repr` raises, or TimeoutError."""
    if time.monotonic() < _hung.get(type(obj), 0.0):
        raise TimeoutError
    outcome: list[str | BaseException] = []

    def work() -> None:
        try:
            outcome.append(repr(obj))
        except BaseException as error:
            outcome.append(error)

    # With the caller's context, where NumPy keeps its print options.
    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    thread.start()
    try:
        thread.join(SECONDS)
    finally:
        finished = outcome[:1]
        if not finished:  # ends a loop at once, and a blocked call when it returns
            ident, exit_ = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, exit_)
    if not finished:
        _hung[type(obj)] = time.monotonic() + _RETRY_SECONDS
        raise TimeoutError
    if isinstance(finished[0], BaseException):
        raise finished[0]
    return finished[0]
