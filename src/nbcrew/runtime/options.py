"""The options of a call, checked once for magics, Python and the command line alike."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Literal

from nbcrew.errors import InputError, did_you_mean
from nbcrew.events import Share

PERMISSIONS = ("write", "kernel", "shell", "unconfined")
CHOICES = {
    "share": ("values", "schema"),
    "trace": ("full", "steps", "answer"),
    "thinking": ("off", "minimal", "low", "medium", "high", "xhigh", "max"),
}
LIMITS = {"max_turns": 25, "max_cost": None, "max_time": 1800.0, "code_timeout": 120.0}


@dataclass(frozen=True)
class Options:
    """None means that the agent's file, then the settings, then the default decides."""

    cells: str | None = None
    error: bool = False
    continue_: Any = None  # True, a Run or a run's id
    bg: bool = False
    model: str | None = None
    thinking: str | None = None
    tools: tuple[str, ...] | None = None
    schema: type | None = None
    only: bool = False
    share: Share | None = None
    allow: tuple[str, ...] = ()
    max_turns: int | None = None
    max_cost: float | None = None
    max_time: float | None = None
    code_timeout: float | None = None
    trace: Literal["full", "steps", "answer"] | None = None
    fresh: bool = False
    dry_run: bool = False

    @property
    def narrowing(self) -> dict[str, Any]:
        """What binds a follow-up too. A click grants nothing that the first cell did."""
        return {name: getattr(self, name) for name in ("model", "only", "share", *LIMITS)}

    @staticmethod
    def checked(**given: Any) -> Options:
        known = [each.name for each in fields(Options)]
        given = {"continue_" if key == "continue" else key: value for key, value in given.items()}
        for name in given.keys() - known:
            raise InputError(f"There is no option {name!r}.{did_you_mean(name, known)}")
        given = {name: value for name, value in given.items() if value is not None}
        for name, choices in CHOICES.items():
            if name in given and given[name] not in choices:
                raise InputError(f"{name} can't be {given[name]!r}. Use {', '.join(choices)}.")
        for name in LIMITS.keys() & given.keys():
            if not isinstance(given[name], int | float) or not given[name] > 0:
                raise InputError(f"{name} can't be {given[name]!r}. Give a number above zero.")
        if not isinstance(given.get("max_turns", 1), int):
            raise InputError(f"max_turns can't be {given['max_turns']!r}. Give a whole number.")
        for name in {"cells", "model"} & given.keys():
            if not isinstance(given[name], str):
                raise InputError(f"{name} can't be {given[name]!r}. Give it as a string.")
        for name in {"tools", "allow"} & given.keys():
            given[name] = _names(given[name])
        return Options(**given)


def _names(listed: str | Iterable[Any]) -> tuple[str, ...]:
    """Names from `"a,b"`, or from a list of names, tools and `@nbcrew.tool` functions."""
    if isinstance(listed, str):
        return tuple(listed.strip("[]").replace(",", " ").split())
    return tuple(
        each if isinstance(each, str) else getattr(each, "name", None) or each.__name__
        for each in listed
    )
