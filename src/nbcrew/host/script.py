"""The host of a plain script or the command line. The IPython hosts build on it."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from nbcrew.host.base import Node, Snapshot


class ScriptHost:
    """No notebook and no widgets. The namespace is `__main__`'s unless one is given."""

    rich = False

    def __init__(
        self, namespace: dict[str, object] | None = None, folder: Path | None = None
    ) -> None:
        self.namespace = vars(sys.modules["__main__"]) if namespace is None else namespace
        self.folder = folder or Path.cwd()
        self.cell_id: str | None = None

    @property
    def attended(self) -> bool:
        return sys.stdin is not None and not sys.stdin.closed and sys.stdin.isatty()

    @property
    def reaches_page(self) -> bool:
        return False

    def variables(self) -> dict[str, object]:
        return {name: value for name, value in self.namespace.copy().items() if name[:1] != "_"}

    def notebook(self) -> Snapshot:
        return Snapshot()

    def last_error(self) -> tuple[str, str] | None:
        return None

    def listening(self) -> AbstractContextManager[bool]:
        return nullcontext(False)

    def pump(self) -> None:
        """There are no widgets here."""

    def ask(self, prompt: str, timeout: float) -> str | None:
        from nbcrew.host.prompt import timed_input

        return timed_input(prompt, timeout) if self.attended else None

    def run_cell(self, source: str) -> Node:
        return self._run(source, show=True)

    def run_live(self, code: str) -> Node:
        return self._run(code, show=False)

    def insert_cells(self, sources: Sequence[str]) -> bool:
        return False

    def _run(self, code: str, show: bool) -> Node:
        from nbcrew.host.outputs import Outputs, code_cell, evaluate

        outputs = Outputs()
        try:
            with outputs.collecting(show=show):
                value = evaluate(code, self.namespace)
            if value is not None:
                outputs.result({"text/plain": repr(value)})
        except (Exception, SystemExit) as error:
            outputs.error(error)
        return code_cell(code, outputs.items)
