"""Tab completion of agents, variables and options on a magic's line."""

from typing import Any

from nbcrew.api.agents import SUBCOMMANDS
from nbcrew.definitions import load_catalog
from nbcrew.host import current_host
from nbcrew.magics.syntax import OWN_FLAGS, flags_of


def complete(shell: Any, event: Any) -> list[str]:
    magic = next((name for name in OWN_FLAGS if name.strip("%") == event.command.strip("%")), None)
    before = event.text_until_cursor.split(" ")
    word, position = before[-1], len(list(filter(None, before[:-1])))
    host = current_host()
    agents = list(load_catalog(host.folder).agents)
    if magic is None:
        choices = list(SUBCOMMANDS) if position == 1 else agents
    elif word.startswith("-"):
        choices = list(flags_of(magic))
    else:
        takes_agent = position == 1 and magic in ("%%agent", "%delegate")
        choices = [*(agents if takes_agent else ()), *host.variables()]
    # IPython completes only what follows its last delimiter, and a dash or comma is one.
    word = word.rpartition(",")[2]
    kept = len(word) - len(event.symbol)
    return [choice[max(kept, 0) :] for choice in choices if choice.startswith(word)]
