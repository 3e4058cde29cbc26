"""Whatever a model, a tool or a file says stays text, in each form of the card."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from nbcrew import events as e
from nbcrew.display import card_bundle
from nbcrew.display.prose import prose
from nbcrew.display.safe_markdown import rewritten

URL = "http://127.0.0.1/x"
PIECES = [
    *(f"![a]({URL})", f"[a]({URL})", "![a][r]", f"[r]: {URL}", f"<{URL}>", f"<img src={URL}>"),
    *("<script>f()</script>", "[a](javascript:f())", '" onclick="f()', "</pre>", "</style>"),
    *("$", "$$", r"\(", r"\)", r"\[", r"\]", r"\href{javascript:f()}{a}", "&lt;b&gt;", "&#10;"),
    *("`", "```", "~~~", "\n", "\n\n", "\r", "\t", "    ", "> ", "- ", "1. ", "# ", "|", "\n|-|\n"),
    *("!", "\\", "*", "_", "a", " ", "12", "\x1b]0;title\x07", "\u202e", "\U000f0000"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def active_parts(html):
    """The tags and attributes in `html` that load or run something."""
    found = []

    class Finder(HTMLParser):
        def handle_starttag(self, tag, attributes):
            found.extend([tag] if tag in ("script", "img", "iframe", "link") else [])
            for name, value in attributes:
                leaves = name == "href" and not value.startswith(("http", "#"))
                if name.startswith("on") or leaves or (name == "style" and "url" in value):
                    found.append(name)

    Finder().feed(html)
    return found


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(text=texts)
def test_no_text_loads_or_runs_anything(new_story, text):
    story = new_story()
    story.emit(e.RunStarted("r", text, text, text, color=text, icon=text))
    story.emit(e.Briefed("r", text, (text,), text, (e.Given(text, text),)))
    story.step("r", e.Output(text, table=e.Table((text,), ((text,),), (1, 1))), text, text, x=text)
    story.step("r", text, code=text)
    story.emit(e.Notice("r", text))
    story.emit(e.Found("r", e.Finding(text, "error", text, 1, text, None, "r", 1, text)))
    story.end("r", text, "failed", text, {"12": 1} if "12" in text else None)
    bundle = card_bundle(story.root)

    trusting = MarkdownIt("commonmark").enable("table")
    assert active_parts(bundle["text/html"]) == []
    assert active_parts(trusting.render(bundle["text/markdown"])) == []
    # nbconvert's Markdown takes the HTML form as it is.
    assert active_parts(trusting.render(bundle["text/html"])) == []
    assert not re.search(r'tex2jax_process">[^<]*\\href', bundle["text/html"])
    assert not re.search("[\x1b\x07\r\u202e]", bundle["text/plain"])


def test_the_check_above_can_fail():
    assert active_parts(MarkdownIt().render(f"![a]({URL}) <b onclick=f>")) == ["img", "onclick"]


@pytest.mark.parametrize("text", ["$5 and $10", "$5-$10", "from $5/$10 up", "5$ or 10$"])
def test_money_stays_money(text):
    five = e.Number("5", text.index("5"), text.index("5") + 1)
    ten = e.Number("10", text.index("10"), text.index("10") + 2)
    assert prose(text) == f"<p>{text}</p>\n"
    assert "mathjax" not in prose(text, (five, ten))
    assert rewritten(text) == text.replace("$", r"\$")


@pytest.mark.parametrize("text", [r"$\beta_1$", r"\(\beta_1\)", r"$$\beta_1$$", r"\[\beta_1\]"])
def test_maths_is_handed_to_the_typesetter(text):
    assert re.search(r'tex2jax_process">\\[(\[]\\beta_1 ', prose(text))
    assert rewritten(text).strip("$") == r"\beta_1"


@pytest.mark.parametrize("tex", [r"\href{x}{y}", r"\style{a}{b}", r"\def\x{1}", r"x\) \(y"])
def test_maths_that_does_more_than_draw_is_shown_as_code(tex):
    assert prose(f"${tex}$") == f"<p><code>{tex}</code></p>\n"


def test_ordinary_markdown_is_written_out_as_it_came():
    text = (
        "## Result\n\n**Bold**, *slanted*, `a_b` and bill_depth.\n\n1. one\n2. two\n\n> quoted\n\n"
        "| a | b |\n| --- | --- |\n| 1 | 2 |\n\n```python\nx = a < b\n```"
    )
    assert rewritten(text) == text
    assert all(tag in prose(text) for tag in ("<h2>", "<strong>", "<ol>", "<table>", "nbc-cell"))


def test_a_number_inside_an_address_leaves_the_link_whole():
    text = "[source](https://example.org/12)"
    assert 'href="https://example.org/12"' in prose(text, (e.Number("12", 29, 31),))
