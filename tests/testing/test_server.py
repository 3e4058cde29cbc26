import json
import urllib.error
import urllib.request

import pytest

from nbcrew.testing import ScriptedServer


def post(server):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{server.url}/chat/completions", b'{"messages": []}') as response:
        events = [line[6:] for line in response.read().decode().split("\n\n")[:-2]]
    choices = [choice for event in events for choice in json.loads(event)["choices"]]
    return "".join(choice["delta"].get("content", "") for choice in choices)


def test_the_script_is_followed_exactly_and_its_end_is_an_error():
    with ScriptedServer("  Two\n\nlines. ") as server:
        assert post(server) == "  Two\n\nlines. "
        with pytest.raises(urllib.error.HTTPError) as raised:
            post(server)
        assert b"no reply for request 2" in raised.value.read()
    assert server.requests == [{"messages": []}] * 2


def test_an_error_in_respond_is_reported_to_the_caller():
    with ScriptedServer() as server:
        server.respond = lambda request: request["missing"]
        with pytest.raises(urllib.error.HTTPError) as raised:
            post(server)
        assert b"KeyError" in raised.value.read()
