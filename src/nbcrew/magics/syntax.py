"""What each magic's line may hold."""

from argparse import Namespace
from functools import cache
from typing import Any

from nbcrew.flags import REVIEW_FLAGS, RUN_FLAGS, Flags, Parser
from nbcrew.magics.line import Quoted, split

OPTION_FLAGS: Flags = {
    "--cells": ("SEL", str, "above, all, last, execution counts (3,5-7) or tag:NAME"),
    "--error": (None, bool, "send the last traceback and the cell that raised it"),
    "--continue": (None, bool, "go on from this agent's last run in another cell, or =RUN"),
    "--bg": (None, bool, "return at once; the run goes on in the background"),
    "--schema": ("CLS", str, "a pydantic model or dataclass; the value is run.data"),
    "--trace": ("full|steps|answer", str, "how much the saved card keeps"),
} | RUN_FLAGS
OWN_FLAGS: dict[str, Flags] = {
    "%%agent": {"--run": (None, bool, "run the body as an ordinary cell, then send it")},
    "%delegate": {},
    "%task": {"--mode": ("app|console|client|tool", str, "card, chat, Agent or tool")},
    "%review": REVIEW_FLAGS,
}


def flags_of(magic: str) -> Flags:
    return OWN_FLAGS[magic] | {"--out": ("VAR", str, "store the result in VAR")} | OPTION_FLAGS


def help_of(magic: str) -> str:
    lines = [
        f"{flag} {value or ''}\n    {text}" for flag, (value, _, text) in flags_of(magic).items()
    ]
    return "\n".join(["", "Options", "-------", *lines])


def parse(magic: str, line: str) -> tuple[list[str], Namespace]:
    """The words that aren't options, in order, and the options."""
    flags, words, options = flags_of(magic), [], []
    continued: Any = None
    remaining = iter(split(line))
    for word in remaining:
        flag, equals, value = word.partition("=")
        if not word.startswith("--") or (isinstance(word, Quoted) and flag not in flags):
            words.append(word)
        elif flag == "--continue":
            continued = value or True
        elif flag in flags and flags[flag][0] and not equals:
            following = next(remaining, None)
            missing = following is None or following in flags
            options.append(flag if missing else f"{flag}={following}")
        else:
            options.append(word)
    parsed = _parser(magic).read(options)
    setattr(parsed, "continue", continued)
    return words, parsed


@cache
def _parser(magic: str) -> Parser:
    parser = Parser(prog=magic, add_help=False)
    parser.add_flags(flags_of(magic))
    return parser
