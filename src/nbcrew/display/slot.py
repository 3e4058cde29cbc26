"""One place among a cell's outputs."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager


class Slot:
    """Made on the main thread, it can be refilled from any."""

    def __init__(self, bundle: dict[str, object]) -> None:
        from IPython import get_ipython

        # Kept, because a later cell under %%capture swaps the shell's publisher for its own.
        self._publisher = get_ipython().display_pub
        self._request = getattr(self._publisher, "parent_header", {})
        self._name = {"display_id": secrets.token_hex(8)}
        self._publisher.publish(bundle, transient=self._name)

    def show(self, bundle: dict[str, object]) -> None:
        self._publisher.publish(bundle, transient=self._name, update=True)

    @contextmanager
    def same_cell(self) -> Iterator[None]:
        """What is displayed meanwhile goes below this slot. From a click, it would go nowhere."""
        current = self._publisher.parent_header
        self._publisher.set_parent(self._request)
        try:
            yield
        finally:
            self._publisher.set_parent(current)
