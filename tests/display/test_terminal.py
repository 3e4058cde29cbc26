import io
import sys

from nbcrew import events as e
from nbcrew.display import open_view
from nbcrew.host import ScriptHost


def watch(story, detail="full"):
    view = open_view(story.trace, ScriptHost(), None, detail)
    story.listeners.append(view.update)
    return view


def test_steps_go_to_stderr_as_they_happen_and_only_the_answer_to_stdout(story, capsys):
    run = story.start()
    view = watch(story)
    story.step(run, "4207.1\x1b[2J")
    during = capsys.readouterr()
    assert during.out == ""
    assert during.err == "Step 1: run_python\n    df.mass.mean()\n  | 4207.1\\x1b[2J\n"

    story.end(run, "About 999 g.", sources={"999": None})
    view.close()
    view.close()
    after = capsys.readouterr()
    assert after.out == "About 999 g.\n"
    assert "shown or computed: 999." in after.err
    assert "Analyst · Done · m/x" in after.err


def test_a_stored_run_prints_its_steps(story, capsys):
    run = story.start()
    story.step(story.start("Researcher", parent=run))
    story.end(run, "Heavy.")
    watch(story).close()
    assert "[Researcher] Step 1: run_python" in capsys.readouterr().err


def test_answer_detail_keeps_warnings_and_drops_steps(story, capsys):
    run = story.start()
    watch(story, "answer")
    story.step(run)
    for _ in range(2):
        story.emit(e.Notice(run, "df was rebound.", "warning"))
    assert capsys.readouterr().err == "- df was rebound.\n"


def test_a_large_map_prints_progress_and_failures_only(story, capsys):
    root = story.start("Map", model="")
    children = [story.start(f"Item {number}", parent=root) for number in range(200)]
    watch(story)
    for child in children:
        story.step(child)
        story.end(child, "Fine.", *(("failed", "Broke.") if child == children[150] else ()))
    printed = capsys.readouterr().err
    assert "1 of 200 done" in printed
    assert "Item 150" in printed
    assert "run_python" not in printed


def test_an_answer_survives_a_pipe_that_lacks_its_letters(story, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    story.end(story.start(), "χ² is large.")
    watch(story).close()
    assert sys.stdout.buffer.getvalue().decode("cp1252").strip() == r"\u03c7² is large."


def test_a_terminal_keeps_what_looks_like_html(story, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    story.end(story.start(), "Two are <NA>, at $5 and $10.")
    watch(story).close()
    assert "Two are <NA>, at $5 and $10." in capsys.readouterr().out


def test_a_stored_run_says_why_it_failed(story, capsys):
    story.end(story.start(), status="failed", reason="The key was refused.")
    watch(story).close()
    assert "The key was refused." in capsys.readouterr().err
