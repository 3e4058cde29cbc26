"""A real ipykernel, driven as a front end drives it."""

import os
import re
import sys
import time
from dataclasses import dataclass, field
from queue import Empty

import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

pytest_plugins = ["support.browser"]

# Set NBCREW_TEST_PYTHON to another environment's Python to test against its ipykernel.
KERNEL_COMMAND = [
    os.environ.get("NBCREW_TEST_PYTHON", sys.executable),
    *("-m", "ipykernel_launcher", "-f", "{connection_file}"),
]
ANSI = re.compile(r"\x1b\[[0-9;]*m")


@dataclass
class Result:
    """One cell's run. `outputs` are as a notebook would save them, with updates applied."""

    id: str
    outputs: list[dict] = field(default_factory=list)
    messages: list[dict] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)
    reply: dict = field(default_factory=dict)
    idle: bool = False

    @property
    def text(self) -> str:
        """All that was printed, displayed or raised, as plain text."""
        parts = []
        for output in self.outputs:
            shown = output.get("traceback") or [output.get("data", {}).get("text/plain", "")]
            parts.append(output.get("text") or "\n".join(shown) + "\n")
        return ANSI.sub("", "".join(parts)).strip()

    @property
    def error(self) -> str | None:
        """`Name: message` if the cell failed."""
        if self.reply.get("status") == "ok":
            return None
        return f"{self.reply.get('ename')}: {self.reply.get('evalue')}"


class Kernel:
    """Starts at the first cell, so it inherits the environment as the test has set it by then."""

    def __init__(self, folder):
        self.folder = folder
        self.manager = self.client = None
        self._displays = {}

    def run(self, code, allow_stdin=False, answers=(), timeout=120, metadata=None) -> Result:
        """Run a cell to its end. `answers` are typed into its `input()` boxes, in order."""
        return self.wait(self.start(code, allow_stdin or bool(answers), metadata), answers, timeout)

    def start(self, code, allow_stdin=False, metadata=None) -> Result:
        """Send a cell and return at once. Follow it with `wait`."""
        if self.client is None:
            self._launch()
        content = {"code": code, "silent": False, "store_history": True}
        content |= {"allow_stdin": allow_stdin, "stop_on_error": False}
        return Result(self._send("execute_request", content, metadata))

    def wait(self, result, answers=(), timeout=120, until=None) -> Result:
        """Collect a cell's messages until it ends, or until `until(result)` is true."""
        answers, deadline = list(answers), time.monotonic() + timeout
        while not (until(result) if until else result.idle and result.reply):
            assert time.monotonic() < deadline, f"The cell is still running:\n{result.text}"
            if self.client.stdin_channel.msg_ready():
                result.prompts.append(self.client.get_stdin_msg()["content"]["prompt"])
                if answers:
                    self.client.input(answers.pop(0))
            if self.client.shell_channel.msg_ready():
                reply = self.client.get_shell_msg()
                if reply["parent_header"]["msg_id"] == result.id:
                    result.reply = reply["content"]
            try:
                self._take(self.client.get_iopub_msg(timeout=0.01), result)
            except Empty:
                assert self.manager.is_alive(), f"The kernel died:\n{result.text}"
        return result

    def send_to_widget(self, comm_id, content):
        """What a widget's `model.send(content)` does in the browser."""
        data = {"method": "custom", "content": content}
        self._send("comm_msg", {"comm_id": comm_id, "data": data})

    def interrupt(self):
        self.manager.interrupt_kernel()

    def restart(self):
        """The next cell runs in a new process, with the environment as it is then."""
        self.close()

    def close(self):
        if self.client is not None:
            self.client.stop_channels()
            self.manager.shutdown_kernel(now=True)
            self.manager = self.client = None

    def _launch(self):
        self.manager = KernelManager()
        self.manager._kernel_spec = KernelSpec(argv=KERNEL_COMMAND, language="python")
        self.manager.start_kernel(cwd=str(self.folder))
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=120)

    def _send(self, kind, content, metadata=None):
        message = self.client.session.msg(kind, content, metadata=metadata)
        self.client.shell_channel.send(message)
        return message["header"]["msg_id"]

    def _take(self, message, result):
        result.messages.append(message)
        kind, content = message["msg_type"], dict(message["content"])
        display_id = (content.pop("transient", None) or {}).get("display_id")
        if kind == "update_display_data":
            self._displays.get(display_id, {}).update(content)
        elif message["parent_header"].get("msg_id") != result.id:
            return
        elif kind == "status":
            result.idle = content["execution_state"] == "idle"
        elif kind == "clear_output":
            result.outputs.clear()
        elif kind in ("stream", "display_data", "execute_result", "error"):
            result.outputs.append({"output_type": kind, **content})
            if display_id:
                self._displays[display_id] = result.outputs[-1]


@pytest.fixture
def kernel(project):
    """A kernel in the project folder."""
    kernel = Kernel(project)
    yield kernel
    kernel.close()
