import pytest

from nbcrew.definitions import ModelChoice
from nbcrew.models import Message, Request, ToolSpec, open_model
from nbcrew.store import Store


@pytest.fixture
def tools():
    def taking(name):
        return {"type": "object", "properties": {name: {"type": "string"}}, "required": [name]}

    return (
        ToolSpec("mean", "The mean of a column.", taking("column")),
        ToolSpec("run_python", "Run code.", taking("code")),
    )


@pytest.fixture
def opened(project):
    def open_it(name, url=None, replay="off", **more):
        return open_model(ModelChoice(name, url, **more), Store(project), replay)

    return open_it


@pytest.fixture
def ask(server, opened, wait, heard):
    """One request, by default to the scripted server."""

    def ask_it(*messages, model=None, replay="off", **more):
        model = model or opened(server.model, server.url, replay)
        request = Request("Be brief.", messages or (Message("user", "Well?"),), **more)
        return wait(model.reply(request, heard))

    return ask_it
