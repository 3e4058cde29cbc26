"""Where a request goes and with which key. Read anew for each one, so a changed key applies."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from nbcrew.errors import ModelError, did_you_mean
from nbcrew.models.library import load_litellm
from nbcrew.models.local import catalog

if TYPE_CHECKING:
    from nbcrew.definitions import ModelChoice

OLLAMA = "ollama_chat"
# The variables of the common providers, known here so that checking them needs no litellm.
_KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "openai": ("OPENAI_API_KEY",),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "azure": ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY"),
    OLLAMA: ("OLLAMA_API_KEY",),
}
_ADDRESSES = {
    "anthropic": ("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"),
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "gemini": ("GEMINI_API_BASE",),
    "azure": ("AZURE_API_BASE", "AZURE_OPENAI_ENDPOINT"),
    OLLAMA: ("OLLAMA_API_BASE", "OLLAMA_HOST"),
    "hosted_vllm": ("HOSTED_VLLM_API_BASE",),
    "litellm_proxy": ("LITELLM_PROXY_API_BASE",),
}
# These can sign in without a key: by a profile, a role, a token or a browser.
_OWN_SIGN_IN = ("azure", "bedrock", "sagemaker", "vertex_ai", "github_copilot", "chatgpt", OLLAMA)
_BEARER = "ANTHROPIC_AUTH_TOKEN"
_OFFERED = {
    "anthropic": "claude-sonnet-4-6",
    "openai": "gpt-5.4",
    "gemini": "gemini-flash-latest",
}


@dataclass(frozen=True)
class Destination:
    provider: str
    model: str  # without the provider
    base_url: str | None = None
    key: str | None = field(default=None, repr=False)
    key_name: str = "the provider's key"

    @property
    def route(self) -> str:
        return f"{self.provider}/{self.model}"

    @property
    def speaks_openai(self) -> bool:
        return self.provider in ("openai", "azure", "hosted_vllm", "litellm_proxy")


def is_local(model: str) -> bool:
    return model.partition("/")[0] == "local"


async def unavailable(choice: ModelChoice) -> str | None:
    """Why this model can't be used, or None. Nothing is sent."""
    if is_local(choice.model):
        return catalog.missing_packages()
    try:
        await locate(choice)
    except ModelError as error:
        return str(error)
    return None


def offers() -> list[tuple[str, ModelChoice]]:
    """What a first run can choose from, each with its label."""
    from nbcrew.definitions import ModelChoice

    found = [
        (f"{provider}/{model} ({name} is set)", ModelChoice(f"{provider}/{model}"))
        for provider, model in _OFFERED.items()
        if (name := _first_set(_KEYS[provider]))
    ]
    return [*found, (f"local ({catalog.summary()})", ModelChoice("local"))]


async def locate(choice: ModelChoice) -> Destination:
    provider, model = await _split(choice)
    base_url = choice.base_url or _value(_first_set(_ADDRESSES.get(provider, ()))) or None
    if provider == OLLAMA:
        base_url = _ollama_address(base_url or "localhost")
    if not base_url and provider in ("azure", "hosted_vllm", "litellm_proxy"):
        raise ModelError(f"{choice.model} has no address. Set {_ADDRESSES[provider][0]}.")

    usual = _KEYS.get(provider, (f"{provider.upper()}_API_KEY",))
    names = (choice.api_key_env,) if choice.api_key_env else usual
    key_name = _first_set(names) or names[0]
    key = _value(key_name) or None
    if key and not (key.isascii() and key.isprintable()):
        raise ModelError(f"{key_name} has a character that no key has. Paste the key again.")
    if key is None and (choice.api_key_env or not provider.startswith(_OWN_SIGN_IN)):
        if not choice.api_key_env and provider == "anthropic" and _value(_BEARER):
            key_name = _BEARER  # litellm reads it, and sends it in another header than a key
        elif base_url and not choice.api_key_env:
            key = "none"  # a server of one's own may need no key, but the clients insist on one
        elif missing := await _missing(provider, model, choice.api_key_env):
            raise ModelError(f"{choice.model} needs a key. Set {missing}, or choose another model.")
    return Destination(provider, model, base_url, key, key_name)


async def _split(choice: ModelChoice) -> tuple[str, str]:
    provider, _, model = choice.model.partition("/")
    if provider == "ollama":  # that route only imitates tool calls
        provider = OLLAMA
    if model and provider in _KEYS:
        return provider, model
    litellm = await load_litellm()
    providers = [getattr(each, "value", each) for each in litellm.provider_list]
    if model and provider in providers:
        return provider, model
    if choice.model.startswith("arn:aws"):
        return "bedrock", choice.model
    if choice.base_url:
        return "openai", choice.model
    if not model and (listed := litellm.model_cost.get(choice.model, {}).get("litellm_provider")):
        return next((p for p in ("bedrock", "vertex_ai") if p in listed), listed), choice.model
    close = did_you_mean(provider, [*providers, "local"]) if provider not in providers else ""
    raise ModelError(
        f"No provider is known for the model {choice.model!r}.{close} "
        "Write it as PROVIDER/MODEL, or use `local`."
    )


async def _missing(provider: str, model: str, named: str | None) -> str:
    if named or provider in _KEYS:
        return named or _KEYS[provider][0]
    litellm = await load_litellm()
    return " and ".join(litellm.validate_environment(f"{provider}/{model}")["missing_keys"])


def _ollama_address(address: str) -> str:
    """Ollama's own clients take a bare `host` or `host:port`."""
    address = address.rstrip("/").removesuffix("/v1")  # that is its OpenAI route
    if "://" in address:
        return address
    address = re.sub(r"^(0\.0\.0\.0)?(?=:|$)", "localhost", address)  # as set for the server
    has_port = ":" in urlsplit(f"//{address}").netloc.rpartition("]")[2]
    return f"http://{address}" if has_port else f"http://{address}:11434"


def _value(name: str | None) -> str:
    # `%env KEY="abc"` keeps the quotes.
    return os.environ.get(name or "", "").strip().strip("'\"")


def _first_set(names: tuple[str, ...]) -> str | None:
    return next((name for name in names if _value(name)), None)
