"""Checks of what a notebook's text says against what its outputs and its own statistics show."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nbcrew.audit.prose.p_values import check_p_values
from nbcrew.audit.prose.unsupported import check_support
from nbcrew.events import Finding

if TYPE_CHECKING:
    from nbcrew.context import Notebook

__all__ = ["check_prose"]


def check_prose(notebook: Notebook) -> list[Finding]:
    return [*check_p_values(notebook), *check_support(notebook)]
