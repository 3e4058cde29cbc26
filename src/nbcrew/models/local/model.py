"""The embedded model, reached through the same client as any other."""

from __future__ import annotations

from dataclasses import replace

from nbcrew.errors import ModelError
from nbcrew.models import small
from nbcrew.models.client import Client
from nbcrew.models.destination import Destination
from nbcrew.models.library import load_litellm, warm_up
from nbcrew.models.local import catalog
from nbcrew.models.local.engine import serving
from nbcrew.models.types import Listener, Reply, Request

REPLY_TOKENS = 2048


class Embedded:
    def __init__(self, name: str) -> None:
        self.name, self.small = name, True
        self._sources = catalog.sources_of(name)
        self._introduced = len(self._sources) == 1

    async def priced(self) -> bool:
        return True

    async def reply(self, request: Request, listener: Listener) -> Reply:
        if missing := catalog.missing_packages():
            raise ModelError(missing)
        warm_up()
        async with serving(self._sources, listener) as server:
            if not self._introduced:
                self._introduced = True
                listener.notice(f"The embedded model is {server.source}.")
            destination = Destination("openai", "embedded", f"{server.url}/v1", server.key)
            client = Client(await load_litellm(), self.name, destination, embedded=True)
            if server.has_tools:
                if request.tools and not request.final:  # a schema would leave no room for calls
                    request = replace(request, schema=None)
                return await client.send(request, listener, max_tokens=REPLY_TOKENS)
            return await small.reply(client, request, listener)
