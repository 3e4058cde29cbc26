import asyncio
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support.toolscope import ToolScope

from nbcrew.definitions import McpServer
from nbcrew.errors import ToolError
from nbcrew.tools.mcp import connect, tool_name

SCRIPT = str(Path(__file__).parents[1] / "support" / "mcp_server.py")
STDIO = McpServer("library", sys.executable, (SCRIPT,), {"SHELF": "top"})


@pytest.fixture
def http_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        number, port = listener.fileno(), listener.getsockname()[1]
        process = subprocess.Popen([sys.executable, SCRIPT, str(number)], pass_fds=[number])
    yield McpServer("library", url=f"http://127.0.0.1:{port}/mcp", headers={"x-shelf": "top"})
    process.kill()
    process.wait()


def using(server, scope, steps, **options):
    async def run():
        async with connect([server], **options) as found:
            tools = {tool.name.removeprefix("mcp__library__"): tool for tool in found}
            assert tools["add"].description == "Add two numbers."
            assert tools["add"].parameters["required"] == ["a", "b"]
            return await steps(lambda name, **arguments: tools[name].call(scope, arguments))

    return asyncio.run(run())


def test_a_stdio_server_answers_after_approval_and_ends_with_the_run(project, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "not-for-servers")
    scope = ToolScope(project)

    async def steps(call):
        assert (await call("add", a=2, b=3)).text == "5"
        assert (await call("add", a="two")).failed
        assert (await call("picture")).images[0].mime == "image/png"
        scope.user = lambda: False
        with pytest.raises(ToolError, match="said no"):
            await call("die")
        scope.user = lambda: True
        return (await call("surroundings")).text.split()

    pid, *environment = using(STDIO, scope, steps)
    assert environment == ["top", "None"]
    assert not psutil.pid_exists(int(pid))
    assert scope.asked[0]["permission"] == "mcp__library__add"
    assert '"a": 2' in scope.asked[0]["detail"]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_server_that_hangs_or_dies_is_a_tool_error(project, transport, request):
    server = STDIO if transport == "stdio" else request.getfixturevalue("http_server")
    scope = ToolScope(project)

    async def steps(call):
        scope.code_timeout = 0.3
        with pytest.raises(ToolError, match=r"no answer in 0\.3 s"):
            await call("hang")
        scope.code_timeout = 20
        assert (await call("add", a=1, b=1)).text == "2"
        if transport == "http":
            assert (await call("header")).text == "top"
        for name in ("die", "surroundings"):
            with pytest.raises(ToolError, match="'library' failed") as caught:
                await call(name)
            assert "no answer" not in str(caught.value)

    using(server, scope, steps)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["./no-such-program"], "No such file"),
        ([sys.executable, "-c", "raise SystemExit('SHELF is not set')"], "SHELF is not set"),
    ],
)
def test_a_server_that_cannot_start_names_the_cause(command, cause):
    with pytest.raises(ToolError, match=f"'broken' didn't start.*{cause}"):
        using(McpServer("broken", command[0], tuple(command[1:])), None, None)


def test_a_server_that_never_speaks_is_ended():
    before = set(psutil.Process().children())
    mute = McpServer("mute", sys.executable, ("-c", "import time; time.sleep(60)"))
    with pytest.raises(ToolError, match="no answer"):
        using(mute, None, None, timeout=0.5)
    assert set(psutil.Process().children()) <= before


def test_names_that_a_provider_would_refuse_stay_distinct():
    names = {tool_name("s", tool) for tool in ("a.b", "a/b", "a_b", "x" * 90, "x" * 91)}
    assert len(names) == 5
    assert all(len(name) <= 64 and name.isidentifier() for name in names)
