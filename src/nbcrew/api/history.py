"""`%agents runs` and `%agents trace RUN`: what the store holds."""

import heapq
import sys
from collections.abc import Sequence
from datetime import datetime

from nbcrew.definitions import load_catalog
from nbcrew.display import open_view
from nbcrew.errors import InputError
from nbcrew.events import Answer
from nbcrew.host import Host
from nbcrew.store import Store
from nbcrew.trace import RunState, Trace

LISTED = 30
USAGE = "Use `runs`, `runs --prune DAYS` or `trace RUN`."


def history_command(words: Sequence[str], host: Host) -> int:
    store = Store(load_catalog(host.folder).project, lambda text: print(text, file=sys.stderr))
    match [part for word in words for part in word.split("=")]:
        case ["runs"]:
            print(_listing(store))
        case ["runs", "--prune", days] if days.replace(".", "", 1).isdecimal():
            print(f"Deleted {store.prune(float(days))} files older than {days} days.")
        case ["trace", run]:
            _show(store, str(getattr(host.namespace.get(run), "id", run)), host)
        case _:
            raise InputError(f"Can't make sense of {' '.join(words)!r}. {USAGE}")
    return 0


def _listing(store: Store) -> str:
    lines = []
    for path in heapq.nlargest(LISTED, store.entries("runs"), key=lambda p: p.stat().st_mtime):
        if stored := store.read("runs", path.stem):
            run = RunState.from_json(stored)
            cost = "unknown" if run.usage.cost is None else f"${run.usage.cost:.4f}"
            task = "".join(filter(str.isprintable, " ".join(run.task.split())))[:50]
            lines.append(
                f"{run.id}  {datetime.fromtimestamp(run.started):%Y-%m-%d %H:%M}  {run.agent:<14} "
                f"{run.status:<8} {'replayed' if run.replayed else cost:>9}  {task}"
            )
    sizes = store.sizes()
    megabytes = sum(size for _, size in sizes.values()) / 1e6
    total = f"{sizes['runs'][0]} runs and {sizes['replies'][0]} replies, {megabytes:.1f} MB"
    return "\n".join([*lines, f".nbcrew/ holds {total}. `runs --prune DAYS` deletes older ones."])


def _show(store: Store, run: str, host: Host) -> None:
    stored = store.read("runs", run) if run.isalnum() else None
    if not stored:
        raise InputError(f"No stored run has the id {run!r}. %agents runs lists them.")
    state = RunState.from_json(stored)
    open_view(Trace(state), host, _StoredControls(state, host)).close()


class _StoredControls:
    """An ended run has nothing to stop or answer. What would start a run inserts its cell."""

    def __init__(self, run: RunState, host: Host) -> None:
        self._run, self._host = run, host

    def stop(self, run_id: str) -> None: ...

    def steer(self, run_id: str, text: str) -> None: ...

    def answer(self, question_id: str, answer: Answer) -> None: ...

    def insert(self, source: str) -> None:
        self._host.insert_cells([source])

    def follow_up(self, text: str) -> None:
        self.insert(f"%%agent {self._run.agent} --continue={self._run.id}\n{text}")

    def rerun_fresh(self) -> None:
        self.insert(f"%%agent {self._run.agent} --fresh\n{self._run.task}")
