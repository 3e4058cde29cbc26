"""Bringing a saved file up to date from the kernel's history."""

import json

from nbcrew.host.outputs import code_cell
from nbcrew.host.saved import from_saved, merge

OLD = [{"output_type": "stream", "name": "stdout", "text": ["o", "ld"]}]


def cell(source, outputs=(), **fields):
    return code_cell(source, list(outputs)) | fields


def sources(cells):
    return [cell["source"] for cell in cells]


def test_an_edited_cell_keeps_its_place_and_its_tags():
    saved = [cell("a", OLD, id="1", metadata={"tags": ["data"]}), cell("b", id="2")]
    cells, current = merge(saved, [cell("b", id="2"), cell("a2", id="1")])
    assert (sources(cells), current) == (["a2", "b"], 0)
    assert (cells[0]["metadata"], cells[0]["outputs"]) == ({"tags": ["data"]}, [])


def test_a_cell_run_before_loading_keeps_its_saved_outputs_unless_it_was_edited():
    saved, partial = [cell("a", OLD, id="1")], {"partial": True}
    assert merge(saved, [cell("a", metadata=partial)])[0][0]["outputs"] == OLD
    assert merge(saved, [cell("b", id="1", metadata=partial)])[0][0]["outputs"] == []


def test_twin_cells_are_matched_in_order():
    saved = [cell("ask"), cell("x"), cell("ask")]
    assert merge(saved, saved[:1])[1] == 0
    assert merge(saved, saved)[1] == 2


def test_unsaved_cells_follow_the_cell_run_before_them_and_the_asking_one_goes_last():
    cells, current = merge([cell("a"), cell("b")], [cell("a"), cell("new"), cell("ask")])
    assert (sources(cells), current) == (["a", "new", "b", "ask"], 3)


def test_a_stale_name_does_not_bring_in_another_notebook(project):
    card = {"output_type": "display_data", "data": {"application/vnd.nbcrew.trace+json": {}}}
    stale, renamed = project / "Untitled.ipynb", project / "renamed.ipynb"
    stale.write_text(json.dumps({"cells": [cell("ask", id="other")]}))
    renamed.write_text(json.dumps({"cells": [cell("a", [*OLD, card]), cell("ask", id="1")]}))
    snapshot = from_saved([cell("ask", id="1")], stale, project)
    assert (snapshot.path, snapshot.current) == (renamed, 1)
    assert [output["text"] for output in snapshot.cells[0]["outputs"]] == ["old"]
