import pytest

from nbcrew.definitions import custom_tools, discovery


@pytest.fixture(autouse=True)
def nothing_registered():
    yield
    discovery.registered.clear()
    custom_tools.clear()
