"""`input()` with a time limit."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _TimeUp(BaseException):
    """Not an Exception, since ipykernel swallows those while it waits for input."""


def timed_input(prompt: str, timeout: float) -> str | None:
    """A line from the user; None when time runs out or nobody can type."""
    if timeout <= 0 or threading.current_thread() is not threading.main_thread():
        return None
    limit = _alarm if hasattr(signal, "setitimer") else _interrupter
    try:
        with limit(timeout):
            return input(prompt)
    except (_TimeUp, EOFError, NotImplementedError):
        return None


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    def ring(*_: object) -> None:
        raise _TimeUp

    handler = signal.signal(signal.SIGALRM, ring)
    pending = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *pending)
        signal.signal(signal.SIGALRM, handler)


@contextmanager
def _interrupter(seconds: float) -> Iterator[None]:
    """Windows has no alarm signal. This ends a kernel's wait, though not a console's."""
    expired = threading.Event()

    def ring() -> None:
        expired.set()
        _thread.interrupt_main()

    timer = threading.Timer(seconds, ring)
    timer.start()
    try:
        yield
    except KeyboardInterrupt:
        if expired.is_set():
            raise _TimeUp from None
        raise
    finally:
        timer.cancel()
