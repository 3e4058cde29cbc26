"""Any model that litellm reaches."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nbcrew.models import text_tools
from nbcrew.models.client import Client, ToolsRefused
from nbcrew.models.destination import locate
from nbcrew.models.library import load_litellm
from nbcrew.models.types import Listener, Reply, Request

if TYPE_CHECKING:
    from nbcrew.definitions import ModelChoice


class Remote:
    def __init__(self, choice: ModelChoice) -> None:
        self.name, self.small = choice.model, False
        self._choice = choice

    async def priced(self) -> bool:
        return (await self._client()).abilities.priced

    async def reply(self, request: Request, listener: Listener) -> Reply:
        client = await self._client()
        try:
            return await client.send(request, listener)
        except ToolsRefused:
            return await text_tools.reply(client, request, listener)

    async def _client(self) -> Client:
        destination = await locate(self._choice)
        return Client(await load_litellm(), self.name, destination)
