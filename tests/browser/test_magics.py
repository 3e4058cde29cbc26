"""The magics from end to end: a real browser, server and kernel, and a scripted model."""

import json

import pytest
from nbformat.v4 import new_markdown_cell
from playwright.sync_api import expect
from support.browser import press, type_into

from nbcrew.testing import call, say

pytestmark = pytest.mark.browser

LOAD = "%load_ext nbcrew"


def sent(server, index=-1):
    return json.dumps(server.requests[index]["messages"])


def test_an_answer_streams_until_it_is_stopped_or_interrupted(front_end, server):
    tab = front_end
    server.respond = lambda _: say("Flippers first. " + "more " * 9000, delay=0.1)
    tab.open(LOAD, "%%agent analyst\nOne", "%%agent analyst\nTwo", "6 * 7")
    tab.run(0)

    tab.start(1)
    expect(tab.output(1).locator(".nbc-live")).to_contain_text("Flippers first. more")
    press(tab.output(1), "Stop")
    tab.wait()
    expect(tab.output(1).locator(".nbc-stopped")).to_be_visible()

    tab.start(2)
    expect(tab.output(2).locator(".nbc-live")).to_contain_text("Flippers first. more")
    tab.interrupt()
    tab.wait()
    expect(tab.output(2)).to_contain_text("analyst was interrupted")
    expect(tab.output(2).locator(".nbc-stopped")).to_be_visible()
    expect(tab.output(2)).not_to_contain_text("Traceback")

    tab.run(3)
    expect(tab.output(3)).to_contain_text("42")


def test_a_run_is_steered_denied_and_approved_while_its_cell_runs(front_end, server, project):
    tab = front_end
    server.add(
        call("write_file", path="first.txt", content="refused words"),
        call("write_file", path="second.txt", content="agreed words"),
        "Written.",
    )
    tab.open(LOAD, "%%agent analyst --tools files\nWrite it down")
    tab.run(0)
    tab.start(1)
    card = tab.output(1)

    expect(card.locator(".nbc-question")).to_contain_text("refused words")
    type_into(card, "Steer", "Keep it brief")
    type_into(card, "If not, why?", "Wrong name")
    expect(card.locator(".nbc-question")).to_contain_text("agreed words")
    assert "Keep it brief" in sent(server) and "Wrong name" in sent(server)

    press(card, "Allow once")
    tab.wait()
    expect(card.locator(".nbc-answer")).to_have_text("Written.")
    assert {file.name: file.read_text() for file in project.glob("*.txt")} == {
        "second.txt": "agreed words"
    }


def test_run_all_reads_unsaved_edits_replays_and_leaves_a_lasting_card(front_end, server):
    tab = front_end
    server.add(call("inspect_variable", name="prices"), "It costs $5 and $10.")
    ask = "%%agent analyst --cells above\nWhat is it?"
    tab.open(new_markdown_cell("Saved claim"), LOAD, "prices = [5, 10]\nprices", ask, "6 * 7")
    tab.edit(0, "Unsaved claim")
    tab.rename("renamed.ipynb")
    tab.run_all()
    expect(tab.output(3).locator(".nbc-answer")).to_have_text("It costs $5 and $10.")
    expect(tab.output(4)).to_contain_text("42")
    assert "Unsaved claim" in sent(server, 0)

    saved = tab.save()
    assert "widgets" not in saved["metadata"]
    assert "widget-view" not in json.dumps(saved)

    tab.restart()
    tab.reload()
    expect(tab.output(3).locator(".nbc-answer")).to_have_text("It costs $5 and $10.")
    expect(tab.output(3)).not_to_contain_text("model not found")

    tab.run_all()
    expect(tab.output(3).locator(".nbc-state")).to_contain_text("replayed")
    assert len(server.requests) == 2


def test_a_finished_card_and_a_stored_one_insert_code_and_follow_up(front_end, server):
    tab = front_end
    server.add("Try:\n\n```python\ntotal = 1\n```", "Because of sums.", "A fresh look.", "Yes.")
    tab.open(LOAD, "%%agent analyst --out run\nHow?", "%agents trace run")
    tab.run_all()
    card, stored = tab.output(1), tab.output(2).locator(".nbc-live")

    type_into(card, "Ask a follow-up", "Why add?")
    expect(card).to_contain_text("Because of sums.")
    assert "total = 1" in sent(server) and "Why add?" in sent(server)
    press(card, "Run again, fresh")
    expect(card).to_contain_text("A fresh look.")

    type_into(stored, "Ask a follow-up", "Sure?")
    expect(tab.output(2)).to_contain_text("Yes.")
    assert "total = 1" in sent(server) and "Why add?" not in sent(server)
    expect(stored.get_by_role("button", name="Run again")).to_have_count(0)

    for area, below in (stored, 3), (card, 2):
        area.locator(".nbc-cell").first.hover()
        press(area, "Insert as cell")
        expect(tab.cell(below).locator(".jp-InputArea")).to_contain_text("total = 1")
    assert tab.sources()[2:5] == ["total = 1", "%agents trace run", "total = 1"]


def test_a_crew_is_answered_and_stopped_one_by_one_from_the_keyboard(front_end, server):
    tab, keys = front_end, front_end.page.keyboard
    endless = say("Thinking " * 9000, delay=0.1)
    server.add(endless, endless, call("ask_user", question="Which year?"), endless)
    tab.open(LOAD, '%delegate analyst,researcher,debugger "Look" --tools user')
    tab.run(0)
    tab.start(1)
    card = tab.output(1).locator(".nbc-live")

    expect(card.locator(".nbc-question")).to_contain_text("Which year?")
    card.get_by_role("button", name="Stop").first.focus()
    keys.press("Tab")
    keys.type("add 2009")  # in the notebook, these letters would add and delete cells
    keys.press("Enter")
    expect(card.locator(".nbc-question")).to_have_count(0)

    row = card.locator(".nbc-child").first
    row.locator("summary").first.focus()
    keys.press("Enter")
    expect(row.locator(".nbc-answer")).to_be_visible()
    keys.press("Tab")
    keys.press("Space")
    expect(card.locator(".nbc-child .nbc-state")).to_have_text(["Stopped", "Working", "Working"])

    press(card, "Stop")
    tab.wait()
    expect(tab.output(1).locator(".nbc-state")).to_have_text(["Stopped"] * 4)
    assert len(tab.sources()) == 2 and "add 2009" in sent(server)
