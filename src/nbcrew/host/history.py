"""The cells that a shell has run, with their outputs. IPython's own history omits displays."""

import linecache
import sys
import traceback
from collections import deque
from contextlib import ExitStack
from functools import cache
from typing import Any

from nbcrew.errors import NbcrewError
from nbcrew.host.base import Node
from nbcrew.host.outputs import Outputs, code_cell, plain_traceback

MAX_CELLS = 2_000
# Characters of output kept in all. The oldest cells lose theirs first.
MAX_KEPT = 50_000_000


class History:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._cells: deque[Node] = deque(_earlier_cells(shell), MAX_CELLS)
        self._sizes: deque[tuple[Node, int]] = deque()
        self._kept = 0
        self._outputs: Outputs | None = None
        self._running: Any = None
        self._collecting = ExitStack()
        self.last_error = _earlier_error(shell)
        shell.events.register("pre_run_cell", self._begin)
        shell.events.register("post_run_cell", self._end)

    def cells(self) -> list[Node]:
        """Oldest first. A cell that was run again appears again."""
        return [{**cell, "outputs": [*map(dict, cell["outputs"])]} for cell in self._cells]

    def _begin(self, info: Any) -> None:
        # Without store_history it is one cell's code running another, or a front end's own;
        # but nbval runs every cell so, and then the shell's count never moves.
        if not info.store_history and (self._running or self._shell.execution_count > 1):
            return
        self._running = info
        self._collecting.close()
        self._outputs = Outputs()
        cell = code_cell(info.raw_cell, self._outputs.items)
        if info.cell_id:
            cell["id"] = info.cell_id
        self._cells.append(cell)
        self._collecting.enter_context(self._outputs.collecting(self._shell))

    def _end(self, result: Any) -> None:
        if result is None:
            return
        error = result.error_before_exec or result.error_in_exec
        # A mistyped `--error` call must not displace the error that it asks about.
        if isinstance(error, Exception) and not isinstance(error, NbcrewError):
            self.last_error = result.info.raw_cell, plain_traceback(error)
        if self._outputs is None or result.info is not self._running:
            return
        self._running = None
        self._collecting.close()
        if error is not None and not isinstance(error, NbcrewError):
            self._outputs.error(error)
        self._outputs = None
        self._cells[-1]["execution_count"] = result.execution_count
        self._make_room(self._cells[-1])

    def _make_room(self, cell: Node) -> None:
        size = sum(
            len(output.get("text", "")) + sum(map(len, output.get("data", {}).values()))
            for output in cell["outputs"]
        )
        self._sizes.append((cell, size))
        self._kept += size
        while self._kept > MAX_KEPT or len(self._sizes) > MAX_CELLS:
            oldest, size = self._sizes.popleft()
            oldest["outputs"] = []
            self._kept -= size


@cache
def history_of(shell: Any) -> History:
    """The shell's one history, which starts recording when first asked for."""
    return History(shell)


def _earlier_cells(shell: Any) -> list[Node]:
    """What ran before recording began. `partial` marks that its displays are not known."""
    manager, cells = shell.history_manager, []
    for count, source in enumerate(manager.input_hist_raw if manager else ()):
        if source:
            outputs = Outputs()
            # IPython 9 keeps what was printed.
            for kept in getattr(manager, "outputs", {}).get(count, ()):
                if name := {"out_stream": "stdout", "err_stream": "stderr"}.get(kept.output_type):
                    outputs.stream(name, "".join(kept.bundle["stream"]))
            if text := manager.output_hist_reprs.get(count):
                outputs.result({"text/plain": text})
            cells.append({**code_cell(source, outputs.items, count), "metadata": {"partial": True}})
    return cells


def _earlier_error(shell: Any) -> tuple[str, str] | None:
    """People load the extension after the error that they want help with."""
    error = getattr(sys, "last_value", None)
    if not isinstance(error, Exception) or isinstance(error, NbcrewError):
        return None
    files = (
        frame.f_code.co_filename
        for frame, _ in traceback.walk_tb(error.__traceback__)
        if frame.f_globals is shell.user_global_ns
    )
    file = next(files, None) or getattr(error, "filename", None) or ""
    return "".join(linecache.getlines(file) if file else ()).rstrip(), plain_traceback(error)
