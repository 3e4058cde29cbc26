"""A page that is reloaded during a run, and a notebook that is saved during one."""

import json
import os
import signal

import nbformat
import pytest
from playwright.sync_api import expect
from support.browser import press, type_into

from nbcrew.testing import call, say

pytestmark = pytest.mark.browser

LOAD = "%load_ext nbcrew"
LOOK = call("inspect_variable", name="prices")


def test_a_reloaded_page_gets_its_controls_back_and_keeps_the_card(front_end, server, project):
    tab = front_end
    writes = [call("write_file", path=f"{name}.txt", content=f"{name} words") for name in "ab"]
    server.add(*writes, "Written.", "Because.")
    tab.open(LOAD, "%%agent analyst --tools files\nWrite it down")
    tab.run(0)
    tab.start(1)
    card = tab.output(1)
    expect(card.locator(".nbc-question")).to_contain_text("a words")

    tab.reload("busy")  # the file holds nothing of the run yet
    press(card, "Allow once")
    expect(card.locator(".nbc-question")).to_contain_text("b words")
    assert "Unfinished" in json.dumps(tab.save())
    tab.reload("busy")
    press(card, "Deny")

    type_into(card, "Ask a follow-up", "Why?")
    expect(card.locator(".nbc-live")).to_have_count(0)
    expect(card.locator(".nbc-state")).to_have_text(["Done", "Done"])
    assert [file.name for file in project.glob("*.txt")] == ["a.txt"]
    first, second = ("".join(o["data"]["text/plain"]) for o in tab.save()["cells"][1]["outputs"])
    assert "Written." in first and "Because." in second


def test_a_notebook_saved_mid_run_shows_the_steps_so_far(front_end, server, project):
    tab = front_end
    server.add(LOOK, say("Thinking " * 9000, delay=0.1))
    tab.open(LOAD, "import os\nprices = [5, 10]\nos.getpid()", "%%agent analyst prices\nWhat?")
    tab.run(0)
    tab.run(1)
    tab.start(2)
    so_far = tab.output(2).locator(".nbc:not(.nbc-live)")
    expect(so_far.locator(".nbc-step")).to_have_count(1)
    expect(tab.output(2).locator(".nbc-live")).to_be_visible()
    expect(so_far).to_be_hidden()
    assert "widget" not in json.dumps(tab.save())

    def reads_cleanly():
        expect(so_far.get_by_text("inspect_variable", exact=True)).to_be_visible()
        expect(so_far.locator(".nbc-state")).to_have_text("Unfinished")
        expect(tab.output(2).locator(".jp-OutputArea-output")).to_have_count(1)

    def is_trusted():
        return tab.page.evaluate("jupyterapp.shell.currentWidget.model.cells.get(2).trusted")

    os.kill(int(tab.output(1).locator("pre").inner_text()), signal.SIGKILL)
    reads_cleanly()
    tab.reload()
    reads_cleanly()
    assert is_trusted()

    # Any change from outside takes a notebook's signature away.
    notebook = nbformat.read(project / tab.name, 4)
    notebook.cells[0].source += " "
    nbformat.write(notebook, project / tab.name)
    tab.reload()
    tab.shut_down()
    reads_cleanly()
    assert not is_trusted()
