import pytest
from nbformat.v4 import new_code_cell, new_output

from nbcrew import events as e
from nbcrew.display import card_bundle

pytestmark = pytest.mark.browser


def test_an_untrusted_card_reads_well_and_loads_nothing(lab, story):
    from playwright.sync_api import expect

    run = story.start(small_model=True)
    story.step(run, "a $1 and a $2")
    story.end(story.start("Researcher", "Whence?", parent=run), "Palmer Station.")
    story.emit(e.Found(run, e.Finding("claim", "error", "Reversed", 3, "Refit", "refuted", run, 1)))
    answer = r"With $\beta_1$, it is $5 and $10, or 999. ![a](/leak) <img src=/leak>"
    story.end(run, answer, sources={"999": None})
    requests = []
    lab.page.on("request", lambda request: requests.append(request.url))
    lab.open(new_code_cell(outputs=[new_output("display_data", card_bundle(story.root))]))

    card = lab.page.locator(".nbc")
    expect(card.locator("mjx-container")).to_have_count(1)
    expect(card.locator("style")).to_have_count(0)  # so it is the untrusted form
    expect(card).to_contain_text("it is $5 and $10")
    expect(card.locator("mark")).to_have_text("999")
    card.get_by_text("1 step", exact=True).click()
    expect(card.locator(".nbc-step").get_by_text("a $1 and a $2")).to_be_visible()
    assert not any("leak" in url for url in requests)
