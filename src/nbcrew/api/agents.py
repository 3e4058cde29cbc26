"""`%agents` and `nbcrew agents`: from the words typed to the subcommand that serves them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

from nbcrew.definitions import Catalog, load_catalog
from nbcrew.display.listing import Block, show
from nbcrew.errors import InputError, did_you_mean
from nbcrew.host import Host

# Name -> its module, the rest of its usage line, and what it does. Imported when used.
_COMMANDS = {
    "list": ("agents_views", "[--json]", "the agents, and any problem in their files"),
    "show": ("agents_views", "NAME [--json]", "its prompt, model and tools, and their origins"),
    "tools": ("agents_views", "", "every tool and group"),
    "graph": ("agents_views", "[FILE.svg]", "who may delegate to whom"),
    "new": ("agents_files", "NAME [--user]", "start an agent file"),
    "edit": ("agents_files", "NAME [--tweak] [--fork] [--user]", "change an agent in a form"),
    "reset": ("agents_files", "NAME [--yes]", "delete a tweak or a fork"),
    "import": ("agents_files", "PATH", "convert another system's agents and skills"),
    "trust": ("agents_files", "[TASK] [--yes] [--revoke]", "agree to what the project asks for"),
    "doctor": ("agents_doctor", "", "check models, keys, confinement and the notebook"),
    "runs": ("history", "[--prune DAYS]", "the stored runs"),
    "trace": ("history", "RUN", "a stored run's card"),
}
SUBCOMMANDS = tuple(_COMMANDS)
USAGE = "\n".join(
    f"  {f'{name} {usage}':<40}{does}" for name, (_, usage, does) in _COMMANDS.items()
)
_ANSWER_WITHIN = 300


@dataclass(frozen=True)
class Command:
    host: Host
    catalog: Catalog
    argument: str
    flags: frozenset[str]

    def show(self, *blocks: Block) -> None:
        show(blocks, self.host.rich)

    def confirm(self, question: str) -> bool:
        if "--yes" in self.flags:
            return True
        answer = self.host.ask(f"{question} [y/N] ", _ANSWER_WITHIN) if self.host.attended else ""
        return (answer or "").strip().lower() in ("y", "yes")


def agents_command(words: Sequence[str], host: Host) -> int:
    """Run a subcommand, show its result, and give the exit code."""
    if {"-h", "--help"} & set(words) or list(words) == ["help"]:
        print(f"usage: %agents [SUBCOMMAND], or nbcrew agents [SUBCOMMAND]\n\n{USAGE}")
        return 0
    name, *arguments = [str(word) for word in words if not word.startswith("--")] or ["list"]
    if name not in _COMMANDS:
        close = did_you_mean(name, _COMMANDS)
        raise InputError(f"There is no subcommand {name!r}.{close} Use {', '.join(_COMMANDS)}.")
    module_name, usage, _ = _COMMANDS[name]
    module = import_module(f"nbcrew.api.{module_name}")
    if module_name == "history":
        return int(module.history_command(words, host))

    flags = frozenset(word for word in words if word.startswith("--"))
    slots = [part for part in usage.split() if not part.startswith("[--")]
    needed = sum(not slot.startswith("[") for slot in slots)
    if not needed <= len(arguments) <= len(slots) or any(f"[{f}]" not in usage for f in flags):
        typed = " ".join(words)
        raise InputError(f"Can't make sense of {typed!r}. Write it as: {name} {usage}".rstrip())
    command = Command(host, load_catalog(host.folder), "".join(arguments), flags)
    return int(getattr(module, f"{name}_command")(command) or 0)
