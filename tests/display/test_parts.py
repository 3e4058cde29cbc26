"""What the live view draws at once, and what only when it is asked to."""

import pytest

from nbcrew import events as e
from nbcrew.display.parts import Parts


@pytest.fixture
def news(story):
    """The HTML that is new since the last call."""
    story.start(model="")
    parts = Parts(story.trace)
    story.listeners.append(parts.touch)

    def new_html():
        return "".join(middle for *_, middle, _ in parts.changes())

    new_html.parts = parts
    return new_html


def test_a_late_step_is_a_row_until_it_is_opened_and_then_it_is_whole(story, news):
    for number in range(1, 41):
        story.step("run0", f"output {number} " + "x" * 5_000)
    first = news()
    assert first.count("run_python") == 40
    assert "output 1 " in first and "output 40 " not in first
    news.parts.open("run0.40")
    assert "output 40 " + "x" * 5_000 in news()


def test_a_closed_row_is_not_sent_its_stream(story, news):
    *_, last = (story.start(task="Look", parent="run0") for _ in range(20))
    news()
    story.emit(e.Streamed(last, "Hello"))
    assert news() == ""
    news.parts.open(last)
    assert "Hello" in news()


def test_rows_come_in_pages_but_failures_and_questions_come_at_once(story, news):
    runs = [story.start(f"Item {n}.", parent="run0") for n in range(130)]
    story.end(runs[100], status="failed")
    story.emit(e.Asked(runs[120], e.Question("q", "Which year?")))
    first = news()
    assert all(text in first for text in ("Item 58.", "Item 100.", "Which year?", "70 runs not"))
    assert "Item 59." not in first
    news.parts.more()
    assert "Item 59." in news()
    news.parts.more()
    assert "Item 129." in news()


def test_findings_that_are_superseded_leave_the_view(story, news):
    story.emit(e.Found("run0", e.Finding("claim", "error", "Reversed")))
    assert "Reversed" in news()
    story.emit(e.Superseded("run0"))
    assert ("findings", "findings", 0, "", 0) in news.parts.changes()


def test_a_key_that_was_never_sent_opens_nothing(news):
    news()
    news.parts.open("nobody.7")
    assert news() == ""
