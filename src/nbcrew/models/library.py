"""Importing litellm quickly, with no network use, `.env` file or printing."""

from __future__ import annotations

import asyncio
import gc
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

_WHILE_IMPORTING = {
    "LITELLM_MODE": "PRODUCTION",  # else it loads a .env from any parent folder
    "LITELLM_OFFLINE_MODE": "true",
}
_ITS_WARNINGS = "Accessing the 'model_.*' attribute on the instance|.*the `ReadOnly` qualifier"

_once = threading.Lock()
_imported: Future[Any] = Future()


def warm_up() -> None:
    """Start importing litellm, which takes seconds, on a background thread."""
    if _once.acquire(blocking=False):
        _imported.set_running_or_notify_cancel()  # one run's interrupt must not cancel it for all
        threading.Thread(target=_import, name="nbcrew-import", daemon=True).start()


async def load_litellm() -> Any:
    warm_up()
    # litellm hides these itself, but another thread's catch_warnings can undo that.
    if not any(getattr(each[1], "pattern", "") == _ITS_WARNINGS for each in warnings.filters):
        warnings.filterwarnings("ignore", _ITS_WARNINGS)
    return _imported.result() if _imported.done() else await asyncio.wrap_future(_imported)


def _import() -> None:
    try:
        with _import_conditions():
            users_own = "litellm" in sys.modules
            litellm: Any = import_module("litellm")
            litellm.suppress_debug_info = True
            if not users_own:
                litellm.disable_hf_tokenizer_download = True
                litellm.verbose_logger.setLevel(os.environ.get("LITELLM_LOG", "CRITICAL").upper())
            # This download waits for its first use, when the switches would be gone.
            with suppress(ImportError, AttributeError):
                import_module("litellm.anthropic_beta_headers_manager")._load_beta_headers_config()
    except BaseException as error:
        _imported.set_exception(error)
    else:
        _imported.set_result(litellm)


@contextmanager
def _import_conditions() -> Iterator[None]:
    before = {name: os.environ.get(name) for name in _WHILE_IMPORTING}
    collecting = gc.isenabled()
    os.environ.update(_WHILE_IMPORTING)
    gc.disable()  # much of the import's time is otherwise spent looking for garbage
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # Together these move all that was made to the oldest generation without a look at it.
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
