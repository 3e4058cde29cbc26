"""What the live card costs: the kernel's CPU and traffic for a long run, and a page's long tasks.

python benchmarks/card.py [kernel|browser]
"""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from nbcrew.testing import ScriptedServer, call, say

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.browser import tab_of
from support.kernels import Kernel

# A run's events with no model behind them, at the pace of a model with no latency.
PLAY = """
import time
from unittest.mock import Mock
from nbcrew import events as e
from nbcrew.display import open_view
from nbcrew.host import current_host
from nbcrew.trace import Trace

def events(turns):
    yield e.Briefed("run", "some/model")
    for n in range(1, turns + 1):
        yield from (e.Streamed("run", word) for word in ("Now ", "the ", "next."))
        yield e.TurnEnded("run", "Now the next.", "", e.Usage(100, 20))
        code = f"part = df[df.group == {n + time.time()}]\\nprint(part.mass.mean(), len(part))"
        yield e.StepStarted("run", n, "run_python", {"code": code})
        yield e.StepEnded("run", n, e.Output(f"group {n}: " + "4207.1 " * 20))
        time.sleep(0.007)
    yield e.RunEnded("run", "done", "Answered.", "Heavy.")

def play(turns, shown):
    began, trace = time.process_time(), Trace()
    trace.apply(e.RunStarted("run", "analyst", "Analyst", "How heavy?"))
    view = open_view(trace, current_host(), Mock()) if shown else None
    for event in events(turns):
        trace.apply(event)
        if view:
            view.update(event)
    if view:
        view.close()
    time.sleep(0.1)  # for the last message to be sent
    print(time.process_time() - began)
"""


def kernel_figures(folder: Path) -> None:
    kernel = Kernel(folder)

    def play(turns: int, shown: bool) -> tuple[float, int]:
        cell = kernel.run(f"play({turns}, {shown})", allow_stdin=True)
        return float(cell.text.split()[-1]), len(json.dumps(cell.messages, default=str))

    try:
        kernel.run(PLAY)
        play(20, True)
        for turns, repeats in (200, 5), (800, 1):
            bare = play(turns, False)[0]
            seconds, sizes = zip(*(play(turns, True) for _ in range(repeats)), strict=True)
            each = 1000 * (statistics.median(seconds) - bare) / turns
            print(f"{turns} turns: {each:.2f} ms of CPU a turn, {max(sizes) / 1e6:.2f} MB sent")
    finally:
        kernel.close()


def browser_figures(folder: Path) -> None:
    with ScriptedServer() as server:
        os.environ.update(server.environment)
        server.respond = lambda request: (
            say("Some words. " * 30, delay=0.05)
            if request["messages"][-1]["role"] == "tool"
            else call("list_variables")
        )
        with tab_of("lab/tree", folder, folder / "jupyter") as lab:
            each = "nbcrew.map('analyst', 'Look', range({}), fresh=True);"
            lab.open("import nbcrew\n" + each.format(1), each.format(50))
            lab.run(0)
            browser = lab.page.context.browser
            browser.start_tracing(categories=["disabled-by-default-devtools.timeline"])
            lab.run(1)
            events = json.loads(browser.stop_tracing())["traceEvents"]
    pages = {
        (e["pid"], e["tid"]) for e in events if e.get("args", {}).get("name") == "CrRendererMain"
    }
    tasks = [e for e in events if e["name"] == "RunTask" and (e["pid"], e["tid"]) in pages]
    for clock, field in ("wall", "dur"), ("CPU", "tdur"):
        times = [task.get(field, 0) / 1000 for task in tasks]
        print(
            f"50 children, {clock} time: {sum(each > 50 for each in times)} tasks of over 50 ms, "
            f"the longest {max(times):.0f} ms, {sum(times):,.0f} ms in all"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        os.environ.update(NBCREW_HOME=name, IPYTHONDIR=name)
        for part in sys.argv[1:] or ("kernel", "browser"):
            {"kernel": kernel_figures, "browser": browser_figures}[part](Path(name))
