"""The options that magics and the command line share, with their help."""

from argparse import ArgumentParser, Namespace
from typing import Any, NoReturn

from nbcrew.errors import InputError, did_you_mean

# Flag: the name of its value (None for a switch), the value's type, and its help.
Flags = dict[str, tuple[str | None, type, str]]

RUN_FLAGS: Flags = {
    "--model": ("M", str, "replace the agent's model"),
    "--thinking": ("LEVEL", str, "off, minimal, low, medium, high, xhigh or max"),
    "--tools": ("a,b", str, "replace the agent's tools"),
    "--only": (None, bool, "the named context and nothing else"),
    "--share": ("values|schema", str, "schema: names, types and code, but no values"),
    "--allow": ("write,kernel,shell,unconfined", str, "grant those tools, and say yes in advance"),
    "--max-turns": ("N", int, "requests for each agent (default 25)"),
    "--max-cost": ("USD", float, "for the run and all its children"),
    "--max-time": ("S", float, "for the run and all its children (default 1800)"),
    "--code-timeout": ("S", float, "for each piece of code (default 120)"),
    "--fresh": (None, bool, "ask the model even if its reply is recorded"),
    "--dry-run": (None, bool, "show what would be sent, and send nothing"),
}
REVIEW_FLAGS: Flags = {
    "--execute": (None, bool, "run the file's code, confined"),
    "--no-model": (None, bool, "only the audit"),
}


class Parser(ArgumentParser):
    """Raises our own short errors, where argparse would print its usage and exit."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings, allow_abbrev=False)

    def add_flags(self, flags: Flags) -> None:
        for flag, (value, kind, text) in flags.items():
            if value is None:
                self.add_argument(flag, action="store_true", help=text)
            else:
                self.add_argument(flag, metavar=value, type=kind, help=text)

    @property
    def flags(self) -> list[str]:
        return list(self._option_string_actions)

    def read(self, words: list[str]) -> Namespace:
        parsed, unknown = self.parse_known_intermixed_args(words)
        if unknown:
            close = did_you_mean(unknown[0].partition("=")[0], self.flags)
            self.error(f"{unknown[0]!r} is not one of its options.{close}")
        return parsed

    def error(self, message: str) -> NoReturn:
        helper = f"{self.prog}?" if self.prog.startswith("%") else f"{self.prog} --help"
        raise InputError(
            f"{self.prog}: {message.rstrip('.')}{'.' * (message[-1] != '?')} See {helper}"
        )


def given(parsed: Namespace, flags: Flags) -> dict[str, Any]:
    """The values of those flags, by their names in Python."""
    names = (flag[2:].replace("-", "_") for flag in flags)
    return {name: getattr(parsed, name) for name in names}
