"""What a request asks of a server beyond text, and the words in which a server refuses each."""

from __future__ import annotations

from collections.abc import Collection
from copy import deepcopy
from typing import Any, NamedTuple

from nbcrew.models import ollama
from nbcrew.models.abilities import Abilities
from nbcrew.models.destination import OLLAMA, Destination
from nbcrew.models.types import Request
from nbcrew.models.wire import chat_messages, chat_tools


class Feature(NamedTuple):
    words: str  # a pattern that a refusal of it matches
    without: str = ""  # what the user is told, if going without it matters


# A refusal may name several, and the first is given up: tools, which matter most, come last.
FEATURES = {
    "usage": Feature("stream_options|include_usage", "reports no tokens, so they are estimated"),
    "caching": Feature("cache_control|cachePoint|prompt caching"),
    "past thinking": Feature("reasoning_content|thinking_blocks|provider_specific_fields"),
    "tool choice": Feature("tool_choice"),
    "images": Feature(
        "image|vision|multimodal", "can't see images, so it is told that they were left out"
    ),
    "thinking": Feature("thinking|reasoning", "has no thinking levels, so none is set"),
    "schema": Feature(
        "response_format|json_schema|structured output|response mime type",
        "can't be held to a schema, so its answer is only checked afterwards",
    ),
    "tools": Feature(
        r"\btools?\b(?![.\[])|tool_choice|function.calling",
        "has no tool calls of its own, so it is given its tools as text",
    ),
}


def request_arguments(
    request: Request, to: Destination, abilities: Abilities, lacks: Collection[str]
) -> tuple[dict[str, Any], set[str]]:
    """litellm's arguments, and the features in them."""
    used: set[str] = set()

    def use(feature: str, wanted: object = True) -> bool:
        if wanted and feature not in lacks:
            used.add(feature)
        return feature in used

    sees = use("images", abilities.sees and any(each.images for each in request.messages))
    recalls = use("past thinking", any(each.native for each in request.messages))
    arguments: dict[str, Any] = {
        "model": to.route,
        "messages": chat_messages(request, to.route if recalls else None, sees),
        "api_base": to.base_url,
        "api_key": to.key,
        "drop_params": True,
    }
    if use("usage"):
        arguments["stream_options"] = {"include_usage": True}
    # Tools stay in a final request to keep the cached prefix; Ollama can't be told not to call.
    if use("tools", request.tools and not (request.final and to.provider == OLLAMA)):
        arguments["tools"] = chat_tools(request.tools)
        if use("tool choice", request.final):
            arguments["tool_choice"] = "none"
    if use("thinking", effort := abilities.effort(request.thinking)):
        arguments["reasoning_effort"] = effort
        if to.speaks_openai:  # else dropped for a name that litellm doesn't know
            arguments["allowed_openai_params"] = ["reasoning_effort"]
    if use("schema", request.schema):
        schema = {"name": "answer", "schema": deepcopy(request.schema)}
        arguments["response_format"] = {"type": "json_schema", "json_schema": schema}
    if use("caching", abilities.is_claude):
        arguments["cache_control_injection_points"] = [
            {"location": "message", "role": "system"},
            {"location": "message", "index": -1},
        ]
    if to.provider == OLLAMA:
        arguments |= ollama.context_arguments()
    return arguments, used
