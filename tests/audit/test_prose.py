import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from nbcrew.audit.prose import check_prose
from nbcrew.context import Notebook

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def findings(kind, text, output="done", code="run()"):
    outputs = [{"output_type": "stream", "name": "stdout", "text": output}] if output else []
    cells = [
        {"cell_type": "code", "source": code, "outputs": outputs},
        {"cell_type": "markdown", "source": text},
    ]
    return [each for each in check_prose(Notebook.from_cells(cells)) if each.kind == kind]


def p_faults(text):
    return [finding.severity for finding in findings("p-value", text)]


@pytest.mark.parametrize(
    "form",
    [
        "t(28) = 1.20, p = {}",
        "*t*(28) = −1.20, *p* = {}",
        "_t_(28)=1.20; _p_={}",
        "$t_{{28}} = 1.20$, $p = {}$",
        "t = 1.20, df = 28, p-value = {}",
        "t(28) = 1.20, d = 0.45,\np = {}",
        "F(2,339) = 1.43, p = {}",
        "χ²(2, N = 1,200) = 2.85, p = {}",
        r"$\chi^2(2) = 2.85, p = {}$",
        "chi-square(2) = 2.85, p = {}",
        "r(48) = .17, p = {}",
        "r = .17, n = 50, p = {}",
        "z = 1.175, p = {}",
    ],
)
def test_each_way_to_report_a_test_is_recomputed(form):
    assert p_faults(form.format(".24")) == []
    assert p_faults(form.format(".64")) == ["warning"]
    assert p_faults(form.format(".01")) == ["error"]


def test_apa_latex_unicode_and_r_s_ways_are_all_read():
    forms = (Path(__file__).parent / "reported_tests.txt").read_text("utf-8").splitlines()
    read = {form: [p_faults(form.replace("@", p)) for p in ("0.24", "0.01")] for form in forms}
    assert {form: got for form, got in read.items() if got != [[], ["error"]]} == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("t(28) = 1.20, p < .05", ["error"]),
        ("t(28) = 3.20, p > .05", ["error"]),
        ("t(28) = 2.20, p < .001", ["warning"]),
        ("t(28) = 2.20, p < .05", []),
        ("t(28) = 2.0, p = .06", []),
        ("t(300) = 12.1, p = .000", []),
        ("t(28) = 1.80, p = .04, one-tailed", []),
        ("t(28) = 1.80, p = .04", ["warning"]),
        ("t(28) = 2.20, p = .018", ["note"]),
        ("t(28) = 2.20, p = .11 after Bonferroni", []),
        ("t(28) = 1.20. Elsewhere, p = .01", []),
        ("t = 1.20, p = .01", []),
        ("t(28) = 1,20; p = 0,24", []),
        ("t(28) = 1,20; p = 0,01", ["error"]),
        ("t(28) = 3.20, n.s.", ["error"]),
        ("t(341) = 4.46, p = 1.1 × 10⁻⁵ and t(341) = 4.46, p = 1.1*10^-5", []),
        ("t(341) = 4.46, p = 1.1 × 10<sup>-7</sup>", ["warning"]),
        ("F(1, 28) = 3.24, p = .04, one-sided", []),
        ("F(2, 28) < 1, p = .9", []),
        ("z = 2.58, r = .90, n = 50, p = .01", []),
        ("t = 1.20, p = .01, df = 28, t = 1.20, p = .24", []),
        ("t(28) = 1.20, p_adj = .72", []),
        ("t(28) = 1.20, but the interaction had p = .01", []),
        ("t(28) = 1.20, Levene p = .01", []),
        ("| t(28) = 1.20 | a |\n| b | p = .01 |", []),
        ("With r = 0.05 and p = 0.5, we price the option", []),
        ("t(28) = 1.20, z = 2.58, p = .01", []),
        ("```python\nprint('t(28) = 1.20, p = .01')\n```", []),
    ],
)
def test_bounds_rounding_sides_and_lookalikes(text, expected):
    assert p_faults(text) == expected


@seeded
@given(st.floats(0, 8), st.floats(2, 500), st.integers(1, 3), st.integers(2, 4))
def test_a_true_report_passes_however_it_is_rounded(t, df, t_digits, p_digits):
    p = 2 * stats.t.sf(t, df)
    assert p_faults(f"t({df:.0f}) = {t:.{t_digits}f}, p = {p:.{p_digits}f}") == []
    assert p_faults(f"t({df:.1f}) = {-t:.{t_digits}f}, p = {p:.1e}") == []


@seeded
@given(
    st.sampled_from(["t", "F", "r", "z", "χ2"]),
    *[st.text("0123456789.,-e %", max_size=7)] * 3,
)
def test_a_garbled_report_never_raises(name, df, statistic, p):
    assert len(p_faults(f"{name}({df}) = {statistic}, p = {p}")) <= 1


@seeded
@given(
    st.lists(
        st.sampled_from([*"tFrzpn=<(),.$^_{}\\~²₂ 019", "df", "χ", "<sub>", "&#"]), max_size=30
    )
)
def test_any_text_gives_a_result(pieces):
    text = "".join(pieces)
    findings("p-value", f"{text} t({text}) = 1{text}, p = .5{text}")


def test_a_note_says_when_scipy_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy", None)
    (note,) = findings("p-value", "t(28) = 1.20, p = .01 and t(9) = 1.0, p = .01")
    assert note.severity == "note"
    assert "scipy" in note.message


def test_a_result_that_no_output_shows_is_reported():
    text = "We kept 350 penguins. Accuracy is 91.2%, and the mean is 43.9."
    (finding,) = findings("unsupported-number", text, "344 0.873 43.92")
    assert (finding.cell, finding.severity) == (2, "warning")
    assert "350, 91.2%," in finding.message
    assert "43.9" not in finding.message


@pytest.mark.parametrize(
    "text",
    [
        "We hold out 25% of the rows.",
        "The 3 species were seen in 2007.",
        "Suppose that the rate is 3.7%.",
        "Gorman et al. found a mean of 41.7.",
        "The cards are from SmolLM2-1.7B-Instruct, run on 14 March 2025 with lme4 1.1.",
        "Values that high are worrying (see Greene 4.9), and we ask for p < 0.05.",
        "It scored 0.968421 on the private leaderboard.",
        "---\nfig-width: 7.25\n---\nIt prints:\n\n    mean 4809.6",
        "We treat 90% of 5000 customers.",
        "$$y = 2.5x$$\n```\nfrom R: 4809.6\n```",
    ],
)
def test_text_that_reports_no_result_passes(text):
    assert findings("unsupported-number", text, code="split(test_size=0.25)") == []


def test_a_short_number_is_supported_by_any_statistic_of_either_sign():
    assert findings("unsupported-number", "It is 0.45, and r = 0.24.", "std: 0.45, -0.24") == []


def test_a_comment_supports_nothing():
    assert findings("unsupported-number", "Accuracy is 0.91.", code="score()  # 0.91")


def test_a_notebook_without_outputs_gets_one_note():
    (note,) = findings("unsupported-number", "Accuracy is 0.91.", output="")
    assert note.severity == "note"
