import json
import pickle
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from nbcrew.audit import live
from nbcrew.audit.live import candidates, check_objects
from nbcrew.audit.live.tables import read_table
from nbcrew.events import Finding

PENGUINS = Path(__file__).parents[2] / "notebooks" / "data" / "penguins.csv"


@pytest.fixture
def penguins():
    return pd.read_csv(PENGUINS)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def sound(rng):
    return simulate(rng, 300)


def simulate(rng, rows):
    table = pd.DataFrame({"x": rng.uniform(1, 10, rows), "z": rng.normal(size=rows)})
    table["age"] = rng.integers(18, 70, rows)
    table["site"] = rng.choice(list("abc"), rows)
    table["y"] = table.x + table.z + rng.normal(size=rows)
    return table


def check(**objects):
    """Findings by kind, through JSON, as they come from the worker."""
    found = json.loads(json.dumps(check_objects(objects)))
    return {fields["kind"]: Finding(**fields) for fields in found}


def ols(formula, table, **options):
    return smf.ols(formula, table).fit(**options)


@pytest.mark.parametrize("rows", [30, 100, 1000])
def test_sound_analyses_raise_no_alarm(rng, rows):
    for _ in range(5):
        table = simulate(rng, rows)
        assert check(table=table, fit=ols("y ~ x + z", table)) == {}


def test_planted_faults_are_found_and_sound_twins_pass():
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "audit_live.py"))
    results = list(benchmark["outcomes"](seed=0, rounds=1, sizes=(500,)))
    assert [result for result in results if result.alarms or not result.found] == []


def fixed(kind, **objects):
    """The value of the last line of a finding's fix."""
    *lines, last = check(**objects)[kind].fix.splitlines()
    exec("\n".join(lines), objects)
    return eval(last, objects)


def test_fixes_run(penguins, sound):
    assert len(fixed("dropped-rows", fit=ols("body_mass_g ~ sex", penguins))) == 11
    refit = fixed("slope-reversal", fit=ols("bill_depth_mm ~ bill_length_mm", penguins))
    assert "0.1999" in str(refit)
    leaky = sound.assign(tax=sound.y / 5)
    assert "tax" not in str(fixed("target-leak", fit=ols("y ~ z + tax", leaky)))
    sound["who"] = np.arange(300) // 10
    sound["y"] += sound.who % 2 * 5
    sound.loc[3, "x"] = np.nan
    assert "cluster" in str(fixed("repeated-measures", fit=ols("y ~ x", sound)))


def test_a_faint_slope_among_many_rows_is_no_reversal(rng):
    table = pd.DataFrame({"group": rng.integers(0, 3, 50_000), "x": rng.normal(size=50_000)})
    table["y"] = 3 * table.group - 0.03 * table.x + rng.normal(size=50_000)
    table["x"] += 3 * table.group
    assert check(fit=ols("y ~ x", table)) == {}


def test_dropped_rows(penguins, sound):
    finding = check(fit=ols("body_mass_g ~ sex", penguins))["dropped-rows"]
    assert "333 of 344" in finding.message
    assert finding.severity == "note"
    sound.loc[:59, "x"] = np.nan
    fit = sm.OLS(sound.y, sound[["x", "z"]], missing="drop").fit()
    assert check(fit=fit)["dropped-rows"].severity == "warning"
    assert "dropped-rows" not in check(fit=ols("y ~ x", sound.dropna()))


def test_duplicate_rows(penguins):
    doubled = pd.concat([penguins, penguins.head(12)])
    finding = check(doubled=doubled)["duplicate-rows"]
    assert "12 of 356" in finding.message
    assert len(eval(finding.fix)) == 24
    assert "duplicate-rows" in check(doubled=pl.from_pandas(doubled))


def test_rows_that_coincide_by_chance_are_no_duplicates(penguins, rng):
    survey = pd.DataFrame({"age": rng.integers(18, 60, 5000), "a": rng.integers(0, 2, 5000)})
    survey["b"] = rng.integers(1, 6, 5000)
    few = penguins[["species", "island", "flipper_length_mm"]]
    assert check(survey=survey, few=few) == {}


@pytest.mark.parametrize("code", [-999, 999, 9999, -1, "?"])
def test_sentinel_values(sound, code):
    sound["age"] = [code] * 6 + list(sound.age[6:])
    finding = check(sound=sound)["sentinel-values"]
    assert "`age` (6)" in finding.message
    exec(finding.fix, namespace := {"sound": sound})
    assert namespace["sound"].age.isna().sum() == 6


def test_real_nines_and_minus_ones_are_no_sentinels(rng):
    table = pd.DataFrame({"id": range(1000), "change": rng.integers(-1, 40, 1000)})
    table["price"] = rng.choice([19, 99, 149, 499, 999], 1000)
    table["strand"] = rng.choice(["+", "-"], 1000)
    assert check(table=table) == {}


def test_a_feature_that_gives_away_a_quantity(sound, rng):
    sound["tax"] = 0.2 * sound.y + rng.normal(0, 0.01, len(sound))
    assert "`tax`" in check(fit=ols("y ~ z + tax", sound))["target-leak"].message
    model = LinearRegression().fit(sound[["z", "tax"]], sound.y)
    assert "`tax`" in check(model=model, sound=sound)["target-leak"].message
    assert check(model=LinearRegression().fit(sound[["x", "z"]], sound.y), sound=sound) == {}


def test_a_feature_that_gives_away_a_class(sound, rng):
    y = (sound.y > 6).astype(int)
    X = sound[["x", "z"]].assign(refund=y * rng.uniform(5, 50, len(y)))
    assert "`refund`" in check(X=X, y=y, m=LogisticRegression().fit(X, y))["target-leak"].message
    X, y = X.to_numpy(), y.to_numpy()
    assert "Column 2" in check(X=X, y=y, m=LogisticRegression().fit(X, y))["target-leak"].message


def test_predictions_are_not_taken_for_the_target(sound):
    X, y = sound[["x", "z"]], sound.y > 6
    stump = DecisionTreeClassifier(max_depth=1).fit(X, y)
    assert check(X=X, y_pred=stump.predict(X), y=y, stump=stump) == {}


def test_the_lag_of_a_slow_series_is_no_leak(rng):
    table = pd.DataFrame({"price": rng.normal(0.2, 1, 2000).cumsum(), "z": rng.normal(size=2000)})
    assert check(fit=ols("price ~ lag + z", table.assign(lag=table.price.shift()).dropna())) == {}


def test_slope_reversal(penguins):
    pooled = pickle.loads(pickle.dumps(ols("bill_depth_mm ~ bill_length_mm", penguins)))
    message = check(fit=pooled)["slope-reversal"].message
    assert "-0.085 over all rows but 0.2 within each `species`" in message
    adjusted = ols("bill_depth_mm ~ bill_length_mm + species", penguins)
    assert "slope-reversal" not in check(penguins=penguins, fit=adjusted)
    assert check(penguins=penguins)["slope-reversal"].severity == "note"


def test_a_fit_to_arrays_finds_its_table(penguins):
    kept = penguins.dropna()
    fit = sm.OLS(kept.bill_depth_mm, sm.add_constant(kept.bill_length_mm)).fit()
    assert "slope-reversal" in check(penguins=penguins, fit=fit)


@pytest.mark.parametrize("label", [int, "s{}".format])
def test_repeated_measures(rng, label):
    subject = np.repeat(np.arange(30), 10)
    table = pd.DataFrame({"who": map(label, subject), "week": np.tile(np.arange(10), 30)})
    table["y"] = table.week + rng.normal(0, 2, 30)[subject] + rng.normal(size=300)
    assert "30 values of `who`" in check(fit=ols("y ~ week", table))["repeated-measures"].message
    assert not check(
        clustered=ols("y ~ week", table, cov_type="cluster", cov_kwds={"groups": subject}),
        mixed=smf.mixedlm("y ~ week", table, groups=table.who).fit(),
        fixed=ols("y ~ week + C(who)", table),
    )


def test_a_quantity_left_out_is_no_subject(sound):
    sound["y"] += 0.2 * sound.age
    assert check(fit=ols("y ~ x", sound.sort_values("age"))) == {}


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_collinearity(sound, rng):
    sound["twin"] = sound.x + rng.normal(0, 0.2, len(sound))
    assert "`twin`" in check(fit=ols("y ~ x + twin", sound))["collinearity"].message
    trap = sm.add_constant(pd.get_dummies(sound.site, dtype=float))
    assert "rank 3" in check(fit=sm.OLS(sound.y, trap).fit())["collinearity"].message
    sound["age2"] = sound.age**2
    assert check(fit=ols("y ~ x * z + I(x ** 2) + age + age2", sound)) == {}


def test_unequal_variance(sound, rng):
    sound["y"] = 2 * sound.x + rng.normal(0, sound.x)
    fit = ols("y ~ x", sound)
    assert "HC3" in str(eval(check(fit=fit)["unequal-variance"].fix))
    assert check(fit=ols("y ~ x", sound, cov_type="HC3")) == {}


def test_influential_points(sound):
    sound.loc[17, ["x", "y"]] = 40, -20
    fit = ols("y ~ x", sound)
    finding = check(fit=fit)["influential-points"]
    assert finding.message.startswith("Row 17 ")
    assert f"{fit.get_influence().cooks_distance[0][17]:.3g}" in finding.message
    assert eval(finding.fix)[0] == 17


def test_a_huge_table_is_sampled_from_end_to_end(rng):
    table = pd.DataFrame(rng.normal(size=(400_000, 3)))
    table.iloc[-5:, 0] = -999
    assert "50,000 sampled rows" in check(table=table)["sentinel-values"].message


@pytest.mark.parametrize("library", [pd, pl])
def test_bulky_columns_are_not_copied_and_the_others_are_checked(library):
    bulky = {"text": ["word " * 2000] * 3000}
    table = library.DataFrame({**bulky, "age": [-999, *range(20, 49)] * 100})
    assert list(read_table("table", table).frame) == ["age"]
    assert set(check(table=table, only=library.DataFrame(bulky))) == {"sentinel-values"}


def test_odd_tables_are_checked_without_complaint(sound):
    odd = {
        "empty": pd.DataFrame(),
        "no_rows": sound.head(0),
        "no_polars_rows": pl.DataFrame({"a": [], "b": [], "c": []}),
        "words": sound[["site"]],
        "same_names": pd.concat([sound, sound], axis=1),
        "nested": sound.assign(tags=[[1, 2]] * len(sound), mixed=[1, "a"] * 150),
        "typed": sound.convert_dtypes().assign(
            day=pd.Timestamp(0), band=pd.cut(sound.x, 3), gap=np.nan, far=np.inf
        ),
        "summary": sound.groupby(["site", "age"]).agg(["mean", "max"]),
    }
    assert check(**odd) == {}


def test_a_broken_object_stops_no_other_check(sound):
    broken = ols("y ~ x", sound)
    del broken._results.model
    sound.loc[:5, "age"] = -999
    assert set(check(broken=broken, sound=sound)) == {"not-checked", "sentinel-values"}


def test_only_the_named_objects_are_checked_and_none_is_changed(penguins, sound):
    before = penguins.copy()
    assert check_objects({"penguins": penguins, "sound": sound}, ["sound"]) == []
    assert len(check_objects({"penguins": penguins, "alias": penguins})) == 1
    pd.testing.assert_frame_equal(penguins, before)


def test_candidates(sound):
    variables = {"table": sound, "_hidden": sound, "n": 3, "y": sound.y, "new": LinearRegression()}
    assert candidates(variables) == ["table"]
    variables["new"].fit(sound[["x"]], sound.y)
    assert candidates(variables) == ["table", "y", "new"]


def test_a_note_says_when_the_extra_is_missing(sound, monkeypatch):
    monkeypatch.setattr(live, "find_spec", lambda name: name != "statsmodels")
    assert "statsmodels is missing" in check(sound=sound)["not-checked"].message


def test_a_row_far_off_the_line_is_influential_at_a_lower_distance():
    import statsmodels.api as sm

    crime = sm.datasets.statecrime.load_pandas().data
    (found,) = check_objects({"fit": smf.ols("murder ~ poverty", crime).fit()})
    assert "District of Columbia" in found["message"]
