"""The widget and the static card in a real kernel, as a front end hears them."""

import itertools
import json
from pathlib import Path

import pytest
from support.kernels import Kernel

from nbcrew.context import CARD_MIME

WIDGET = "application/vnd.jupyter.widget-view+json"
SET_UP = f"""
import runpy, time
from unittest.mock import Mock
from nbcrew import events as e
from nbcrew.display import open_view
from nbcrew.host import current_host
Story = runpy.run_path({str(Path(__file__).with_name("conftest.py"))!r})["Story"]

def begin():
    global story, run, view, controls
    story, controls = Story(), Mock()
    run = story.start()
    view = open_view(story.trace, current_host(), controls)
    story.listeners.append(view.update)
"""
nonces = itertools.count()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    kernel = Kernel(tmp_path_factory.mktemp("live"))
    assert kernel.run(SET_UP).error is None
    yield kernel
    kernel.close()


class Page:
    """What the widget's script would hold, for the view that `code` opens."""

    def __init__(self, kernel, code):
        self.kernel = kernel
        self.cell = kernel.run(code, allow_stdin=True)
        assert self.cell.error is None
        opened = (m["content"] for m in self.cell.messages if m["msg_type"] == "display_data")
        self.comm = next(o["data"][WIDGET]["model_id"] for o in opened if WIDGET in o["data"])

    def run(self, code):
        result = self.kernel.run(code)
        assert result.error is None
        self.cell.messages += result.messages
        return result.text

    def send(self, action, **fields):
        self.kernel.send_to_widget(self.comm, {"action": action, "nonce": next(nonces), **fields})

    def until(self, condition):
        self.kernel.wait(self.cell, until=lambda _: condition(), timeout=60)

    @property
    def heard(self):
        sent = (m["content"] for m in self.cell.messages if m["msg_type"] == "comm_msg")
        return [m["data"].get("content", {}) for m in sent if m["comm_id"] == self.comm]

    @property
    def html(self):
        parts = {}
        for message in self.heard:
            if message.get("whole") == bool(parts):
                continue
            for key, _, start, middle, end in message.get("changes", ()):
                old = parts.get(key, "")
                parts[key] = old[:start] + middle + old[len(old) - end :]
        return "".join(parts.values())


def test_a_stream_sends_only_what_is_new(shared):
    page = Page(shared, "begin(); story.emit(e.Streamed(run, 'First 🐧 ' + 'word ' * 500))")
    page.until(lambda: "First" in page.html)
    page.run("story.emit(e.Streamed(run, 'and **last**'))")
    page.until(lambda: "word and <strong>last</strong></p>" in page.html)
    assert len(json.dumps([m for m in page.heard if not m["whole"]][-1])) < 300
    page.run("view.close()")


def test_the_steps_so_far_are_saved_and_the_end_leaves_no_widget(shared):
    page = Page(shared, "begin(); story.step(run, 'so far')")
    card, widget = page.cell.outputs
    page.until(lambda: "so far</pre>" in card["data"]["text/html"])
    assert WIDGET in widget["data"]

    page.run("story.end(run, 'Heavy.'); view.close()")
    assert set(card["data"]) == {"text/html", "text/markdown", "text/plain", CARD_MIME}
    assert "<button" not in card["data"]["text/html"]
    assert widget["data"] == {"text/plain": ""}


def test_with_nobody_there_no_widget_is_made(shared):
    cell = shared.run("begin(); story.step(run); story.end(run, 'Heavy.'); view.close()")
    assert not any(message["msg_type"] == "comm_open" for message in cell.messages)
    (card,) = cell.outputs
    assert "Heavy." in card["data"]["text/markdown"]


def test_a_late_doubled_or_made_up_answer_approves_nothing(shared):
    ask = "story.emit(e.Asked(run, e.Question('{}', 'Run it?', 'del df', 'python', ('Yes', 'No'))))"
    page = Page(shared, f"begin(); {ask.format('a')}; {ask.format('b')}")
    page.until(lambda: page.html.count("Run it?") == 2)
    page.run("story.emit(e.Answered(run, 'b'))")
    page.until(lambda: page.html.count("Run it?") == 1)
    page.send("answer", target="b", choice="0")
    page.send("answer", target="a", choice="7")
    page.send("answer", target="a", choice="1", text="Keep it")
    page.send("answer", target="a", choice="0")
    assert page.run("view.close(); print(controls.mock_calls)") == (
        "[call.answer('a', Answer(choice='No', text='Keep it'))]"
    )


def test_each_control_works_only_in_its_time(shared):
    page = Page(shared, "begin()")
    for _ in range(2):
        page.send("steer", target="run0", text="By species", nonce="the same click")
    page.send("stop", target="run0")
    page.send("rerun")
    page.run("story.end(run); view.close()")
    page.send("stop", target="run0")
    page.send("follow_up", text="Why?")
    page.send("insert", text="x = 1")
    page.send("rerun")
    assert page.run("print(*controls.mock_calls)") == (
        "call.steer('run0', 'By species') call.stop('run0') "
        "call.follow_up('Why?') call.insert('x = 1') call.rerun_fresh()"
    )


def test_a_follow_up_lands_in_the_first_cell(shared):
    page = Page(shared, "begin(); controls.follow_up = display; view.close()")
    page.run("pass")
    page.send("follow_up", text="Why?")
    page.until(lambda: "Why?" in page.cell.text)


def test_a_reloaded_page_is_sent_everything_again(shared):
    page = Page(shared, "begin(); story.step(run, 'early')")
    page.until(lambda: "early" in page.html)
    page.cell.messages.clear()
    page.send("hello")
    page.until(lambda: "early" in page.html)
    page.run("view.close()")


def test_a_page_that_missed_the_start_is_sent_it_unasked(shared):
    page = Page(shared, "begin(); story.step(run, 'early')")
    page.until(lambda: "early" in page.html)
    page.until(lambda: sum(message["whole"] for message in page.heard) == 2)
    assert "early" in json.dumps(page.heard[-1])
    page.run("view.close()")


def test_200_turns_send_under_700_kb(shared):
    code = """
begin()
for turn in range(200):
    for word in "Let me look at the next group.".split():
        story.emit(e.Streamed(run, word + " "))
    code = f"part = df[df.group == {turn}]\\nprint(part.mass.mean(), len(part))"
    story.step(run, f"group {turn}: " + "4207.1 " * 20, code=code)
    time.sleep(0.02)
story.end(run, "Heavy.")
"""
    page = Page(shared, code)
    page.until(lambda: "group == 199]" in page.html)
    page.run("view.close()")
    assert all(f"group == {turn}]" in page.html for turn in range(200))
    assert sum(len(json.dumps(message, default=str)) for message in page.cell.messages) < 700_000
