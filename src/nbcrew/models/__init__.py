"""Models behind one small interface, with retries, text tools and replay inside it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nbcrew.models.destination import is_local, offers, unavailable
from nbcrew.models.library import warm_up
from nbcrew.models.local.model import Embedded
from nbcrew.models.remote import Remote
from nbcrew.models.replay import Mode, Replaying
from nbcrew.models.types import Listener, Message, Model, Reply, Request, ToolCall, ToolSpec

if TYPE_CHECKING:
    from nbcrew.definitions import ModelChoice
    from nbcrew.store import Store

__all__ = [
    "Listener",
    "Message",
    "Model",
    "Reply",
    "Request",
    "ToolCall",
    "ToolSpec",
    "offers",
    "open_model",
    "unavailable",
    "warm_up",
]


def open_model(choice: ModelChoice, store: Store, replay: Mode = "auto") -> Model:
    """The model for one run. Nothing is imported, started or sent until a reply must be made."""
    model: Model = Embedded(choice.model) if is_local(choice.model) else Remote(choice)
    return model if replay == "off" else Replaying(model, store, replay)
