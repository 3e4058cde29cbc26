"""A scripted model server, for testing agents, tools and notebooks with no model and no key."""

from nbcrew.testing.script import Item, call, fail, say
from nbcrew.testing.server import ScriptedServer

__all__ = ["Item", "ScriptedServer", "call", "fail", "say"]
