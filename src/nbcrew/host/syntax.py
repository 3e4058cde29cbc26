"""Letting prose through IPython's input transformers as it was typed."""

import re
from typing import Any

from IPython.core.inputtransformer2 import HelpEnd

_CELL_MAGIC = re.compile(r"\s*%%agent(?:\s+(.*))?$", re.DOTALL)
_LINE_MAGIC = re.compile(r"^[ \t]*(?:[\w., ]+=\s*)?%(?:delegate|task|review|agents)(?:\s|$)", re.M)


def uses_our_magics(source: str) -> bool:
    return bool(_CELL_MAGIC.match(source) or _LINE_MAGIC.search(source))


class _AgentCell:
    """IPython refuses an empty body, and strips what look like prompts (`>>>`) from any other."""

    # Leaves it out of the terminal's check for whether a cell is complete.
    has_side_effects = True

    def __call__(self, lines: list[str]) -> list[str]:
        first, _, body = "".join(lines).lstrip().partition("\n")
        if not (match := _CELL_MAGIC.match(first)):
            return lines
        line, body = (match[1] or "").rstrip(), body or "\n"
        return [f"get_ipython().run_cell_magic('agent', {line!r}, {body!r})\n"]


class _HelpEnd(HelpEnd):  # type: ignore[misc]
    """A question put to an agent is not a request for help on its last word."""

    @classmethod
    def find(cls, tokens_by_line: list[list[Any]]) -> Any:
        return super().find(
            [line for line in tokens_by_line if not _LINE_MAGIC.match(line[0].line)]
        )


def mend_syntax(shell: Any) -> None:
    manager = shell.input_transformer_manager
    if not any(isinstance(step, _AgentCell) for step in manager.cleanup_transforms):
        manager.cleanup_transforms.insert(0, _AgentCell())
    manager.token_transformers[:] = [
        _HelpEnd if step is HelpEnd else step for step in manager.token_transformers
    ]
