"""How a model's Markdown is read: no HTML, web links only, and maths that only draws."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# MathJax can follow links, load extensions, set styles and define macros for the whole page, so
# a formula is typeset only when each of its commands is one of these.
_DRAWING = re.compile(
    r"""(var)?(alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|pi|rho|sigma
    |tau|upsilon|phi|chi|psi|omega)|[dtc]?frac|[dt]?binom|sqrt|sum|prod|i*nt|lim(its|sup|inf)?|log|ln
    |exp|min|max|arg|sup|inf|det|dim|pr|(arc)?(sin|cos|tan)h?|[pb]?mod|infty|partial|nabla|ell|prime
    |(wide)?(hat|tilde)|bar|vec|d?dot|(over|under)(line|brace|set)|stackrel|boxed|operatorname
    |text(bf|it|rm|tt|sf)?|math(bf|it|rm|tt|sf|bb|cal|scr|frak)|boldsymbol|rm|bf|it|(display|text)style
    |left|right|middle|bigg?[lrm]?|[lr]?(vert|angle|floor|ceil|brace)|mid|top|perp|parallel|dagger
    |times|div|pm|mp|ast|star|circ|bullet|[lcvd]?dots|cdot|o(plus|times|dot)|(big)?(cup|cap)|setminus
    |[lg]eq?(slant)?|[lg]t|ll|gg|neq?|not|approx|sim(eq)?|cong|equiv|propto|(not)?in|su[bp]set(eq)?
    |to|mapsto|(x|long)?(left|right|leftright|up|down)arrow|implies|iff|forall|exists|emptyset|land|lor
    |neg|wedge|vee|therefore|colon|q?quad|begin|end|hline""",
    re.VERBOSE | re.IGNORECASE,
)


def only_draws(tex: str) -> bool:
    """Whether a formula is safe to hand to the page's typesetter, between delimiters of ours."""
    leaves_maths = re.search(r"\\[()\[\]]|(?<!\\)\$|`", tex.replace("\\\\", ""))
    commands = re.findall(r"\\([a-zA-Z]+)", tex.replace("\\\\", " "))
    return not leaves_maths and all(_DRAWING.fullmatch(command) for command in commands)


def is_web_address(url: str) -> bool:
    return url.lower().startswith(("https://", "http://"))


def new_parser() -> MarkdownIt:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin
    from mdit_py_plugins.texmath import texmath_plugin

    parser = MarkdownIt("js-default")  # CommonMark with tables, and with HTML off
    parser.use(texmath_plugin, delimiters="brackets")
    # No space inside the dollars and no digit after them: "$5 and $10" is money.
    return parser.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_space=False,
        allow_digits=False,
        double_inline=True,
    )


shared_parser = cache(new_parser)
