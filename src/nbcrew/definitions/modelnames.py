"""Naming a model: litellm's `provider/model`, and the `client` forms of btw and adda."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from nbcrew.definitions import values
from nbcrew.errors import InputError

_LITELLM_PROVIDERS = {
    "aws_bedrock": "bedrock",
    "azure_openai": "azure",
    "claude": "anthropic",
    "google_gemini": "gemini",
    "google_vertex": "vertex_ai",
    "lmstudio": "lm_studio",
    "ollama": "ollama_chat",
    "openai_compatible": "openai",
    "vllm": "hosted_vllm",
}
_CLIENT_KEYS = {"provider", "model", "base_url", "api_key_env"}


@dataclass(frozen=True)
class ModelChoice:
    model: str
    base_url: str | None = None
    api_key_env: str | None = None
    confirmed: bool = False  # the user named this destination, or has agreed to it

    @property
    def provider(self) -> str:
        return self.model.partition("/")[0]

    @property
    def destination(self) -> str:
        """Who receives the data, and with which key. An embedded model is a download of its own."""
        who = self.model if self.provider == "local" else self.provider
        return f"{who} {self.base_url or ''} {self.api_key_env or ''}"

    def __str__(self) -> str:
        where = f" at {self.base_url}" if self.base_url else ""
        key = f" with the key in {self.api_key_env}" if self.api_key_env else ""
        return self.model + where + key


def with_provider(provider: str, model: str) -> str:
    provider = provider.lower()
    return f"{_LITELLM_PROVIDERS.get(provider, provider)}/{model}".rstrip("/")


def read_client(value: object) -> dict[str, Any]:
    """The `model`, `base_url` and `api_key_env` fields that a `client` stands for."""
    if isinstance(value, str):
        provider, _, model = values.text(value).partition("/")
        return {"model": (with_provider(provider, model) if model else provider,)}
    client = values.mapping(value)
    if names_several(client):
        return read_client(next(iter(client.values())))
    model = values.text(client.get("model", ""))
    if provider := values.text(client.get("provider", "")):
        model = with_provider(provider, model)
    if not model:
        raise InputError("names no model. Write it as provider/model.")
    fields: dict[str, Any] = {"model": (model,)}
    for key, read in (("base_url", values.url), ("api_key_env", values.variable_name)):
        if key in client:
            fields[key] = read(client[key])
    return fields


def names_several(client: object) -> bool:
    """btw's map of alias to client, of which the first is the default."""
    return isinstance(client, dict) and bool(client) and not _CLIENT_KEYS & client.keys()


def unread_client_keys(client: object) -> list[str]:
    if not isinstance(client, dict):
        return []
    if names_several(client):
        return sorted({key for each in client.values() for key in unread_client_keys(each)})
    return sorted(client.keys() - _CLIENT_KEYS)


def read_aliases(value: object) -> dict[str, ModelChoice]:
    aliases = {}
    for alias, client in values.mapping(value).items():
        if "/" in alias or alias == "local":
            raise InputError(f"can't redefine the model {alias!r}. Use a plain word as an alias.")
        fields = read_client(client)
        aliases[alias] = ModelChoice(fields.pop("model")[0], **fields)
    return aliases
