"""The live view of large trees, in a narrow window, and where the page can't be reached."""

import pytest
from playwright.sync_api import expect
from support.browser import SETTINGS, press

from nbcrew.testing import call, say

pytestmark = pytest.mark.browser

LOAD = "%load_ext nbcrew\nimport nbcrew"
ANSWER = r"With $\beta_1$ it costs $5 and $10." + "\n\n| a | b |\n|---|---|\n| one | two |"
COUNT_ADDED = """() => {
    window.added = 0;
    const count = (node) => node.querySelectorAll?.("*").length ?? 0;
    new MutationObserver((records) => records.forEach(({target, addedNodes}) => {
        if (target.closest?.(".nbc-mount")) addedNodes.forEach((node) => added += 1 + count(node));
    })).observe(document.body, {childList: true, subtree: true});
}"""


def test_a_tree_of_fifty_costs_little_and_a_stored_run_shows_all_its_rows(lab, server):
    received = []
    lab.page.on("websocket", lambda ws: ws.on("framereceived", lambda f: received.append(len(f))))
    server.respond = lambda request: (
        say("Some words. " * 20, delay=0.02)
        if request["messages"][-1]["role"] == "tool"
        else call("list_variables")
    )
    each = "run = nbcrew.map('analyst', 'Look', range({}))"
    lab.open(LOAD, each.format(50), each.format(70), "%agents trace run")
    lab.run(0)
    lab.page.evaluate(COUNT_ADDED)
    received.clear()
    lab.start(1)
    expect(lab.output(1).locator(".nbc-live .nbc-child")).to_have_count(50)
    lab.wait()
    assert sum(received) < 1_000_000
    assert 50 < lab.page.evaluate("added") < 20_000

    lab.run(2)
    lab.run(3)
    expect(lab.output(2)).to_contain_text("11 runs left out")
    stored = lab.output(3).locator(".nbc-live")
    press(stored, "Show more")
    expect(stored.locator(".nbc-child")).to_have_count(70)
    last = stored.locator(".nbc-child").last
    last.locator("summary").click()
    expect(last.locator(".nbc-answer")).to_be_visible()
    last.get_by_text("1 step").click()
    last.get_by_text("list_variables", exact=True).click()
    expect(last.locator(".nbc-step pre")).to_contain_text("item")
    stored.get_by_text("Timeline").click()
    expect(stored.locator(".nbc-lane")).to_have_count(71)
    expect(stored.get_by_role("button", name="Stop")).to_have_count(0)
    expect(stored.get_by_role("textbox")).to_have_count(0)  # a map has no conversation


def test_the_view_outlasts_scrolling_moving_and_closing_its_notebook(lab, server, monkeypatch):
    monkeypatch.setitem(SETTINGS, "notebook-extension/tracker", {"windowingMode": "full"})
    ask = [call("ask_user", question=f"Question {letter}?") for letter in "ABC"]
    server.add(*ask, "It is 4207.")
    lab.open(LOAD, "%%agent analyst --tools user\nAsk me", *["pass\n" * 10] * 40)
    lab.run(0)
    lab.start(1)
    card = lab.page.locator(".nbc:visible")

    def answer(letter, text):
        expect(card.locator(".nbc-question")).to_contain_text(f"Question {letter}?")
        card.get_by_placeholder("Your answer").fill(text)
        press(card, "Answer")

    expect(card.locator(".nbc-question")).to_be_visible()
    lab.go_to(41)
    expect(lab.page.locator(".nbc-live")).not_to_be_in_viewport()
    lab.go_to(1)
    answer("A", "Scrolled")
    lab.command("notebook:move-cell-up")
    answer("B", "Moved")
    lab.save()
    lab.page.evaluate("jupyterapp.shell.currentWidget.dispose()")
    lab.command("docmanager:open", path=lab.name)
    answer("C", "4207")

    expect(card.get_by_placeholder("Ask a follow-up")).to_be_visible()
    card.get_by_role("link", name="4207").click()
    expect(card.locator(".nbc-step pre").last).to_be_visible()


def test_maths_money_and_tables_fit_a_narrow_window(front_end, server):
    tab = front_end
    tab.page.set_viewport_size({"width": 480, "height": 900})
    server.add(say(ANSWER, call("write_file", path="a.txt", content="long " * 80)), ANSWER)
    tab.open(LOAD, "%%agent analyst --tools files\nIs it $5 or $10?")
    tab.run(0)
    tab.start(1)

    def is_drawn_in(card):
        expect(card.locator("mjx-container").first).to_be_visible()
        expect(card).to_contain_text("it costs $5 and $10.")
        expect(card.get_by_role("cell", name="two")).to_be_visible()
        assert card.evaluate("card => card.scrollWidth <= card.clientWidth")
        assert card.evaluate("card => card.getBoundingClientRect().right <= innerWidth")

    live = tab.output(1).locator(".nbc-live")
    expect(live.locator(".nbc-question")).to_be_visible()
    live.get_by_text("write_file", exact=True).first.click()
    is_drawn_in(live)
    press(live, "Deny")
    tab.wait()
    expect(live).to_have_count(0)
    is_drawn_in(tab.output(1).locator(".nbc"))


def test_another_front_end_gets_a_widget_of_its_own_and_copies_code(lab, server):
    """JupyterLab stands in for one, with its page put out of reach."""
    lab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    server.add(call("ask_user", question="Which?"), "```python\ntotal = 1\n```")
    elsewhere = "from nbcrew.host.kernel import KernelHost\nKernelHost.reaches_page = False"
    lab.open(f"{LOAD}\n{elsewhere}", "%%agent analyst --tools user\nHow?")
    lab.run(0)
    lab.start(1)
    card = lab.output(1)
    card.get_by_placeholder("Your answer").fill("That")
    expect(card.locator(".nbc:visible")).to_have_count(1)
    press(card, "Answer")
    expect(card.get_by_placeholder("Ask a follow-up")).to_be_visible()
    card.locator(".nbc-cell").hover()
    press(card, "Copy")
    expect(card.get_by_role("button", name="Copied")).to_be_visible()
    assert lab.page.evaluate("navigator.clipboard.readText()") == "total = 1"
    assert "widget-view" not in str(lab.save())
