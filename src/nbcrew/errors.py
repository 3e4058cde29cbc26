"""Every error that nbcrew raises on purpose. A message gives the cause, then the remedy."""

from collections.abc import Iterable
from typing import Any


class NbcrewError(Exception):
    """Something that the user can mend."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback, and the cell still fails.
        return [f"{type(self).__name__}: {self}"]


class InputError(NbcrewError):
    """A name, option or file that the user gave can't be used."""


class ModelError(NbcrewError):
    """The model could not be reached, or refused the request."""


class ContextFull(ModelError):
    """The conversation is longer than the model's context."""


class RunError(NbcrewError):
    """A run failed, was stopped or reached a limit. `run` holds what it had done."""

    def __init__(self, message: str, run: Any = None) -> None:
        super().__init__(message)
        self.run = run


class ToolError(NbcrewError):
    """A tool could not do what was asked. The model is told, and the run goes on."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, naming the closest choice; empty when none is close."""
    from difflib import get_close_matches

    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), by_lower, n=1)
    return f" Did you mean {by_lower[close[0]]!r}?" if close else ""
