"""The host of an IPython kernel, under any front end or none."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from nbcrew.host.base import Snapshot
from nbcrew.host.clicks import clicks_of
from nbcrew.host.frontend import front_end_of
from nbcrew.host.outputs import KEPT_TYPES, PRIVATE_TYPES
from nbcrew.host.saved import from_saved, tidy_cell
from nbcrew.host.shell import ShellHost


class KernelHost(ShellHost):
    """Remembers the cell that it was made in, so a later click still knows where it belongs."""

    rich = True

    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        self._kernel = shell.kernel
        metadata = self._request().get("metadata") or {}
        self.cell_id = metadata.get("cellId")
        # Only JupyterLab and Notebook 7 send this key. No other front end is waited for.
        self._in_jupyterlab = "deletedCells" in metadata
        self._named = self._named_file()
        if self._named and self._named.parent.is_dir():
            self.folder = self._named.parent

    @property
    def attended(self) -> bool:
        request = self._request()
        clicked = request.get("msg_type") == "comm_msg"
        return clicked or bool(request.get("content", {}).get("allow_stdin"))

    @property
    def reaches_page(self) -> bool:
        return self._in_jupyterlab and front_end_of(self._kernel).answers

    def notebook(self) -> Snapshot:
        if reply := self._ask_front_end(kept=KEPT_TYPES, hidden=PRIVATE_TYPES):
            cells = [tidy_cell(cell) for cell in reply["cells"]]
            # The path is relative to the server's root, which the kernel isn't told.
            paths = (root / reply["path"] for root in (self.folder, *self.folder.parents))
            path = next((path for path in paths if path.is_file()), None)
            return Snapshot(cells, "the open notebook", path, reply["current"])
        history = self.history.cells()
        if not self.attended:
            # Outputs taken from the file would differ once it is saved, and so spoil a replay.
            history = [{**cell, "metadata": {}} for cell in history]
        return from_saved(history, self._named, self.folder)

    def listening(self) -> AbstractContextManager[bool]:
        return clicks_of(self._kernel).listening()

    def pump(self) -> None:
        clicks_of(self._kernel).pump()

    def ask(self, prompt: str, timeout: float) -> str | None:
        return super().ask(prompt, timeout) if self._executing() else None

    def insert_cells(self, sources: Sequence[str]) -> bool:
        if self._ask_front_end(insert=list(sources)):
            return True
        # IPython's way rides on the reply to a cell, so it can't serve a click.
        return self._executing() and self.attended and super().insert_cells(sources)

    def _ask_front_end(self, **request: object) -> dict[str, Any] | None:
        if not self._in_jupyterlab:
            return None
        return front_end_of(self._kernel).request(cell=self.cell_id, **request)

    def _request(self) -> dict[str, Any]:
        return self._kernel.get_parent("shell") or {}

    def _executing(self) -> bool:
        return self._request().get("msg_type") == "execute_request"

    def _named_file(self) -> Path | None:
        # A kernel that a notebook starts through nbclient inherits that notebook's name.
        session = os.environ.get("JPY_SESSION_NAME") if self.attended else None
        name = str(self.namespace.get("__vsc_ipynb_file__") or session or "")
        return Path(name) if name.endswith(".ipynb") and Path(name).is_absolute() else None
