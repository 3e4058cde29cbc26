"""A trace as people see it: the live widget, the saved card, the terminal, a notebook."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

    from nbcrew.display.bundle import card_bundle
    from nbcrew.display.export import to_notebook
    from nbcrew.display.markup import html_page
    from nbcrew.display.protocols import Controls, Detail, View
    from nbcrew.host import Host
    from nbcrew.trace import Trace

__all__ = ["card_bundle", "html_page", "open_view", "show_stored", "to_notebook"]

# Loaded on first use, so that listing the agents doesn't load the card.
_MODULES = {"card_bundle": "bundle", "html_page": "markup", "to_notebook": "export"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def open_view(trace: Trace, host: Host, controls: Controls, detail: Detail = "full") -> View:
    """Show a run that is starting, in the way that suits `host`. Call it on the main thread."""
    if not host.rich:
        from nbcrew.display.terminal import TerminalView

        return TerminalView(trace, detail)
    if host.attended:
        from nbcrew.display.live import LiveView

        return LiveView(trace, detail, host, controls).start()
    from nbcrew.display.static import StaticView

    return StaticView(trace, detail).start()


def show_stored(trace: Trace, host: Host, follow_up: Callable[[str], object] | None) -> None:
    """Show a run that has ended. `follow_up` is None where its conversation can't go on."""
    if not host.rich:
        from nbcrew.display.terminal import TerminalView

        TerminalView(trace, "full").close()
    elif host.attended:
        from nbcrew.display.live import show_ended

        show_ended(trace, host, follow_up)
    else:
        from IPython.display import display

        from nbcrew.display.bundle import card_bundle

        display(card_bundle(trace.root), raw=True)
