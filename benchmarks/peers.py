"""nbcrew beside its peers, in real kernels, against one scripted server with no latency.

python benchmarks/peers.py PEERS_PYTHON [REPEATS [WORDS_OF_ONE_ROW]]
"""

import compileall
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

import nbcrew
from nbcrew.testing import ScriptedServer, call
from nbcrew.testing.server import _Handler

OURS = sys.executable
TURNS = 200
PENGUINS = Path(__file__).parent.parent.resolve() / "notebooks/data/penguins.csv"
LOAD_TABLE = f"import pandas as pd\npenguins = pd.read_csv({str(PENGUINS)!r})"
ADDRESS = "import os\nurl = os.environ['NBCREW_BASE_URL']\n"
ECHO = 'def echo(text: str) -> str:\n    """Say it back."""\n    return text\n'
CHATLAS = ADDRESS + (
    "import chatlas\n"
    "chatlas.ChatOpenAICompletions(base_url=url, model='scripted').chat('Hello', echo='text')"
)
SMOLAGENTS = ADDRESS + (
    "from smolagents import CodeAgent, OpenAIServerModel\n"
    "model = OpenAIServerModel('scripted', api_base=url)\n"
    "agent = CodeAgent([], model, stream_outputs=True)\n"
)
PYDANTIC_AI = ADDRESS + (
    "from pydantic_ai import Agent, UsageLimits\n"
    "from pydantic_ai.models.openai import OpenAIChatModel\n"
    "from pydantic_ai.providers.openai import OpenAIProvider\n"
    f"{ECHO}"
    "model = OpenAIChatModel('scripted', provider=OpenAIProvider(base_url=url))\n"
    "async def drain(context, events):\n    async for _ in events: pass\n"
    "agent = Agent(model, tools=[echo])\n"
    "def ask(text):\n"
    "    limits = UsageLimits(request_limit=None)\n"
    "    return agent.run(text, usage_limits=limits, event_stream_handler=drain)\n"
)
LITELLM = ADDRESS + (
    "import litellm\n"
    "tools = [{'type': 'function', 'function': {'name': 'echo', 'parameters': {}}}]\n"
    "async def ask(text):\n"
    "    messages = [{'role': 'user', 'content': text}]\n"
    "    while True:\n"
    "        stream = await litellm.acompletion(\n"
    "            'openai/scripted', messages, api_base=url, tools=tools, stream=True,\n"
    "            stream_options={'include_usage': True})\n"
    "        said = litellm.stream_chunk_builder([c async for c in stream]).choices[0].message\n"
    "        if not said.tool_calls: return\n"
    "        result = {'role': 'tool', 'tool_call_id': said.tool_calls[0].id}\n"
    "        result['content'] = said.tool_calls[0].function.arguments\n"
    "        messages += [said.model_dump(exclude_none=True), result]\n"
)
HELLO = "%%agent analyst --fresh\nHello"


class AlsoUnstreamed(_Handler):
    """`%%ai` asks for a whole reply."""

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if json.loads(body).get("stream"):
            self.rfile = io.BytesIO(body)
            return super().do_POST()
        choice = {"index": 0, "message": {"role": "assistant", "content": "Done."}}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice | {"finish_reason": "stop"}]}).encode())


class Kernel:
    def __init__(self, manager: KernelManager) -> None:
        self.manager, self.client = manager, manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(60)

    def seconds(self, code: str, attended: bool = False) -> float:
        began = time.perf_counter()
        reply = self.client.execute_interactive(
            code, allow_stdin=attended, output_hook=lambda message: None, timeout=300
        )
        assert reply["content"]["status"] == "ok", reply["content"].get("evalue")
        return time.perf_counter() - began

    def cpu_seconds(self, code: str) -> float:
        process = psutil.Process(self.manager.provisioner.pid)
        before = sum(process.cpu_times()[:2])
        self.seconds(code, attended=True)
        return sum(process.cpu_times()[:2]) - before


@contextmanager
def kernel(python: str, *set_up: str) -> Iterator[Kernel]:
    manager = KernelManager()
    command = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager._kernel_spec = KernelSpec(argv=command, language="python")
    manager.start_kernel(stderr=subprocess.DEVNULL)
    try:
        started = Kernel(manager)
        for code in set_up:
            started.seconds(code)
        yield started
        started.client.stop_channels()
    finally:
        manager.shutdown_kernel(now=True)


def cold(python: str, *cells: str, after: tuple[str, ...] = ()) -> float:
    with kernel(python, *after) as started:
        return 1000 * sum(started.seconds(cell) for cell in cells)


def cpu_per_turn(
    server: ScriptedServer, python: str, set_up: list[str], cell: str, turns: int = TURNS
) -> float:
    with kernel(python, *set_up) as started:
        server.add(*(call("echo", text="x" * (n % TURNS)) for n in range(turns)), "Done.")
        return 1000 * started.cpu_seconds(cell) / turns


def growth(server: ScriptedServer, python: str, set_up: list[str], cell: str) -> float:
    long, short = (cpu_per_turn(server, python, set_up, cell, n) for n in (2 * TURNS, TURNS // 2))
    return long - short


def first_request(server: ScriptedServer, python: str, cell: str, set_up: str) -> float:
    with kernel(python, LOAD_TABLE, set_up) as started:
        server.requests.clear()
        started.seconds(cell)
        return len(json.dumps(server.requests[0]))


def interrupt(server: ScriptedServer, python: str, cell: str, *set_up: str) -> float:
    with kernel(python, *set_up) as started:
        asked, release, usual = threading.Event(), threading.Event(), server.respond
        server.respond = lambda request: asked.set() or (release.wait(30) and "Late.")
        started.client.execute(cell, allow_stdin=False)
        asked.wait(30)
        time.sleep(1.5)
        began = time.perf_counter()
        started.manager.interrupt_kernel()
        started.client.get_shell_msg(timeout=30)
        seconds = time.perf_counter() - began
        release.set()
        server.respond = usual
        return 1000 * seconds


def command(*words: str) -> float:
    began = time.perf_counter()
    subprocess.run(words, check=True, capture_output=True)
    return 1000 * (time.perf_counter() - began)


def rows(server: ScriptedServer, peers: str) -> list[tuple[str, str, object, Callable, Callable]]:
    load, script = "%load_ext nbcrew", str(Path(OURS).with_name("nbcrew"))
    ai = ("%load_ext jupyter_ai_magic_commands", "%%ai openai/scripted\nHello")
    tool = f"import nbcrew\n{ECHO}nbcrew.tool(echo)"
    long_run = f"%%agent analyst --tools echo --fresh --max-turns {3 * TURNS}\nGo"
    review = "agent.run('Is it sound?', additional_args={'penguins': penguins})"
    return [
        ("`%load_ext`, ms", "`import smolagents`", 0.5,
         lambda: cold(OURS, load), lambda: cold(peers, "import smolagents")),
        ("first answer, 5 s after load, ms", "chatlas", 0.5,
         lambda: cold(OURS, HELLO, after=(load, "import time; time.sleep(5)")),
         lambda: cold(peers, CHATLAS)),
        ("load and first answer, ms", "`%%ai`", 0.75,
         lambda: cold(OURS, load, HELLO), lambda: cold(peers, *ai)),
        ("the same, replayed, ms", "`%%ai`", 0.2,
         lambda: cold(OURS, load, HELLO.replace(" --fresh", "")), lambda: cold(peers, *ai)),
        ("kernel CPU a turn, live card, ms", "pydantic-ai", 0.5,
         lambda: cpu_per_turn(server, OURS, [load, tool, HELLO], long_run),
         lambda: cpu_per_turn(server, peers, [PYDANTIC_AI, "await ask('Hi')"], "await ask('Go')")),
        ("the same, ms", "bare litellm", "",
         lambda: cpu_per_turn(server, OURS, [load, tool, HELLO], long_run),
         lambda: cpu_per_turn(server, OURS, [LITELLM, "await ask('Hi')"], "await ask('Go')")),
        ("its growth from 100 turns to 400, ms", "bare litellm", 1,
         lambda: growth(server, OURS, [load, tool, HELLO], long_run),
         lambda: growth(server, OURS, [LITELLM, "await ask('Hi')"], "await ask('Go')")),
        ("statistician's first request, bytes", "smolagents", 0.6,
         lambda: first_request(server, OURS, "%%agent statistician penguins --fresh\nSound?", load),
         lambda: first_request(server, peers, review, SMOLAGENTS)),
        ("interrupt to idle, ms", "best of chatlas, smolagents", 0.5,
         lambda: interrupt(server, OURS, HELLO, load, HELLO),
         lambda: min(interrupt(server, peers, CHATLAS),
                     interrupt(server, peers, "agent.run('Hi')", SMOLAGENTS))),
        ("`nbcrew --help`, ms", "`python -c pass`", 10,
         lambda: command(script, "--help"), lambda: command(OURS, "-c", "pass")),
        ("`nbcrew agents`, ms", "`python -c pass`", 10,
         lambda: command(script, "agents"), lambda: command(OURS, "-c", "pass")),
    ]  # fmt: skip


def main(peers: str, repeats: int, only: str) -> None:
    compileall.compile_dir(Path(nbcrew.__file__).parent, quiet=1)  # as pip does for the peers
    with tempfile.TemporaryDirectory() as folder, ScriptedServer() as server:
        os.chdir(folder)
        os.environ.update(server.environment, NBCREW_HOME=folder, IPYTHONDIR=folder)
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_BASE=server.url)
        os.environ.update(LITELLM_OFFLINE_MODE="true", LITELLM_LOCAL_MODEL_COST_MAP="true")
        os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
        server._http.RequestHandlerClass = AlsoUnstreamed
        scripted = server.respond

        def respond(request: dict) -> object:
            if server._script:
                return scripted(request)
            wants_code = "final_answer" in str(request["messages"][0])
            return "<code>final_answer('Done.')</code>" if wants_code else "Done."

        server.respond = respond
        print("| Work | nbcrew | Peer | Its figure | Ratio | Target |\n|---|--:|---|--:|--:|--:|")
        for work, peer, target, ours, theirs in rows(server, peers):
            if only not in work:
                continue
            pairs = [(ours(), theirs()) for _ in range(repeats)]
            a, b = (statistics.median(side) for side in zip(*pairs, strict=True))
            print(f"| {work} | {a:,.1f} | {peer} | {b:,.1f} | {a / b:.2f} | {target} |", flush=True)


if __name__ == "__main__":
    python, repeats, only = [*sys.argv[1:], *["3", ""][len(sys.argv) - 2 :]]
    main(str(Path(python).absolute()), int(repeats), only)
