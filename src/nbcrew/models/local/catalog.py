"""Which models `local` stands for, and what it needs."""

from __future__ import annotations

from importlib.util import find_spec

# Best first: `local` is one that is already here, else the first that the hub serves.
DEFAULTS = ("Qwen/Qwen3-4B-GGUF", "HuggingFaceTB/SmolLM2-1.7B-Instruct")
CONTEXT_TOKENS = 8192
_PACKAGES = ("xllamacpp", "gguf", "huggingface_hub", "safetensors", "ml_dtypes")


def sources_of(model: str) -> tuple[str, ...]:
    """The repositories or paths that `local` or `local/SOURCE` may mean."""
    source = model.partition("/")[2]
    return (source,) if source else DEFAULTS


def missing_packages() -> str | None:
    if all(map(find_spec, _PACKAGES)):
        return None
    return "The embedded model is not installed. Run `pip install 'nbcrew[local]'`."


def summary() -> str:
    needs = "; needs nbcrew[local]" if missing_packages() else ""
    return f"a small model on this machine; downloads up to 3.4 GB once{needs}"
