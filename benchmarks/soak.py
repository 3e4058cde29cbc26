"""Many runs at once, with faults injected at random: each must end rightly and leave nothing.

python benchmarks/soak.py [RUNS] [SEED]
"""

import gc
import os
import random
import sys
import tempfile
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

import nbcrew
from nbcrew.api.ask import call_of
from nbcrew.api.launch import launch
from nbcrew.errors import RunError
from nbcrew.models import client, failures
from nbcrew.runtime.bench import KEPT
from nbcrew.testing import Item, ScriptedServer, call, fail, say

AT_ONCE = 8
STALL = 3.0  # seconds of silence that count as a stall here
SLEEP = "import time\ntime.sleep(600)"
POOLS = ("asyncio_", "AnyIO worker", "ThreadPoolExecutor")  # bounded, and kept for reuse
FLAT_MB = 10  # the most that memory may grow over the second half

NEVER = "in a reply that did not end"
STALLED = say("Late.", delay=STALL + 1)
# What a run gets over, as the model's side of it. `n` keeps calls distinct.
FAULTS: dict[str, Callable[[random.Random, int], Item]] = {
    "HTTP error": lambda rng, n: fail(rng.choice([429, 500, 502, 503, 529])),
    "cut stream": lambda rng, n: say("So", call("tally", mark=NEVER), finish=None),
    "stalled stream": lambda rng, n: STALLED,
    "broken arguments": lambda rng, n: call("tally", '{"mark": ' + "x" * n),
    "invented tool": lambda rng, n: call(f"no such tool {n}"),
    "empty reply": lambda rng, n: " ",
    "cut-off call": lambda rng, n: say("So", call("tally", mark=NEVER), finish="length"),
    "worker crash": lambda rng, n: call("run_python", code="import os\nos._exit(1)"),
    "worker timeout": lambda rng, n: call("run_python", code=SLEEP),
}
WEIGHTS = (5, 5, 1, 5, 5, 4, 4, 1, 1)
# How a run ends: its weight, its status, words of its reason, and the last of the script.
ENDINGS: dict[str, tuple[int, str, str, list[Item]]] = {
    "answer": (20, "done", "", ["Finished."]),
    "wrong key": (2, "failed", "401", [fail(401)]),
    "bad request": (2, "failed", "400", [fail(400)]),
    "outage": (2, "failed", "503", [fail(503)] * failures.ATTEMPTS),
    "silence": (1, "failed", "stopped answering", [STALLED] * 2),
    "only empty replies": (2, "failed", "empty", [" "] * 3),
    "full context": (2, "limit", "context", [fail(400, "prompt is too long")] * 4),
    "going round": (2, "limit", "same", [call("no_such_tool")] * 3),
    "stop in a reply": (3, "stopped", "", [say("word " * 5000, delay=0.05)]),
    "stop in code": (1, "stopped", "", [call("run_python", code=SLEEP)]),
}


tallied: Counter[str] = Counter()


@nbcrew.tool
def tally(mark: str) -> str:
    """Count a mark."""
    tallied[mark] += 1
    return "Counted."


@dataclass
class Trial:
    task: str  # also the mark of its one good call
    faults: list[str]
    ending: str
    script: deque[Item]

    @staticmethod
    def drawn(task: str, rng: random.Random) -> "Trial":
        faults = rng.choices(list(FAULTS), WEIGHTS, k=rng.randint(0, 3))
        faults = list(dict.fromkeys(faults))  # some are forgiven only once or twice
        [ending] = rng.choices(list(ENDINGS), [each[0] for each in ENDINGS.values()])
        script = [FAULTS[fault](rng, n) for n, fault in enumerate(faults)]
        return Trial(
            task, faults, ending, deque([*script, call("tally", mark=task), *ENDINGS[ending][3]])
        )

    def start(self) -> nbcrew.Run:
        tools = ["tally", "run_python"] if "run_python" in repr(self.script) else ["tally"]
        patience = 0.5 if "worker timeout" in self.faults and self.ending != "stop in code" else 5
        # `nbcrew.ask` but for its wait: outside a notebook it has no background.
        return launch(call_of("analyst", self.task, (), {"tools": tools, "code_timeout": patience}))

    def is_due_to_stop(self, run: nbcrew.Run) -> bool:
        if self.script or not self.ending.startswith("stop"):
            return False
        return self.ending == "stop in a reply" or run.steps[-1].tool == "run_python"

    def wrong(self, run: nbcrew.Run) -> str | None:
        _, status, words, _ = ENDINGS[self.ending]
        calls = tallied.pop(self.task, 0)
        if run.status == status and words in run.reason and calls == 1:
            return None
        return f"{self.faults}, then {self.ending}: {run.status}, {calls} calls. {run.reason}"


class Soak:
    def __init__(self, server: ScriptedServer, seed: int, temporary: Path) -> None:
        self.seen: Counter[str] = Counter()
        self.problems: list[str] = []
        self._server, self._rng, self._temporary = server, random.Random(seed), temporary
        self._trials: dict[str, Trial] = {}
        self._made = 0
        server.respond = self._respond

    def go(self, runs: int) -> dict[str, int]:
        """What the process holds after that many more runs."""
        self._carry_out([Trial.drawn(self._task(), self._rng) for _ in range(runs)])
        # The last few workers are kept on purpose, so every count is taken with a full set.
        for task in [self._task() for _ in range(KEPT)]:
            script = [call("run_python", code="1"), call("tally", mark=task), "Finished."]
            self._carry_out([Trial(task, [], "answer", deque(script))], counted=False)
        time.sleep(STALL + 1)  # for the server's own threads to end
        return self._held()

    def _task(self) -> str:
        self._made += 1
        return f"<trial {self._made}>"

    def _respond(self, request: dict) -> Item:
        self._server.requests.clear()
        self._server.headers.clear()
        opening = str(request["messages"][1]["content"])
        return next(v for k, v in list(self._trials.items()) if k in opening).script.popleft()

    def _carry_out(self, trials: list[Trial], counted: bool = True) -> None:
        running: list[tuple[Trial, nbcrew.Run]] = []
        while trials or running:
            while trials and len(running) < AT_ONCE:
                trial = trials.pop()
                self._trials[trial.task] = trial
                running.append((trial, trial.start()))
            time.sleep(0.01)
            for trial, run in list(running):
                if run.status in ("running", "waiting"):
                    if trial.is_due_to_stop(run):
                        run.stop()
                    continue
                with suppress(RunError):
                    run.wait()
                running.remove((self._trials.pop(trial.task), run))
                self.seen.update([*trial.faults, trial.ending] if counted else [])
                if wrong := trial.wrong(run):
                    self.problems.append(wrong)

    def _held(self) -> dict[str, int]:
        gc.collect()
        process = psutil.Process()
        files = [*self._temporary.iterdir(), *Path.cwd().rglob("*.tmp")]
        return {
            "threads": sum(not each.name.startswith(POOLS) for each in threading.enumerate()),
            "processes": len(process.children(recursive=True)),
            "descriptors": process.num_handles() if os.name == "nt" else process.num_fds(),
            "temporary files": len(files),
            "runs in memory": sum(type(each).__name__ == "Job" for each in gc.get_objects()),
            "objects": len(gc.get_objects()),
            "MB": process.memory_info().rss >> 20,
        }


def main(runs: int = 1000, seed: int = 0) -> int:
    client.STALL_SECONDS, failures.FIRST_WAIT = STALL, 0.01
    began, home = time.monotonic(), Path.cwd()
    with tempfile.TemporaryDirectory() as folder, ScriptedServer() as server:
        project, temporary = Path(folder, "project"), Path(folder, "tmp")
        project.mkdir()
        temporary.mkdir()
        os.chdir(project)
        tempfile.tempdir = str(temporary)
        os.environ.update(server.environment, NBCREW_HOME=str(Path(folder, "home")))
        soak = Soak(server, seed, temporary)
        with (
            Path(os.devnull).open("w") as nowhere,
            redirect_stdout(nowhere),
            redirect_stderr(nowhere),
        ):
            counts = [soak.go(part) for part in (0, runs // 2, runs - runs // 2)]
        os.chdir(home)

    print(f"{runs} runs, seed {seed}, {time.monotonic() - began:.0f} s")
    print(", ".join(f"{name} {times}" for name, times in soak.seen.most_common()))
    print("\n| Held | Before | Halfway | After |\n|---|--:|--:|--:|")
    for name in counts[0]:
        before, halfway, after = (each[name] for each in counts)
        print(f"| {name} | {before:,} | {halfway:,} | {after:,} |")
        most = {"MB": halfway + FLAT_MB, "objects": halfway * 1.01}.get(name, before)
        if after > most:
            soak.problems.append(f"Left over: {name}.")
    if tallied:
        soak.problems.append(f"Calls ran that should not have: {dict(tallied)}")
    print("", *soak.problems or ["Every run ended rightly, and nothing was left over."], sep="\n")
    return int(bool(soak.problems))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
