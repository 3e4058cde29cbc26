"""`%agents runs` and `%agents trace RUN`: what the store holds."""

import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from nbcrew.api.launch import Call, launch
from nbcrew.definitions import load_catalog
from nbcrew.display import listing, show_stored, wording
from nbcrew.errors import InputError
from nbcrew.host import Host
from nbcrew.runtime.options import Options
from nbcrew.runtime.thread import Past
from nbcrew.store import Store
from nbcrew.trace import RunState, Trace

LISTED = 30
USAGE = "Use `runs`, `runs --prune DAYS` or `trace RUN`."


def history_command(words: Sequence[str], host: Host) -> int:
    store = Store(load_catalog(host.folder).project, lambda text: print(text, file=sys.stderr))
    match [part for word in words for part in word.split("=")]:
        case ["runs"]:
            listing.show(_listing(store), host.rich)
        case ["runs", "--prune", days] if days.replace(".", "", 1).isdecimal():
            print(f"Deleted {store.prune(float(days))} files not used for {days} days.")
        case ["trace", run]:
            _show(store, str(getattr(host.namespace.get(run), "id", run)), host)
        case _:
            raise InputError(f"Can't make sense of {' '.join(words)!r}. {USAGE}")
    return 0


def _listing(store: Store) -> list[listing.Block]:
    rows = [_row(run) for run in _newest(store)]
    table = listing.Table(("Run", "Started", "Agent", "State", "Cost", "Task"), rows)
    return [table, store.summary()] if rows else [store.summary()]


def _row(run: RunState) -> listing.Row:
    cost = "unknown" if run.usage.cost is None else f"${run.usage.cost:.4f}"
    cost = "replayed" if run.replayed else cost
    task = wording.one_line(run.task, 50)
    return listing.Row((run.id, wording.moment(run.started), run.agent, run.status, cost, task))


def _show(store: Store, run: str, host: Host) -> None:
    # A child is stored inside its tree, so it is looked for in the newest ones.
    trees = chain(_stored(store, [run] if run.isalnum() else []), _newest(store))
    found = next((each for tree in trees for each in tree.walk() if each.id == run), None)
    if found is None:
        raise InputError(f"No stored run has the id {run!r}. %agents runs lists them.")
    show_stored(Trace(found), host, _follow_up(store, run, host))


def _newest(store: Store) -> Iterator[RunState]:
    yield from _stored(store, store.newest_runs(LISTED))


def _stored(store: Store, runs: Sequence[str]) -> Iterator[RunState]:
    return (RunState.from_json(entry) for run in runs if (entry := store.read("runs", run)))


def _follow_up(store: Store, run: str, host: Host) -> Callable[[str], object] | None:
    """None for a run with no conversation of its own: a review, a map, or agents side by side."""
    try:
        past = Past.load(store, run)
    except InputError:
        return None
    options = Options(**Options.checked(**past.options).narrowing, bg=True, continue_=run)
    return lambda text: launch(Call([past.agent], text, options=options, host=host))
