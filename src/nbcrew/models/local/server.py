"""The embedded model's process: it fetches the weights, then serves them on loopback.

It reads one JSON line of orders, reports in JSON lines, and ends when its parent does.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
import urllib.request
from pathlib import Path
from typing import Any

import psutil

from nbcrew.errors import ModelError, NbcrewError
from nbcrew.models.local.catalog import CONTEXT_TOKENS


def main() -> None:
    reports = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # llama.cpp prints too

    def report(**fields: Any) -> None:
        print(json.dumps(fields), file=reports)

    orders = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_end_with, args=(orders["parent"],), daemon=True)
    watcher.start()
    try:
        from nbcrew.models.local import weights

        source, path = weights.find(
            orders["sources"], lambda doing, done: report(progress=f"{doing} {_bar(done)}")
        )
        report(progress=f"Loading {source}")
        server = _serve(path, orders["key"])
        url = server.listening_address
        report(source=source, url=url, has_tools=_has_tools(url, orders["key"]))
    except NbcrewError as error:
        report(error=str(error))
    except Exception as error:
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        report(error=f"The embedded model could not start ({cause}). Check the disk and network.")
    else:
        watcher.join()


def _end_with(parent_id: int) -> None:
    try:
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    finally:
        os._exit(0)


def _bar(done: float) -> str:
    return f"{'█' * round(done * 20):░<20} {done:.0%}"


def _serve(path: Path, key: str) -> Any:
    import xllamacpp

    settings = xllamacpp.CommonParams()
    settings.model.path = str(path)
    settings.hostnames = ["127.0.0.1"]
    settings.api_keys = [key]
    settings.ui = False
    settings.endpoint_slots = False
    settings.offline = True
    settings.n_ctx = CONTEXT_TOKENS
    settings.n_parallel = 1
    settings.cache_ram_mib = 0  # by default it keeps 8 GB of old prompts
    settings.default_template_kwargs = {"enable_thinking": "false"}  # too slow on a CPU
    settings.verbosity = 1
    try:
        return xllamacpp.Server(settings)
    except RuntimeError:
        raise ModelError(
            f"llama.cpp could not load {path}. Check that it is a whole GGUF file of a chat model."
        ) from None


def _has_tools(url: str, key: str) -> bool:
    """Whether the model's chat template has a place for tools."""
    request = urllib.request.Request(f"{url}/props", headers={"Authorization": f"Bearer {key}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return "tools" in json.load(response).get("chat_template", "")
