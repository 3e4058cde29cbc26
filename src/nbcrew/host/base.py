"""What the rest of nbcrew may ask of the place where it runs."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

# A cell or an output, in the shape that nbformat 4 gives it.
Node = dict[str, Any]


@dataclass(frozen=True)
class Snapshot:
    """The notebook at one moment. `source` is where it came from; `current` the asking cell."""

    cells: list[Node] = field(default_factory=list)
    source: str = "no notebook"
    path: Path | None = None
    current: int | None = None


class Host(Protocol):
    @property
    def namespace(self) -> dict[str, object]:
        """The user's globals."""

    @property
    def folder(self) -> Path:
        """The notebook's folder, else the working folder."""

    @property
    def rich(self) -> bool:
        """Whether HTML can be displayed."""

    @property
    def attended(self) -> bool:
        """Whether a person is there to answer."""

    @property
    def cell_id(self) -> str | None:
        """The front end's id for the asking cell."""

    @property
    def reaches_page(self) -> bool:
        """Whether a widget that is never displayed can draw on the page and edit its notebook."""

    def variables(self) -> dict[str, object]:
        """The names that the user made."""

    def notebook(self) -> Snapshot:
        """The notebook as it stands, without our cards and without widgets."""

    def last_error(self) -> tuple[str, str] | None:
        """The source of the last cell that failed, and its traceback as plain text."""

    def listening(self) -> AbstractContextManager[bool]:
        """While open, `pump` delivers widget messages. Gives False where that can't be done."""

    def pump(self) -> None:
        """Deliver the widget messages that have arrived. Call it often while blocking."""

    def ask(self, prompt: str, timeout: float) -> str | None:
        """A line typed by the user, or None when none comes in time."""

    def run_cell(self, source: str) -> Node:
        """Run code as the user would, showing its output. A failure is an `error` output."""

    def run_live(self, code: str) -> Node:
        """Like `run_cell`, but nothing is shown."""

    def insert_cells(self, sources: Sequence[str]) -> bool:
        """Add code cells below the asking cell, without running them. False if it can't be done."""
