"""One place among a cell's outputs."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Bundle = dict[str, object]


class Slot:
    """Made on the main thread, it can be refilled from any. `first` is given the slot's name."""

    def __init__(self, first: Callable[[str], Bundle]) -> None:
        from IPython import get_ipython

        shell = get_ipython()
        self.name = f"nbc-{secrets.token_hex(4)}"
        # Kept, because a later cell under %%capture swaps the shell's publisher for its own.
        self._publisher = shell.display_pub
        self._request = getattr(self._publisher, "parent_header", {})
        # The sessions of the page that ran the cell, and of the one whose cell or click led here.
        self.ran_by = self._request.get("session")
        self.asked_by = getattr(shell, "parent_header", {}).get("header", {}).get("session")
        self._bundle = first(self.name)
        self._copy: Callable[[Bundle], None] | None = None
        self._publisher.publish(self._bundle, transient={"display_id": self.name})

    def show(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._publisher.publish(bundle, transient={"display_id": self.name}, update=True)
        if self._copy:
            self._copy(bundle)

    def copy_to(self, copy: Callable[[Bundle], None]) -> None:
        """Hand `copy` what is shown now, and all that is shown from now on."""
        self._copy = copy
        copy(self._bundle)

    @contextmanager
    def same_cell(self) -> Iterator[None]:
        """What is displayed meanwhile goes below this slot. From a click, it would go nowhere."""
        current = self._publisher.parent_header
        self._publisher.set_parent(self._request)
        try:
            yield
        finally:
            self._publisher.set_parent(current)
