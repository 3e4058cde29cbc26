"""A trace as people see it: the live widget, the saved card, the terminal, a notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nbcrew.display.bundle import card_bundle
from nbcrew.display.export import to_notebook
from nbcrew.display.markup import html_page
from nbcrew.display.protocols import Controls, Detail, View

if TYPE_CHECKING:
    from nbcrew.host import Host
    from nbcrew.trace import Trace

__all__ = ["Controls", "Detail", "View", "card_bundle", "html_page", "open_view", "to_notebook"]


def open_view(
    trace: Trace, host: Host, controls: Controls, detail: Detail = "full", live: bool = True
) -> View:
    """Show `trace` in the way that suits `host`. Call it on the main thread.

    Without `live` there is no widget, and a terminal is told nothing until the view closes.
    """
    if not host.rich:
        from nbcrew.display.terminal import TerminalView

        return TerminalView(trace, detail, live)
    if live and host.attended:
        from nbcrew.display.live import LiveView

        return LiveView(trace, detail, controls).start()
    from nbcrew.display.static import StaticView

    return StaticView(trace, detail).start()
