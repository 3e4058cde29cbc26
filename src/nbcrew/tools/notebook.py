"""Reading the notebook: whole when it is short, otherwise an outline and then pages."""

import asyncio

from nbcrew.context.pages import read_page
from nbcrew.events import Output
from nbcrew.tools.scope import Scope


async def read_notebook(scope: Scope, cells: str | None = None) -> Output:
    """Read notebook cells with their outputs, by position ("3,5-7"). Omit for an overview."""
    return await asyncio.to_thread(read_page, scope.notebook, cells, scope.share)
