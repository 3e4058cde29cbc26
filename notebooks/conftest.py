"""Under nbval, the examples talk to a scripted model: that checks their plumbing, not answers."""

import os

import pytest

from nbcrew.testing import ScriptedServer, call

SERVER = pytest.StashKey[ScriptedServer]()


def respond(request):
    tools = [tool["function"]["name"] for tool in request.get("tools", ())]
    if request.get("response_format") or "JSON alone" in str(request["messages"][1]):
        return '{"mean_mass_g": 1}'
    if "run_python" in tools and request["messages"][-1]["role"] == "user":
        return call("run_python", code="print('ready')")
    return "A scripted answer."


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if SERVER not in item.config.stash:
        server = item.config.stash[SERVER] = ScriptedServer().__enter__()
        item.config.add_cleanup(lambda: server.__exit__(None, None, None))
        server.respond = respond
        os.environ.update(server.environment, NBCREW_REPLAY="off")
