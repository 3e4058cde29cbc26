"""Code on the user's live objects, for what can't be copied: connections and clusters."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nbcrew.context import Cell
from nbcrew.events import Output
from nbcrew.tools.scope import Scope


async def run_in_kernel(scope: Scope, code: str) -> Output:
    """Run Python in the user's own kernel, if they agree. Changes are real.

    Only for what run_python can't copy, such as database connections and clusters.
    """
    await scope.approve("kernel", "Run this code on your own variables?", code, "python")

    def work() -> dict[str, Any]:
        with _time_limit(scope.code_timeout):
            return scope.host.run_live(code)

    cell = Cell.from_dict(1, await scope.on_main_thread(work))
    text = cell.output_text or "The code ran and printed nothing."
    return Output(text, cell.images, failed=bool(cell.errors))


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """The kernel can't be killed, so an alarm raises inside the code, as an interrupt would."""
    if (
        not hasattr(signal, "setitimer")
        or threading.current_thread() is not threading.main_thread()
        or signal.getitimer(signal.ITIMER_REAL)[0]  # The user's own alarm is set.
    ):
        yield
        return

    def ring(*_: object) -> None:
        raise TimeoutError(f"The code was stopped at its time limit of {seconds:g} s.")

    previous = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous or signal.SIG_DFL)
