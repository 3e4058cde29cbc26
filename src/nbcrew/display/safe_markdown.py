"""A model's Markdown written out again, so that no renderer finds HTML or an image in it.

Renderers disagree about odd Markdown, so the text is parsed and only plain constructs are emitted.
"""

from __future__ import annotations

import re
from textwrap import indent
from typing import TYPE_CHECKING

from nbcrew.display.parsing import is_web_address, only_draws, shared_parser
from nbcrew.files import printable

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

_SPECIAL = re.compile(r"[\\`*\[\]|$~]|(?<!\w)_|_(?!\w)")
_AROUND = {"strong": "**", "em": "*", "s": "~~"}


def literal(text: str) -> str:
    """`text` as one line of Markdown that means only itself."""
    text = _SPECIAL.sub(r"\\\g<0>", " ".join(printable(text).split()))
    return text.replace("&", "&amp;").replace("<", "&lt;")


def fenced(code: str, language: str = "") -> str:
    code = printable(code).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language if language.isalnum() else ''}\n{code}\n{fence}"


def rewritten(text: str) -> str:
    from markdown_it.tree import SyntaxTreeNode

    return _blocks(SyntaxTreeNode(shared_parser().parse(printable(text))))


def _blocks(node: SyntaxTreeNode) -> str:
    return "\n\n".join(map(_block, node.children))


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "heading":
            return f"{'#' * int(node.tag[1])} {_inline(node)}"
        case "fence" | "code_block":
            return fenced(node.content, node.info.strip())
        case "blockquote":
            return indent(_blocks(node), "> ", lambda _: True)
        case "bullet_list" | "ordered_list":
            items = []
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                marker = "- " if node.type == "bullet_list" else f"{number}. "
                items.append(marker + indent(_blocks(item), " " * len(marker)).lstrip(" "))
            return "\n".join(items)
        case "table":
            rows = [list(map(_inline, row.children)) for row in node.walk() if row.type == "tr"]
            rows.insert(1, ["---"] * len(rows[0]))
            return "\n".join(f"| {' | '.join(row)} |" for row in rows)
        case "hr":
            return "***"
    return _inline(node)


def _inline(node: SyntaxTreeNode) -> str:
    match node.type:
        case "text":
            start, end = (" " * edge.isspace() for edge in (node.content[:1], node.content[-1:]))
            return f"{start}{literal(node.content)}{end}"
        case "softbreak" | "hardbreak":
            return " "
        case "code_inline":
            risky = re.search(r"[`<|$\\]|\]\(", node.content)
            return literal(node.content) if risky else f"`{node.content}`"
        case "image":
            return literal(f"[image not loaded: {node.content}]")
        case kind if kind.startswith("math"):
            return _maths(" ".join(node.content.split()), "$" if kind == "math_inline" else "$$")
    inside = "".join(map(_inline, node.children))
    if node.type == "link" and is_web_address(address := str(node.attrs["href"])):
        # Not written as a link, which a "!" before it would turn into an image.
        return inside if inside == literal(address) else f"{inside} ({literal(address)})"
    around = _AROUND.get(node.type, "")
    return f"{around}{inside}{around}"


def _maths(tex: str, delimiter: str) -> str:
    if not only_draws(tex):
        return literal(tex)
    # A renderer that knows no maths reads this as Markdown.
    tex = tex.replace("<", r"\lt ").replace("![", "! [").replace("](", "] (").strip()
    return f"{delimiter}{tex}{delimiter}"
