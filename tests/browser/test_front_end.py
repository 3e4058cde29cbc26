"""What the host can see and do in a real JupyterLab and Notebook 7."""

import json

import pytest
from nbformat.v4 import new_markdown_cell
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

SETUP = """
import json, time, ipywidgets
from nbcrew.host import current_host
display({"text/plain": "a memo", "application/vnd.nbcrew.trace+json": {}}, raw=True)
print("ready")
"""
LOOK = """
s = current_host().notebook()
seen = [cell["source"][:20] for cell in s.cells]
print(json.dumps([s.source, s.path.name, s.current, seen, s.cells[1]["outputs"]]))
"""
TYPE_AND_CLICK = """
host, clicks = current_host(), []
box, button = ipywidgets.Text(placeholder="note"), ipywidgets.Button(description="Go")
button.on_click(lambda _: clicks.append('go'))
with host.listening():
    display(box, button)
    # The box sends a change only once the one before it is acknowledged.
    while not clicks or box.value != "hello":
        host.pump()
        time.sleep(0.02)
later = ipywidgets.Button(description="Insert")
later.on_click(lambda _: host.insert_cells(["first = 1", "second = 2"]))
later
"""


def look(tab):
    expect(tab.output(2)).to_contain_text("]]")
    return json.loads(tab.output(2).locator(".jp-OutputArea-output").inner_text())


def test_the_open_notebook_is_read_unsaved_and_renamed(front_end):
    tab = front_end
    tab.open(new_markdown_cell("# Saved"), SETUP, LOOK, "'queued'")
    tab.edit(0, "# Unsaved é")
    tab.run_all()
    source, name, current, seen, outputs = look(tab)
    assert (source, name, current) == ("the open notebook", "analysis.ipynb", 2)
    assert (seen[0], seen[3]) == ("# Unsaved é", "'queued'")
    assert [output["text"] for output in outputs] == ["ready\n"]
    expect(tab.output(3)).to_contain_text("queued")

    tab.rename("renamed.ipynb")
    assert "widget" not in json.dumps(tab.save()).replace("ipywidgets", "")
    tab.reload()
    # Larger than the server takes in one message.
    tab.page.evaluate(
        """window.jupyterapp.shell.currentWidget.model.sharedModel.cells[3]
            .setMetadata("bulk", "x".repeat(12e6))"""
    )
    tab.run(2)
    expect(tab.output(2)).to_contain_text("renamed.ipynb")
    assert look(tab)[:2] == ["the open notebook", "renamed.ipynb"]


def test_widgets_work_during_a_cell_and_a_later_click_inserts_cells(front_end):
    tab = front_end
    tab.open(SETUP, TYPE_AND_CLICK, "print(clicks)")
    tab.run(0)
    tab.start(1)
    tab.page.get_by_placeholder("note").press_sequentially("hello")
    tab.page.get_by_role("button", name="Go", exact=True).click()
    tab.wait()
    tab.run(2)
    expect(tab.output(2)).to_contain_text("['go']")

    tab.output(1).get_by_role("button", name="Insert").click()
    expect(tab.cell(3)).to_contain_text("second = 2")
    assert tab.sources()[2:] == ["first = 1", "second = 2", "print(clicks)"]
