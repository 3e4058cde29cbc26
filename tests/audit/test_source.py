from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbcrew.audit import audit_notebook, unsilenced
from nbcrew.context import Notebook
from nbcrew.events import Finding


def notebook(*sources, counts=None):
    pairs = zip(sources, counts or [None] * len(sources), strict=True)
    cells = [{"cell_type": "code", "source": s, "execution_count": n} for s, n in pairs]
    return Notebook.from_cells(cells)


def brief(*sources, counts=None, history=()):
    findings = audit_notebook(notebook(*sources, counts=counts), history)
    return [(finding.kind, finding.severity, finding.cell) for finding in findings]


def test_a_name_defined_only_later_says_where():
    (finding,) = audit_notebook(notebook("print(total)", "print(total)", "total = 1"))
    assert (finding.kind, finding.cell) == ("undefined-name", 1)
    assert "`total` (#3 does, later)" in finding.message


@pytest.mark.parametrize(
    "source", ["df = df.dropna()", "n += 1", "def f():\n    return gone", "[x for x in gone]"]
)
def test_a_name_that_nothing_defines_is_found(source):
    assert brief(source) == [("undefined-name", "warning", 1)]


@pytest.mark.parametrize(
    "sources",
    [
        ["def f(a, *b, c=1):\n    return a, b, c, later", "later = 1"],
        ["from math import *", "sin(1)"],
        ["%run setup.py", "made_there"],
        ["files = !ls", "files"],
        ["%%capture caught\nx = 1", "caught, x"],
        ["%%sql rows <<\nSELECT 1", "rows"],
        ["%time x = 1", "x"],
        ["def f():\n    global g\n    g = 1", "g"],
        ["try:\n    maybe\nexcept NameError as e:\n    print(e)"],
        ["for i in range(2):\n    if i:\n        print(last)\n    last = i"],
        ["[y := n for n in range(2)]", "y"],
        ["match 1:\n    case [a, *b]:\n        print(a, b)"],
        ["class A:\n    k = 1\n    j = k", "display(A, In, _)"],
        ["import os.path", "await os.sep"],
        ["ls"],
    ],
)
def test_names_that_are_defined_in_other_ways_are_not_flagged(sources):
    assert brief(*sources) == []


def test_cells_that_do_not_parse_share_one_note_and_may_define_names():
    (finding,) = audit_notebook(notebook("x = = 1", "x", "%%bash\nls", "y = x"))
    assert (finding.kind, finding.severity) == ("unparsed-cell", "note")
    assert "#1, #3" in finding.message


def test_r_that_parses_as_python_gives_no_undefined_names():
    assert brief("fit <- lm(y)", "summary(fit)", "plot(fit)") == [("unparsed-cell", "note", 1)]


def test_a_notebook_in_another_language_is_skipped_whole():
    (finding,) = audit_notebook(replace(notebook("x = rand(3)"), language="julia"))
    assert finding.kind == "unparsed-cell"


def test_python_2_is_noted_and_still_checked():
    found = brief('if 1: print "a", gone  # why')
    assert found == [("undefined-name", "warning", 1), ("unparsed-cell", "note", 1)]


@pytest.mark.parametrize(
    "source",
    [
        'print "%s, %s" % (1,\n    gone)',
        "try:\n    x = 10L\nexcept ValueError, e:\n    raise TypeError, 'no'\ngone <> ur'a'",
    ],
)
def test_more_of_python_2_than_print_is_read(source):
    assert ("undefined-name", "warning", 1) in brief(source)


def test_what_a_cell_that_was_left_out_may_define_is_not_missing():
    whole = notebook("early", "x = 1", "x, late")
    part = whole.only(whole.cells[::2])
    assert [finding.cell for finding in audit_notebook(part)] == [1]
    assert [finding.cell for finding in audit_notebook(replace(part, current=1))] == [1, 3]


def test_a_missing_import_is_offered():
    (finding,) = audit_notebook(notebook("pd.read_csv(os.sep + gone)"))
    assert finding.fix == "import os\nimport pandas as pd"


@pytest.mark.parametrize(
    ("sources", "counts", "expected"),
    [
        (["x = 1", "print(x)"], [5, 2], [("out-of-order", "warning", 2)]),
        (["x = 1", "print(2)"], [5, 2], [("out-of-order", "note", 2)]),
        (["import os", "os.sep"], [5, 2], [("out-of-order", "note", 2)]),
        (["x = 1", "x", "print(x)"], [2, None, 9], []),
    ],
)
def test_order_is_a_warning_only_where_a_value_is_newer_than_its_use(sources, counts, expected):
    assert brief(*sources, counts=counts) == expected


def test_an_edit_since_the_run_is_found_but_not_a_comment():
    history = ["", "x = 1", "y = 2", "z = 3"]
    found = brief("x = 1", "y = 2  # why", "z = 4", counts=[1, 2, 3], history=history)
    assert found == [("edited-cell", "warning", 3)]


def test_counts_from_an_earlier_kernel_are_not_edits():
    assert brief("x = 1", "y = 2", counts=[1, 2], history=["", "a = 0", "b = 0"]) == []


def test_a_comment_silences_only_its_kinds_in_its_cell():
    found = brief(
        "a  # nbcrew: ignore out-of-order, undefined-name", "b  # nbcrew: ignore overlap-leak", "c"
    )
    assert [cell for _, _, cell in found] == [2, 3]


def test_a_markdown_comment_silences_its_cell_and_findings_with_no_cell():
    cells = [{"cell_type": "markdown", "source": "<!-- nbcrew: ignore p-value-->"}]
    findings = [Finding("p-value", "error", "", cell) for cell in (1, None, 2)]
    assert unsilenced(findings, Notebook.from_cells(cells)) == findings[2:]


@pytest.mark.parametrize("source", ["1" + "+1" * 3000, "x" + ".a()" * 400, "(" * 500, "a\0"])
def test_extreme_cells_stop_no_other_check(source):
    assert ("undefined-name", "warning", 3) in brief("x = 1", source, "gone")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("%!?=()[]'\"\\#: \t\nprint x<-é\0", max_size=30), max_size=3))
def test_any_text_gives_findings_on_its_own_cells(sources):
    assert all(1 <= cell <= len(sources) for _, _, cell in brief(*sources))
