import base64
import json
import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbcrew.context import CARD_MIME, Notebook, describe_path, render_cells
from nbcrew.errors import InputError

RAW_PNG = b"\x89PNG" + random.Random(0).randbytes(600)
PNG = base64.b64encode(RAW_PNG).decode()


def code(source, number=None, *outputs, tags=()):
    cell = {"cell_type": "code", "source": source, "execution_count": number}
    return cell | {"outputs": list(outputs), "metadata": {"tags": list(tags)}}


def shown(**data):
    return {
        "output_type": "display_data",
        "data": {k.replace("_", "/"): v for k, v in data.items()},
    }


def stream(text, name="stdout"):
    return {"output_type": "stream", "name": name, "text": text}


def rendered(*cells, share="values"):
    return render_cells(Notebook.from_cells(cells).cells, share)


NOTEBOOK = Notebook.from_cells(
    [
        code("a", 7, tags=["model"]),
        code("b", 3),
        {"cell_type": "markdown", "source": ["# Results\n", "text"]},
        code("%%agent", 8, tags=["model"]),
        code("c", 5),
    ],
    current=3,
)


@pytest.mark.parametrize(
    ("spec", "positions"),
    [
        ("above", [1, 2, 3]),
        ("all", [1, 2, 3, 5]),
        ("last", [2]),
        ("3, 5-8", [1, 2, 5]),
        ("#3,#4-5", [3, 5]),
        ("#1,3", [1, 3]),
        ("tag:model,7", [1]),
    ],
)
def test_selection_never_takes_the_asking_cell(spec, positions):
    assert [cell.position for cell in NOTEBOOK.select(spec)] == positions


@pytest.mark.parametrize(
    ("spec", "cause"),
    [("abov", "mean 'above'"), ("tag:modl", "mean 'model'"), ("99", "3 to 7"), ("", "no cells")],
)
def test_a_bad_selection_is_explained(spec, cause):
    with pytest.raises(InputError, match=cause):
        NOTEBOOK.select(spec)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"0139#-, ²", "9" * 30, "all", "last", "tag:", "model"])))
def test_any_selection_gives_cells_or_our_error(parts):
    try:
        positions = [cell.position for cell in NOTEBOOK.select("".join(parts))]
    except InputError:
        return
    assert positions == sorted(set(positions) - {4})


def test_cards_and_widgets_are_left_out_and_plots_go_as_images():
    output = rendered(
        code(
            "x",
            1,
            shown(text_plain="memo", image_png="Q0FSRA==", **{CARD_MIME: {}}),
            shown(text_plain="memo", **{"application/vnd.jupyter.widget-view+json": {}}),
            shown(text_plain="<Figure>", image_png=PNG + "\n"),
        ),
        {"cell_type": "markdown", "source": f"![](data:image/png;base64,{PNG})"},
    )
    assert "memo" not in output.text and PNG[:40] not in output.text
    assert [image.base64 for image in output.images] == [PNG]


def test_only_a_few_of_many_plots_are_attached():
    output = rendered(code("x", 1, *[shown(image_png=PNG)] * 50))
    assert len(output.images) == 4 and "[50 plots, 4 attached]" in output.text


def test_output_that_is_only_html_is_read_as_text():
    table = "<style>td{}</style><table><tr><td>a &amp; b</td><td>1.5</td></tr></table>"
    output = shown(text_plain="<pandas.io.formats.style.Styler at 0x7f00>", text_html=table)
    assert Notebook.from_cells([code("x", 1, output)]).cells[0].output_text == "a & b | 1.5"


def test_two_runs_of_a_cell_read_the_same():
    first = code("x", 1, stream("a"), stream("w", "stderr"), stream("b <A at 0x7f0001>"))
    second = code("x", 9, stream("w", "stderr"), stream("ab <A at 0x7f0002>"))
    assert rendered(first) == rendered(second)


def test_schema_keeps_code_and_the_name_of_an_error_only():
    error = {"output_type": "error", "ename": "KeyError", "traceback": ["KeyError: 'Planted'"]}
    cells = [
        code("df['x']", 1, stream("Planted"), shown(text_plain="Planted", image_png=PNG), error),
        {"cell_type": "markdown", "source": "# Planted"},
    ]
    output = rendered(*cells, share="schema")
    assert "Planted" not in output.text + Notebook.from_cells(cells).outline("schema")
    assert "df['x']" in output.text and "KeyError" in output.text and not output.images


def test_an_old_notebook_is_converted(project):
    from nbformat import v3

    result = v3.new_output("pyout", output_text="2", prompt_number=1)
    cells = [v3.new_heading_cell("Title"), v3.new_code_cell("1 + 1", 1, [result])]
    old = v3.new_notebook(worksheets=[v3.new_worksheet(cells=cells)])
    (project / "old.ipynb").write_text(v3.writes_json(old), "utf-8-sig")
    heading, cell = Notebook.read(project / "old.ipynb").cells
    assert (heading.source, cell.source, cell.output_text) == ("# Title", "1 + 1", "2")


def test_a_report_is_cut_at_its_code_chunks(project):
    text = "# Title\n\n```{python}\nx = 1\n```\nSo:\n```text\noutput\n```\n```python\ny = 2\n```"
    (project / "a.qmd").write_text(text)
    assert [(cell.kind, cell.source) for cell in Notebook.read(project / "a.qmd").cells] == [
        ("markdown", "# Title"),
        ("code", "x = 1"),
        ("markdown", "So:\n```text\noutput\n```"),
        ("code", "y = 2"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ('{"cells": [', "not valid JSON"),
        ("{\n<<<<<<< HEAD\n", "merge conflicts"),
        ("version https://git-lfs", "LFS"),
        ("[1]", "no list of cells"),
        ('{"nbformat": 3}', "old format"),
    ],
)
def test_a_broken_notebook_names_the_cause(project, text, cause):
    (project / "a.ipynb").write_text(text)
    with pytest.raises(InputError, match=cause):
        Notebook.read(project / "a.ipynb")


JUNK = st.none() | st.integers() | st.text(max_size=3) | st.lists(st.integers(), max_size=2)
OUTPUTS = st.fixed_dictionaries(
    {"output_type": st.sampled_from(["stream", "error", "display_data", None])},
    optional={
        "text": JUNK,
        "traceback": JUNK,
        "data": JUNK | st.dictionaries(st.sampled_from(["text/html", "image/png", "x"]), JUNK),
    },
)
FIELDS = dict.fromkeys(["cell_type", "source", "metadata", "execution_count"], JUNK)


@settings(derandomize=True, deadline=None, database=None)
@given(st.fixed_dictionaries({}, optional=FIELDS | {"outputs": JUNK | st.lists(OUTPUTS)}))
def test_any_misshapen_cell_can_be_shown(cell):
    notebook = Notebook.from_cells([json.loads(json.dumps(cell))])
    assert render_cells(notebook.cells).text and notebook.outline()


def test_paths_are_described_by_kind(project):
    frame = pd.DataFrame({"city": ["Zürich"], "pay": [987654]})
    frame.to_csv(project / "a.csv", sep=";", index=False, encoding="cp1252")
    frame.to_csv(project / "bare.csv", index=False, header=False)
    frame.to_parquet(project / "a.parquet")
    (project / "a.txt").write_text("Zürich 987654", "utf-16")
    for name in ("a.csv", "bare.csv", "a.parquet", "a.txt"):
        assert "Zürich" in describe_path(project / name).text
        withheld = describe_path(project / name, "schema").text
        assert "Zürich" not in withheld and "987654" not in withheld
    assert "- pay: int64" in describe_path(project / "a.csv", "schema").text
    (project / "a.png").write_bytes(RAW_PNG)
    assert describe_path(project / "a.png").images[0].base64 == PNG
    assert not describe_path(project / "a.png", "schema").images
    (project / ".env").write_text("x")
    assert describe_path(project).text.startswith("A folder of 5 files:\na.csv\n")
    with pytest.raises(InputError, match="No such file"):
        describe_path(project / "missing.csv")
