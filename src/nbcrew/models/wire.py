"""Our messages in the chat format that litellm translates for every provider."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from nbcrew.events import Image
from nbcrew.models.types import Message, Request, ToolCall, ToolSpec

NO_IMAGES = "[{count} image(s) left out: this model can't see images.]"
NO_RESULT = "This call was interrupted, and has no result."


def chat_messages(request: Request, route: str | None, sees: bool) -> list[dict[str, Any]]:
    """`route` is the model asked: only it gets back what it signed."""
    chat: list[dict[str, Any]] = []
    if request.system:
        chat.append({"role": "system", "content": _encodable(request.system)})
    unanswered: list[str] = []
    shown: list[Image] = []

    def close_results() -> None:
        # Providers refuse a call with no result, and most take images only from the user.
        chat.extend(_result(call_id, NO_RESULT) for call_id in unanswered)
        if shown:
            chat.append(_user("The images from those results:", tuple(shown)))
        unanswered.clear()
        shown.clear()

    for message in request.messages:
        text, images = _encodable(message.text), message.images
        if images and not sees:
            text, images = f"{text}\n{NO_IMAGES.format(count=len(images))}", ()
        if message.role == "tool":
            if message.call_id in unanswered:
                unanswered.remove(message.call_id)
            chat.append(_result(message.call_id, text or "(no output)"))
            shown.extend(images)
            continue
        if unanswered or shown:
            close_results()
        chat.append(_user(text, images) if message.role == "user" else _said(text, message, route))
        unanswered.extend([call.id for call in message.calls])
    close_results()
    return chat


def chat_tools(tools: tuple[ToolSpec, ...]) -> list[dict[str, Any]]:
    # Copied, since litellm edits schemas in place and they are part of the replay key.
    return [{"type": "function", "function": deepcopy(vars(tool))} for tool in tools]


def _encodable(text: str) -> str:
    # A file name or a badly decoded value can hold half a character, which no provider takes.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _result(call_id: str, text: str) -> dict[str, Any]:
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def _user(text: str, images: tuple[Image, ...]) -> dict[str, Any]:
    if not images:
        return {"role": "user", "content": text}
    urls = [f"data:{image.mime};base64,{image.base64}" for image in images]
    pictures = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return {"role": "user", "content": [{"type": "text", "text": text or "Images:"}, *pictures]}


def _said(text: str, message: Message, route: str | None) -> dict[str, Any]:
    native = deepcopy(message.native) if message.native and message.native["route"] == route else {}
    entry = {"role": "assistant", "content": text or None, **native.get("message", {})}
    if message.calls:
        extras = native.get("calls", {})
        entry["tool_calls"] = [_call(call) | extras.get(call.id, {}) for call in message.calls]
    elif not text:
        entry["content"] = "(no reply)"  # an empty turn is refused
    return entry


def _call(call: ToolCall) -> dict[str, Any]:
    name, arguments = call.sent_back
    return {"id": call.id, "type": "function", "function": {"name": name, "arguments": arguments}}
