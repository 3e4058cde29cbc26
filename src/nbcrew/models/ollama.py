"""Ollama leaves out what doesn't fit a model and says nothing, so it is asked, and told not to."""

from __future__ import annotations

import os
from typing import Any

from nbcrew.models.destination import Destination

CONTEXT = 16384  # left unset, it is a few thousand tokens


def context_arguments() -> dict[str, Any]:
    """A long prompt is then refused. By default its oldest messages go, the task among them."""
    size = os.environ.get("OLLAMA_CONTEXT_LENGTH", "")
    return {
        "num_ctx": int(size) if size.isdecimal() else CONTEXT,
        "extra_body": {"truncate": False, "shift": False},
    }


async def is_blind(litellm: Any, to: Destination) -> bool:
    headers = {"Authorization": f"Bearer {to.key}"} if to.key else {}
    try:
        shown = await litellm.module_level_aclient.post(
            f"{to.base_url}/api/show", json={"model": to.model}, headers=headers, timeout=10
        )
        return "vision" not in shown.json()["capabilities"]
    except Exception:  # an older server; or a fault, which the request itself will report
        return False
