import runpy
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbcrew.audit import audit_notebook

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "audit.py"))
TWINS = [pair for file in BENCHMARK["FILES"] for pair in BENCHMARK["read_twins"](file)]
IMPORTS = TWINS[0].faulty[0]
KNOWN_MISSES = {
    "a hold-out by a list of seasons", "bounds worked out from constants", "weights on the left",
    "a pretrained network's features", "a helper that is given a vocabulary first",
    "the commonest words as features", "generated classes, stacked", "rare labels put together",
    "semiconductors, low-variance columns removed",
}  # fmt: skip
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
        ("a = X.sample(frac=0.8)\nb = X.drop(a.index)", True),
        ("a = X.sample(frac=0.8)\nb = X[~X.index.isin(a.index)]", True),
        ("a = X.sample(frac=0.8, random_state=0)\nb = X.drop(a.index)", False),
        ("shown = X.sample(5)", False),
        ("m = np.random.rand(len(X)) < 0.8\na, b = X[m], X[~m]", True),
        ("np.random.seed(0)\nm = np.random.rand(len(X)) < 0.8\na, b = X[m], X[~m]", False),
        ("np.random.seed(0)\ntrain_test_split(X, y)", False),
        ("import random\nrandom.seed(0)\ntrain_test_split(X, y)", True),
    ],
)
def test_a_shuffled_split_needs_a_seed(code, flagged):
    assert brief(LOAD, code) == [("unseeded-split", "note", 3)] * flagged


RUNNABLE = """
import numpy as np
from sklearn import datasets
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
X, y = datasets.load_iris(return_X_y=True, as_frame=True)
"""
SCALE = "X = StandardScaler(with_mean=False).fit_transform(X)"


@pytest.mark.parametrize(
    ("cause", "rest", "shown"),
    [
        (
            SCALE,
            f"{SPLIT}\nm = SVC(C=2)\nm.fit(a, c)\nm.score(b, d)",
            "(with_mean=False), m).fit(a, c)",
        ),
        (SCALE, "cross_val_score(SVC(), X, y, cv=3)", "SVC()), X, y, cv=3)"),
        ("SVC().fit(X, y).score(X, y)", "", "cross_val_score(SVC(), X, y)"),
        (
            "a, b = train_test_split(X, random_state=None)",
            "",
            "a, b = train_test_split(X, random_state=0)",
        ),
        ("a = X.sample(frac=0.8)", "b = X.drop(a.index)", "X.sample(frac=0.8, random_state=0)"),
        ("m = np.random.rand(len(X)) < 0.8", "b = X[~m]", "seed(0)\nm = np.random.rand"),
    ],
)
def test_a_fix_runs_and_clears_the_finding(cause, rest, shown):
    (finding,) = audit_notebook(BENCHMARK["notebook_of"]([RUNNABLE, cause, rest]))
    assert shown in finding.fix
    mended = [RUNNABLE, *([rest, finding.fix] if cause == SCALE else [finding.fix, rest])]
    exec("\n".join(mended), {})
    assert not audit_notebook(BENCHMARK["notebook_of"](mended))


def test_no_fix_is_made_of_names_that_only_a_function_sees():
    (finding,) = audit(LOAD, "def run(a, b):\n    SVC().fit(a, b).score(a, b)\nrun(X, y)")
    assert not finding.fix


def test_predictions_that_are_scored_in_parts_are_judged_by_part():
    cells = LOAD, "p = SVC().fit(X[:90], y[:90]).predict(X)"
    assert not audit(*cells, "accuracy_score(y[90:], p[90:])")
    assert brief(*cells, "accuracy_score(y, p)") == [("overlap-leak", "warning", 3)]


def test_errors_are_a_score_only_once_they_are_summed_up():
    errors = "e = y - SVC().fit(X, y).predict(X)"
    assert not audit(LOAD, errors)
    assert brief(LOAD, errors, "np.sqrt(np.mean(e**2))") == [("overlap-leak", "warning", 3)]


def test_dropping_features_that_repeat_each_other_is_no_error():
    drop = "r = X.corr()\nX = X.drop(columns=[c for c in r.columns if r[c].max() > 0.9])"
    assert not audit(LOAD, drop, SPLIT, "SVC().fit(a, c).score(b, d)")


@pytest.mark.parametrize(
    "cell",
    ["X = X[1:]", "X = X.sample(9)", "if X.any(): v{} = X", "X, b = train_test_split(X)"],
)
def test_the_work_grows_in_step_with_the_notebook(cell):
    def calls(size):
        events = []
        cells = [LOAD, *(cell.format(n) for n in range(size))]
        sys.setprofile(lambda *_: events.append(None))
        try:
            audit(*cells)
        finally:
            sys.setprofile(None)
        return len(events)

    assert calls(500) < 5.5 * calls(100)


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
