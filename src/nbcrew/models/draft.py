"""Putting a reply together from the pieces of a stream."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from nbcrew.models.types import Message, ToolCall, json_object

_CALL_EXTRAS = ("provider_specific_fields", "extra_content")  # where Gemini's signatures ride


@dataclass
class _Call:
    index: int
    id: str
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extras: dict[str, Any] = field(default_factory=dict)


class Draft:
    def __init__(self) -> None:
        self.finish: str | None = None
        self.native_finish: str | None = None  # the provider's own word, where litellm keeps it
        self.usage: Any = None
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._calls: list[_Call] = []
        self._blocks: list[dict[str, Any]] = []
        self._items: list[Any] = []
        self._signatures: list[str] = []

    @property
    def thinking(self) -> str:
        return "".join(self._thinking)

    @property
    def begun(self) -> bool:
        return bool(self._text)

    @property
    def cut_off(self) -> bool:
        return self.finish == "length"

    def add(self, chunk: Any) -> tuple[str, str]:
        """Take one of litellm's chunks, and give its new text and thinking."""
        self.usage = getattr(chunk, "usage", None) or self.usage
        if not chunk.choices:
            return "", ""
        self.finish = self.finish or chunk.choices[0].finish_reason
        about = getattr(chunk.choices[0], "provider_specific_fields", None) or {}
        self.native_finish = self.native_finish or about.get("native_finish_reason")
        delta = dict(chunk.choices[0].delta)
        text, thinking = delta.get("content") or "", delta.get("reasoning_content") or ""
        self._text.append(text)
        self._thinking.append(thinking)
        for fragment in delta.get("tool_calls") or ():
            self._add_call(fragment)
        for block in delta.get("thinking_blocks") or ():
            self._add_block(dict(block))
        self._items += delta.get("reasoning_items") or ()
        fields = delta.get("provider_specific_fields") or {}
        self._signatures += fields.get("thought_signatures") or ()
        return text, thinking

    def message(self, route: str, position: int) -> Message:
        """`position`, its place in the conversation, names any call that came without an id."""
        calls: list[ToolCall] = []
        extras = {}
        for number, call in enumerate([] if self.cut_off else self._calls):
            taken = not call.id or any(call.id == earlier.id for earlier in calls)
            call_id = f"call_{position}_{number}" if taken else call.id
            raw = "".join(call.pieces)
            calls.append(ToolCall(call_id, call.name, json_object(raw.strip() or "{}"), raw))
            if call.extras:
                extras[call_id] = call.extras
        kept = {
            "reasoning_content": self.thinking,
            "thinking_blocks": [block for block in self._blocks if _is_whole(block)],
            "reasoning_items": self._items,
            "provider_specific_fields": self._signatures
            and {"thought_signatures": self._signatures},
        }
        kept = {key: value for key, value in kept.items() if value}
        native = {"route": route, "message": kept, "calls": extras} if kept or extras else None
        return Message("assistant", "".join(self._text), calls=tuple(calls), native=native)

    def _add_call(self, fragment: Any) -> None:
        # Servers interleave calls, and some give every call the same index.
        name, call_id = fragment.function.name or "", fragment.id or ""
        here = [call for call in self._calls if call.index == fragment.index]
        call = next((each for each in here if call_id and each.id == call_id), None)
        if call is None and here and not (name and (call_id or _is_complete(here[-1]))):
            call = here[-1]
        if call is None:
            self._calls.append(call := _Call(fragment.index, call_id))
        call.name = call.name or name
        call.pieces.append(fragment.function.arguments or "")
        call.extras |= {key: got for key in _CALL_EXTRAS if (got := getattr(fragment, key, None))}

    def _add_block(self, block: dict[str, Any]) -> None:
        if block.get("type") != "thinking" or not self._blocks or _is_whole(self._blocks[-1]):
            self._blocks.append(block)
            return
        last, more = self._blocks[-1], block.get("thinking") or ""
        so_far = last.get("thinking") or ""
        # Some versions of litellm repeat the whole text beside the signature.
        repeated = block.get("signature") and more == so_far
        last.update(block, thinking=so_far if repeated else so_far + more)


def _is_whole(block: dict[str, Any]) -> bool:
    return bool(block.get("signature") or block.get("data"))


def _is_complete(call: _Call) -> bool:
    return json_object("".join(call.pieces)) is not None
