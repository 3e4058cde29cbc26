"""The host of terminal IPython, and all that a kernel shares with it."""

from collections.abc import Sequence
from typing import Any

from nbcrew.host.base import Node, Snapshot
from nbcrew.host.history import history_of
from nbcrew.host.outputs import Outputs, code_cell, evaluate, replaced
from nbcrew.host.script import ScriptHost
from nbcrew.host.syntax import uses_our_magics


class ShellHost(ScriptHost):
    def __init__(self, shell: Any) -> None:
        super().__init__(shell.user_ns)
        self.shell = shell
        self.history = history_of(shell)

    def variables(self) -> dict[str, object]:
        hidden = self.shell.user_ns_hidden
        return {
            name: value
            for name, value in super().variables().items()
            if name not in hidden or hidden[name] is not value
        }

    def notebook(self) -> Snapshot:
        # In a terminal a memo is printed text, and one agent must not read another's unasked.
        cells = [
            {**cell, "outputs": []} if uses_our_magics(cell["source"]) else cell
            for cell in self.history.cells()
        ]
        return Snapshot(cells, "the session's history", None, len(cells) - 1 if cells else None)

    def last_error(self) -> tuple[str, str] | None:
        return self.history.last_error

    def run_cell(self, source: str) -> Node:
        outputs, hook = Outputs(), self.shell.displayhook
        # IPython would look for the semicolon at the end of the enclosing cell.
        quiet = source.rstrip().endswith(";")
        with outputs.collecting(self.shell), replaced(hook, "quiet", lambda: quiet):
            result = self.shell.run_cell(source)
        if (error := result.error_before_exec or result.error_in_exec) is not None:
            if isinstance(error, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            outputs.error(error)
        return code_cell(source, outputs.items)

    def run_live(self, code: str) -> Node:
        # Not through run_cell, which would overwrite the user's `_`, `Out` and `%debug` state.
        outputs = Outputs()
        with outputs.collecting(self.shell, show=False), self.shell.builtin_trap:
            try:
                value = evaluate(self.shell.transform_cell(code), self.namespace)
                if value is not None:
                    outputs.result(*self.shell.display_formatter.format(value))
            except (Exception, SystemExit) as error:
                outputs.error(error)
            # matplotlib draws its figures on this event.
            self.shell.events.trigger("post_execute")
        return code_cell(code, outputs.items)

    def insert_cells(self, sources: Sequence[str]) -> bool:
        # IPython can offer only one cell.
        self.shell.set_next_input("\n\n".join(sources))
        return True
