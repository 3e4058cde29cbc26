import json

import nbformat
import pytest

import nbcrew
from nbcrew import events as e
from nbcrew.context import CARD_MIME
from nbcrew.display import card_bundle, html_page, to_notebook
from nbcrew.errors import InputError
from nbcrew.testing import call
from nbcrew.trace import RunState

FORMS = ("text/html", "text/markdown", "text/plain")


def forms(run, detail="full"):
    bundle = card_bundle(run, detail)
    return [bundle[form] for form in FORMS]


def test_every_form_puts_the_answer_before_the_steps(story):
    run = story.start()
    story.step(run, "the output")
    story.end(run, "They are heavy.")
    for form in forms(story.root):
        assert form.index("They are heavy.") < form.index("mass") < form.index("the output")
        assert all(fact in form for fact in ("Analyst", "m/x", "120 tokens", "$0.01"))
        assert "No code ran" not in form
    assert "<details><summary>1 step</summary>" in forms(story.root)[0]


def test_the_card_carries_its_trace(story):
    run = story.start(given=(e.Given("df", "344 rows"),))
    story.step(run, thinking="Hmm.")
    story.end(story.start("Researcher", parent=run), "A memo.")
    story.end(run, "4207.1 g", sources={"4207.1": 1})
    saved = json.loads(json.dumps(card_bundle(story.root)))
    assert RunState.from_json(saved[CARD_MIME]) == story.root


def test_a_traced_number_leads_to_its_step_and_an_untraced_one_is_marked(story):
    run = story.start()
    story.step(run)
    story.end(run, "Mean **4207.1**, `n = 999`.", sources={"4207.1": 1, "999": None})
    html, *others = forms(story.root)
    assert 'title="Appears in step 1" href="#nbc-run0-1"' in html
    assert 'id="nbc-run0-1"' in html
    assert ">999</mark></code>" in html
    assert "4207.1 appears in step 1" in html
    assert all("shown or computed: 999." in form for form in (html, *others))


def test_it_says_when_no_code_ran_and_when_the_model_is_small(story):
    run = story.start(small_model=True)
    story.step(run, e.Output("NameError", failed=True))
    story.end(run, "Heavy.")
    assert all("No code ran" in form and "small model" in form for form in forms(story.root))


def test_a_replay_says_when_it_was_recorded_and_what_it_saved(story):
    run = story.start()
    usage = e.Usage(1000, 200, priced_cost=0.25)
    story.emit(e.TurnEnded(run, "Heavy.", "", usage, recorded_at=1_781_524_800))
    story.end(run, "Heavy.")
    for form in forms(story.root):
        assert "Replayed from a recording of 2026-06-1" in form
        assert "saved 1,200 tokens and" in form
    story.step(run)
    assert "1 of 2 replies replayed" in forms(story.root)[0]


def test_an_unpriced_request_is_not_shown_as_free(story):
    run = story.start()
    story.emit(e.TurnEnded(run, "", "", e.Usage(5, 5, unpriced_requests=1)))
    assert "10 tokens · cost unknown" in forms(story.root)[2]


def test_a_run_that_did_not_finish_says_why(story):
    story.end(story.start(), status="limit", reason="Out of turns.")
    assert all("Reached a limit" in f and "Out of turns." in f for f in forms(story.root))


def test_findings_of_the_whole_tree_are_listed_worst_first_with_evidence_and_fix(story):
    root = story.start("Review", model="")
    child = story.start("Statistician", parent=root)
    story.step(child, "slopes differ")
    story.emit(e.Found(root, e.Finding("unseeded", "note", "No seed", 2)))
    worst = e.Finding("claim", "error", "Reversed", 3, "Refit", "refuted", child, 1, "refit()")
    story.emit(e.Found(child, worst))
    for form in forms(story.root):
        assert form.index("Reversed") < form.index("refit()") < form.index("No seed")
        assert "Evidence: Statistician step 1" in form
        assert "claim refuted" in form
    html = forms(story.root)[0]
    assert html.index("slopes differ") < html.index("No seed")


def test_memos_side_by_side_show_once(story):
    root = story.start("Crew", model="")
    for title in ("Ann", "Bob"):
        story.end(story.start(title, task="Another task", parent=root), f"Memo of {title}")
    story.end(root, "### Ann\n\nMemo of Ann\n\n### Bob\n\nMemo of Bob")
    assert all(form.count("Memo of Ann") == 1 for form in forms(story.root))


@pytest.mark.parametrize(
    ("detail", "kept"),
    [
        ("full", {"ANSWER", "PROPOSAL", "OUTPUT", "MEMO", "THOUGHT", "CONTEXT"}),
        ("steps", {"ANSWER", "PROPOSAL", "OUTPUT", "MEMO"}),
        ("answer", {"ANSWER", "PROPOSAL"}),
    ],
)
def test_detail_trims_the_whole_output(story, detail, kept):
    run = story.start(given=(e.Given("df", "CONTEXT"),))
    story.step(run, "OUTPUT", thinking="THOUGHT")
    story.step(run, "Shown.", "propose_cell", source="PROPOSAL")
    story.end(story.start(parent=run, model=""), "MEMO")
    story.end(run, "ANSWER")
    saved = json.dumps(card_bundle(story.root, detail))
    words = ("ANSWER", "PROPOSAL", "OUTPUT", "MEMO", "THOUGHT", "CONTEXT")
    assert {word for word in words if word in saved} == kept
    assert "No code ran" not in saved


def test_a_huge_run_makes_a_bounded_card_that_keeps_the_cited_step(story):
    run = story.start()
    for number in range(1, 401):
        story.step(run, f"output {number} " + "x " * 20_000, code="y = 1\n" * 2_000)
    story.end(run, "It is 77.", sources={"77": 200})
    bundle = card_bundle(story.root)
    assert len(json.dumps(bundle)) < 1_000_000
    assert all(f"output {number} " in bundle["text/html"] for number in (1, 200, 400))
    assert "300 steps left out" in bundle["text/html"]
    assert 'class="highlight nbc-cell"' not in bundle["text/html"]  # cut code can't be inserted


def test_a_large_map_shows_progress_failures_and_true_totals(story):
    root = story.start("Map", model="")
    for number in range(1000):
        child = story.start(f"Item {number}", parent=root)
        story.step(child)
        story.end(child, "Fine.", *(("failed", "Broke.") if number == 900 else ()))
    story.end(root)
    bundle = card_bundle(story.root)
    assert len(json.dumps(bundle)) < 400_000
    for expected in ('max="1000" value="1000"', "999 of 1,000 done, 1 failed", "Item 900"):
        assert expected in bundle["text/html"]
    assert RunState.from_json(bundle[CARD_MIME]).usage.input_tokens == 100_000


def test_tables_and_figures_show_and_a_figure_is_saved_once(story):
    table = e.Table(("species", "mass"), (("Gentoo", "5076"),), (3, 2))
    story.step(story.start(), e.Output("text", (e.Image("image/png", "UE5HUE5H"),), table))
    bundle = card_bundle(story.root)
    assert "<td>Gentoo</td>" in bundle["text/html"]
    assert 'src="data:image/png;base64,UE5HUE5H"' in bundle["text/html"]
    assert json.dumps(bundle).count("UE5HUE5H") == 1
    assert story.root.steps[0].output.images


def test_a_page_holds_each_card(story):
    story.end(story.start(), "Heavy.")
    page = html_page([story.root, story.root], "<Reviews>")
    assert page.startswith("<!DOCTYPE html>")
    assert page.count("<p>Heavy.</p>") == 2
    assert "<title>&lt;Reviews&gt;</title>" in page


def test_a_notebook_has_code_cells_only_for_what_ran(story, project):
    run = story.start()
    story.step(run, e.Output("2", (e.Image("image/png", "UE5H"),)), code="1 + 1")
    story.step(run, e.Output("Denied.", failed=True), "run_in_kernel", code="del df")
    story.step(run, "Shown.", "propose_cell", source="df = df.dropna()")
    story.step(run, e.Output("Denied by the user.", failed=True), code="remove_all()")
    error = e.Output("Line 1: 1 / 0\nZeroDivisionError", failed=True)
    story.step(story.start(parent=run), error, code="1 / 0")
    story.end(run, "Two.")
    to_notebook(story.root, project / "run.ipynb")

    notebook = nbformat.read(project / "run.ipynb", 4)
    nbformat.validate(notebook)
    ran, raised = (cell for cell in notebook.cells if cell.cell_type == "code")
    assert (ran.source, ran.outputs[0].text) == ("1 + 1", "2")
    assert ran.outputs[1].data["image/png"] == "UE5H"
    assert raised.metadata.tags == ["raises-exception"]
    assert notebook.cells[-1].source.endswith("Two.")
    with pytest.raises(InputError, match="Can't write"):
        to_notebook(story.root, project / "run.ipynb" / "below.ipynb")


def test_text_that_is_not_unicode_still_makes_a_card_that_can_be_sent(story):
    run = story.start()
    story.step(run, "a\ud800", x=float("nan"))
    story.end(run, "b\ud800")
    assert json.dumps(card_bundle(story.root), ensure_ascii=False, allow_nan=False).encode()


def test_the_card_says_when_findings_are_cut(story):
    run = story.start()
    for number in range(130):
        story.emit(e.Found(run, e.Finding("claim", "note" if number else "error", f"F{number}")))
    assert all("The worst 100 of 130 findings" in form for form in forms(story.root))


def test_what_was_printed_before_a_table_is_not_folded_away(story):
    table = e.Table(("species", "mass"), (("Gentoo", "5076"),), (1, 1))
    story.step(story.start(), e.Output("-0.235\n        mass\nGentoo  5076", table=table))
    assert '<pre>-0.235</pre><div class="nbc-table">' in forms(story.root)[0]


def test_code_that_confinement_stopped_is_no_cell_of_the_notebook(server, project, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(project))
    codes = ("x = 1; 1 / 0", "open('data.csv', 'w')", "x")
    server.add(*(call("run_python", code=code) for code in codes), "Done.")
    nbcrew.ask("analyst", "Go").to_notebook("~/run.ipynb")
    cells = nbformat.read(project / "run.ipynb", 4).cells
    assert [cell.source for cell in cells if cell.cell_type == "code"] == [codes[0], codes[2]]


def test_steps_left_out_of_a_child_are_found_under_the_stored_run(story):
    child = story.start(parent=story.start())
    for _ in range(101):
        story.step(child)
    assert all("%agents trace run0 shows" in form for form in forms(story.root))


def test_no_context_or_warning_is_crowded_out_unsaid(story):
    run = story.start(given=tuple(e.Given(f"v{number}", "1") for number in range(14)))
    for number in range(30):
        story.emit(e.Notice(run, f"Note {number}"))
    story.emit(e.Notice(run, "Its copy changed.", "warning"))
    html = forms(story.root)[0]
    assert "And 2 more: v12, v13" in html and "Its copy changed." in html


def test_an_export_replaces_an_earlier_one_and_never_the_users_notebook(story, project):
    story.end(story.start())
    for _ in range(2):
        to_notebook(story.root, project / "run.ipynb")
    (project / "mine.ipynb").write_text("{}")
    with pytest.raises(InputError, match="exists"):
        to_notebook(story.root, project / "mine.ipynb")
    assert (project / "mine.ipynb").read_text() == "{}"
