"""litellm's record of a request, made to record nothing.

Its own prices each reply twice, copies the whole conversation, and hands it to any callback that
the user's notebook has given litellm, which is not where the user chose to send it.
"""

from __future__ import annotations

import uuid
from datetime import datetime
from functools import cache
from importlib import import_module
from typing import Any

_SKIPPED = (
    "pre_call",
    "post_call",
    "response_cost_calculator",
    "success_handler",
    "failure_handler",
)
_SKIPPED_ASYNC = ("async_success_handler", "async_failure_handler")


def record(model: str, messages: list[dict[str, Any]]) -> Any:
    """The `litellm_logging_obj` for one streamed request."""
    made = _unlogged()(
        model=model,
        messages=messages,
        stream=True,
        call_type="acompletion",
        start_time=datetime.now(),
        litellm_call_id=str(uuid.uuid4()),
        function_id="",
    )
    # A stream reads this to decide whether to end with its usage, reported or estimated.
    made.stream_options = {"include_usage": True}
    return made


@cache
def _unlogged() -> type:
    def skip(*args: Any, **options: Any) -> None: ...

    async def skip_async(*args: Any, **options: Any) -> None: ...

    methods = dict.fromkeys(_SKIPPED, skip) | dict.fromkeys(_SKIPPED_ASYNC, skip_async)
    logging = import_module("litellm.litellm_core_utils.litellm_logging").Logging
    return type("Unlogged", (logging,), methods)
