"""A scripted model for every test that needs one."""

import asyncio

import pytest

from nbcrew.testing import ScriptedServer


@pytest.fixture
def server(project, monkeypatch):
    """A started server that the environment points at. Name it before any `kernel` fixture."""
    with ScriptedServer() as scripted:
        for name, value in scripted.environment.items():
            monkeypatch.setenv(name, value)
        yield scripted


class Heard:
    """A listener that keeps what it is told."""

    def __init__(self):
        self.text, self.thinking, self.notices, self.states = "", "", [], []

    def stream(self, text, thinking):
        self.text += text
        self.thinking += thinking

    def drop_draft(self):
        self.text = self.thinking = ""

    def notice(self, text):
        self.notices.append(text)

    def progress(self, text):
        self.states.append(text)


@pytest.fixture
def heard():
    return Heard()


@pytest.fixture(scope="session")
def wait():
    """Runs a coroutine on one lasting loop, as the runtime does."""
    loop = asyncio.new_event_loop()
    yield loop.run_until_complete
    for task in (left := asyncio.all_tasks(loop)):
        task.cancel()
    if left:
        loop.run_until_complete(asyncio.wait(left))
    loop.close()
