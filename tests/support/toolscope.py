"""Calling one tool with no run around it: a real catalog, store and host, and a scripted user."""

import asyncio

from nbcrew.context import Notebook
from nbcrew.definitions import load_catalog
from nbcrew.errors import ToolError
from nbcrew.host import ScriptHost
from nbcrew.store import Store
from nbcrew.tools.tool import from_function


class ToolScope:
    def __init__(self, folder, **settings):
        self.catalog = load_catalog(folder)
        self.store = Store(self.catalog.project)
        self.host = ScriptHost({}, folder)
        self.share, self.only_paths, self.code_timeout = "values", None, 20.0
        self.variables, self.notebook = {}, Notebook()
        self.user = lambda: True
        self.asked, self.notices = [], []
        vars(self).update(settings)

    async def approve(self, permission, title, detail, language, *, always=False):
        self.asked.append({"permission": permission, "detail": detail, "always": always})
        if not self.user():
            raise ToolError("The user said no.")

    def notice(self, text, level="info"):
        self.notices.append(text)

    def call(self, function, /, **arguments):
        return asyncio.run(from_function(function).call(self, arguments)).text
