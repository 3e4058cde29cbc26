"""A model's Markdown as HTML that loads and runs nothing, with its numbers marked."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from html import escape
from typing import TYPE_CHECKING, Any

from nbcrew.display.highlight import code_block
from nbcrew.display.parsing import is_web_address, new_parser, only_draws
from nbcrew.events import Number
from nbcrew.files import printable

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# Each number is followed through the parser by one private-use character that gives its index.
_FIRST_TAG = 0xF0000
_TAG = re.compile("([\U000f0000-\U000ffffd])")
_ENCODED_TAG = re.compile("%F3%B[0-9A-F]%[0-9A-F]{2}%[0-9A-F]{2}")
_ATTRIBUTES = {
    "*": {"class", "title"},
    "a": {"href"},
    "ol": {"start"},
    "td": {"style"},
    "th": {"style"},
}


def step_anchor(run_id: str, step: int) -> str:
    return f"nbc-{run_id}-{step}"


@lru_cache(maxsize=256)
def prose(text: str, numbers: tuple[Number, ...] = (), run_id: str = "") -> str:
    import nh3

    pieces, done = [], 0
    for index, number in sorted(enumerate(numbers), key=lambda pair: pair[1].end):
        pieces += [_untagged(text[done : number.end], "\ufffd"), chr(_FIRST_TAG + index)]
        done = number.end
    tagged = printable("".join(pieces) + _untagged(text[done:], "\ufffd"))
    html = _renderer().render(tagged, {"numbers": numbers, "run": run_id})
    return nh3.clean(_untagged(html), attributes=_ATTRIBUTES, url_schemes={"http", "https"})


def _untagged(text: str, replacement: str = "") -> str:
    return _TAG.sub(replacement, text)


def _marked(text: str, env: dict[str, Any]) -> str:
    *tagged, rest = _TAG.split(text)
    html = []
    for before, tag in zip(tagged[::2], tagged[1::2], strict=True):
        index = ord(tag) - _FIRST_TAG
        number = env["numbers"][index] if index < len(env["numbers"]) else None
        if number is None or not before:
            html.append(escape(before))
            continue
        # Markup inside a number splits it, and then only its last piece is here.
        written = number.written if before.endswith(number.written) else before.split(" ")[-1]
        html += [escape(before.removesuffix(written)), _number(escape(written), number, env["run"])]
    return "".join(html) + escape(rest)


def _number(written: str, number: Number, run_id: str) -> str:
    if number.source is None:
        title = "Not found in anything that this run was shown or computed"
        return f'<mark class="nbc-untraced" title="{title}">{written}</mark>'
    attributes = f'class="nbc-traced" title="Appears in {escape(number.source)}"'
    if number.step is None:
        return f"<span {attributes}>{written}</span>"
    return f'<a {attributes} href="#{escape(step_anchor(run_id, number.step))}">{written}</a>'


def _text(_: Any, tokens: Sequence[Token], index: int, __: Any, env: dict[str, Any]) -> str:
    token = tokens[index]
    html = _marked(token.content, env)
    return f"<code>{html}</code>" if token.type == "code_inline" else html


def _code(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    token = tokens[index]
    return code_block(_untagged(token.content), token.info.strip().lower().partition(" ")[0])


def _image(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    # An image would fetch its address unasked, and an address can carry data out.
    return escape(f"[image not loaded: {tokens[index].content}]")


def _link(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    address = escape(_ENCODED_TAG.sub("", str(tokens[index].attrs["href"])))
    return f'<a href="{address}" title="{address}">' if is_web_address(address) else "<a>"


def _maths(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    token = tokens[index]
    tex = _untagged(token.content).strip()
    if not only_draws(tex):
        return f"<code>{escape(tex)}</code>"
    opening, closing = (r"\(", r"\)") if token.type == "math_inline" else (r"\[", r"\]")
    # The card as a whole is closed to MathJax; these classes open one formula to versions 3 and 2.
    return f'<span class="mathjax_process tex2jax_process">{opening}{escape(tex)} {closing}</span>'


@cache
def _renderer() -> MarkdownIt:
    parser = new_parser()
    rules: dict[str, Any] = {
        "text code_inline": _text,
        "fence code_block": _code,
        "image": _image,
        "link_open": _link,
        "math_inline math_inline_double math_block math_block_eqno": _maths,
    }
    for names, rule in rules.items():
        for name in names.split():
            parser.add_render_rule(name, rule)
    return parser
