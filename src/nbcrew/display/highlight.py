"""Code as HTML, in the few Pygments classes that JupyterLab's themes colour."""

from __future__ import annotations

from functools import cache, lru_cache
from html import escape
from itertools import groupby
from typing import TYPE_CHECKING

from nbcrew.display.card import CUT
from nbcrew.files import printable

if TYPE_CHECKING:
    from pygments.lexer import Lexer

PYTHON = ("python", "py", "python3", "ipython")
_LANGUAGES = {"bash", "sh", "diff", "json", "sql", "r", "yaml"}
_CLASSES = {
    "Token.Keyword": "k",
    "Token.Operator.Word": "k",
    "Token.Literal.String": "s",
    "Token.Literal.Number": "m",
    "Token.Comment": "c",
    "Token.Generic.Inserted": "gi",
    "Token.Generic.Deleted": "gd",
}


@lru_cache(maxsize=512)
def code_block(code: str, language: str) -> str:
    """Whole Python code is marked as fit to insert as a cell."""
    code = printable(code).strip("\n")
    insertable = " nbc-cell" if language in PYTHON and CUT not in code else ""
    if language in PYTHON or language in _LANGUAGES:
        tokens = _lexer("python" if language in PYTHON else language).get_tokens(code)
        body = "".join(
            _span(style, "".join(text for _, text in group))
            for style, group in groupby(tokens, lambda token: _style(str(token[0])))
        )
    else:
        body = _span("", code)
    border = "border:1px solid #9e9e9e"  # inline, which an untrusted notebook keeps
    return f'<div class="highlight{insertable}" style="{border}"><pre>{body.rstrip()}</pre></div>'


def _span(style: str, text: str) -> str:
    text = escape(text, quote=False)
    return f'<span class="{style}">{text}</span>' if style else text


@cache
def _style(kind: str) -> str:
    return next((style for prefix, style in _CLASSES.items() if kind.startswith(prefix)), "")


@cache
def _lexer(language: str) -> Lexer:
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(language)
