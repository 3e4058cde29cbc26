import runpy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbcrew.audit import audit_notebook

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "audit.py"))
TWINS = list(BENCHMARK["read_twins"]())
IMPORTS = TWINS[0].faulty[0]
KNOWN_MISSES = {"slices that overlap"}
LOAD = "X, y = datasets.load_iris(return_X_y=True)"
SPLIT = "a, b, c, d = train_test_split(X, y, random_state=0)"


def audit(*cells):
    """The first of `cells` is at position 2, after the imports."""
    return audit_notebook(BENCHMARK["notebook_of"]([IMPORTS, *cells]))


def brief(*cells):
    return [(finding.kind, finding.severity, finding.cell) for finding in audit(*cells)]


@pytest.mark.parametrize("pair", TWINS, ids=lambda pair: pair.name)
def test_only_the_faulty_twin_is_flagged(pair):
    assert (pair.kind in BENCHMARK["leaks_in"](pair.faulty)) == (pair.name not in KNOWN_MISSES)
    assert not BENCHMARK["leaks_in"](pair.sound)


def test_a_leak_is_reported_once_at_its_cause_and_names_the_test():
    score = "SVC().fit(a, c).score(b, d)"
    (finding,) = audit(LOAD, "X = StandardScaler().fit_transform(X)", SPLIT, score, score)
    assert (finding.kind, finding.severity, finding.cell) == ("preprocessing-leak", "warning", 3)
    assert "StandardScaler" in finding.message
    assert "#5" in finding.message


def test_a_step_that_saw_the_test_targets_is_an_error():
    cells = LOAD, "X = SelectKBest().fit_transform(X, y)", SPLIT, "SVC().fit(a, c).score(b, d)"
    assert brief(*cells) == [("preprocessing-leak", "error", 3)]


@pytest.mark.parametrize(
    ("code", "severity"),
    [
        (f"{SPLIT}\nSVC().fit(X, y).score(b, d)", "error"),
        ("SVC().fit(X, y).score(X, y)", "warning"),
        ("LinearRegression().fit(X, y).score(X, y)", "note"),
        ("m = SVC().fit(X, y)\nm.score(X, y)\nm.predict(pd.read_csv('new.csv'))", "note"),
    ],
)
def test_a_score_on_training_rows_is_graded_by_how_much_it_misleads(code, severity):
    assert brief(LOAD, code) == [("overlap-leak", severity, 3)]


def test_a_regression_that_describes_its_sample_is_left_alone():
    assert not audit(LOAD, "metrics.r2_score(y, sm.OLS(y, X).fit().predict(X))")


@pytest.mark.parametrize(
    ("code", "flagged"),
    [
        ("train_test_split(X, y)", True),
        ("train_test_split(X, y, random_state=None)", True),
        ("KFold(5, shuffle=True)", True),
        ("model_selection.ShuffleSplit()", True),
        ("KFold(5)", False),
        ("train_test_split(X, y, shuffle=False)", False),
        ("train_test_split(X, y, random_state=0)", False),
        ("np.random.seed(0)\ntrain_test_split(X, y)", False),
        ("import random\nrandom.seed(0)\ntrain_test_split(X, y)", True),
    ],
)
def test_a_shuffled_split_needs_a_seed(code, flagged):
    assert brief(LOAD, code) == [("unseeded-split", "note", 3)] * flagged


def test_a_cell_too_intricate_to_follow_is_noted_and_later_cells_are_still_read():
    helpers = "def f0(): pass\n" + "".join(
        f"def f{n + 1}(): f{n}(), f{n}(), f{n}()\n" for n in range(30)
    )
    found = brief(helpers + "f30()", LOAD, "SVC().fit(X, y).score(X, y)")
    assert found == [("overlap-leak", "warning", 4), ("unparsed-cell", "note", 2)]


_FORMS = """
    {}[{}] {}[{}:] {}.iloc[:{},1] ({}+{}) ({}*{}) ({}<{}) (~{}&{}) [{},{}] [*{},*{}] {{{}:{}}}
    {}.fit({}) {}.fit_transform({}) {}.score({}) {}.apply({}) {}.drop({}) {}.append({}) {}({})
    {}.groupby({}).mean() {}.split({}) pd.concat([{},{}]) train_test_split({},{}) zip({},{})
    np.split({},{}) (lambda*z:{})({}) [({})for(x)in({})] {}.pop({},inplace=True) {}.sample({})
"""
_EXPRESSIONS = st.recursive(
    st.sampled_from(["X", "y", "(0)", "'a'", "[]", "{}", "()", "None", "SVC()", "PCA()", "len"]),
    lambda inner: st.builds(str.format, st.sampled_from(_FORMS.split()), inner, inner),
    max_leaves=6,
)
_STATEMENTS = st.builds(
    str.format,
    st.sampled_from(
        ["X = {}; {}", "X, y = {}; {}", "X[{}] = {}", "for X, y in {}: y += {}", "if {}: X = {}"]
    ),
    _EXPRESSIONS,
    _EXPRESSIONS,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(_STATEMENTS, max_size=6))
def test_any_program_is_followed_to_the_same_findings_each_time(cells):
    assert audit(LOAD, *cells) == audit(LOAD, *cells)
