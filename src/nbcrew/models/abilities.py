"""What a model can do and what it costs, from the table that ships with litellm."""

from __future__ import annotations

from typing import Any

from nbcrew.events import Usage
from nbcrew.models.destination import OLLAMA, Destination

LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_COMMON_LEVELS = ("low", "medium", "high")
_CLAUDE_HOSTS = ("bedrock", "vertex_ai", "azure_ai", "openrouter", "litellm_proxy")


class Abilities:
    def __init__(self, litellm: Any, destination: Destination, free: bool = False) -> None:
        self._litellm = litellm
        self._destination = destination
        provider, model = destination.provider, destination.model
        self._free = free or (provider == OLLAMA and not model.endswith("cloud"))
        # Not get_model_info: it prices unknown models at zero, and asks servers about them.
        bare = litellm.model_cost.get(model, {})
        listed = bare if provider in bare.get("litellm_provider", "") else {}
        self._listed: dict[str, Any] = (
            {} if self._free else litellm.model_cost.get(destination.route, listed)
        )

    @property
    def priced(self) -> bool:
        return self._free or bool(self._listed.get("output_cost_per_token"))

    @property
    def sees(self) -> bool:
        """A model that is not listed is given images until it refuses one."""
        return not self._listed or bool(self._listed.get("supports_vision"))

    @property
    def calls(self) -> bool:
        """False where litellm would leave the tools out, and the model never learn of them."""
        to = self._destination
        if to.speaks_openai or to.provider in (OLLAMA, "anthropic", "gemini"):
            return True
        taken = self._litellm.get_supported_openai_params(to.model, to.provider)
        return taken is None or "tools" in taken

    @property
    def is_claude(self) -> bool:
        """It caches a prompt, and thinks, only when asked to."""
        provider, model = self._destination.provider, self._destination.model
        return provider == "anthropic" or (provider in _CLAUDE_HOSTS and "claude" in model)

    def effort(self, level: str | None) -> str | None:
        """The nearest thinking level that the model has; None to leave it at its default."""
        wanted = "none" if level == "off" else level
        if wanted not in LEVELS or (self._listed and not self._listed.get("supports_reasoning")):
            return None
        flagged = [each for each in LEVELS if self._listed.get(f"supports_{each}_reasoning_effort")]
        has = self._listed.get("reasoning_effort_levels") or [*_COMMON_LEVELS, *flagged]
        if wanted == "none" and wanted not in has:
            if self._destination.provider == OLLAMA:
                return wanted
            if not self._listed or self.is_claude:
                return None
        rank = LEVELS.index(wanted)
        known = [each for each in LEVELS if each in has]
        return min(known, key=lambda each: abs(LEVELS.index(each) - rank), default=None)

    def usage(self, reported: Any) -> Usage:
        """Tokens and cost from litellm's usage object, with cached tokens at their own price."""
        if reported is None:
            return Usage(unpriced_requests=int(not self._free))
        cached = getattr(reported.prompt_tokens_details, "cached_tokens", 0) or 0
        tokens = (reported.prompt_tokens or 0, reported.completion_tokens or 0, cached)
        if self._free:
            return Usage(*tokens)
        billed = getattr(reported, "cost", None)  # some gateways say what they charged
        cost = billed or (self._cost(reported) if self.priced else None)
        return Usage(*tokens, cost or 0.0, int(cost is None))

    def _cost(self, reported: Any) -> float | None:
        try:
            parts = self._litellm.cost_per_token(
                model=self._destination.route,
                prompt_tokens=reported.prompt_tokens,
                completion_tokens=reported.completion_tokens,
                usage_object=reported,
            )
        except Exception:  # a gap in the price table must not cost the user a paid reply
            return None
        return float(sum(parts))
