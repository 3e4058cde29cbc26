import os
import subprocess
import sys
from collections import Counter, deque, namedtuple
from dataclasses import dataclass
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from nbcrew.context import describe, lookup, one_line
from nbcrew.errors import InputError

DATA = {"kind": ["a", "a", None, "b"], "mass": [1.5, None, 4.0, 2.0]}
WORD, NUMBER = "Plantedword", 987654


@dataclass
class Box:
    held: object


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_small_table_goes_whole_with_nulls_levels_and_ranges(make):
    text = describe(make(DATA))
    assert "4 rows x 2 columns" in text
    assert "1 null, levels 'a' (2), 'b' (1)" in text
    assert "1 null, 1.5 to 4, mean 2.5" in text
    assert "All 4 rows:\nkind,mass\n'a',1.5\n" in text and text.endswith("'b',2")


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array, pd.Index])
def test_a_series_is_summarised(make):
    assert "1 null, 1.5 to 4" in describe(make(DATA["mass"]))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_long_table_has_exact_nulls_and_says_what_is_sampled(make):
    values = np.arange(1_200_000.0)
    values[[5, 1_100_000]] = np.nan
    table = make({"x": values, "cycle": np.arange(len(values)) % 4})
    text = describe(table)
    assert "2 nulls" in text or "2 NaN" in text
    assert "sample of 20,000 rows" in text
    assert all(f"{level} (" in text for level in range(4))
    assert text == describe(table)


def test_awkward_pandas_tables_are_still_summarised():
    columns = {
        "when": pd.date_range("2020-01-01", periods=2, tz="UTC"),
        "period": pd.period_range("2020-01", periods=2, freq="M"),
        "gap": pd.to_timedelta([1, None], "D"),
        "lists": [[1, 2], None],
        "mixed": [1, "one"],
        "empty": [None, None],
        "nullable": pd.array([None, 1000], "Int64"),
        "bins": pd.cut([1, 5], 2),
        "money": [Decimal("1.10"), Decimal(2)],
        "flag": [True, False],
        "padded ": [np.inf, -np.inf],
        7: [1j, 2j],
    }
    frame = pd.DataFrame(columns).set_index(pd.MultiIndex.from_tuples([("x", 1), ("y", 2)]))
    text = describe(pd.concat([frame, frame[["flag"]]], axis=1))
    assert "not summarised" not in text and "raised" not in text
    assert text.count("- flag: bool") == 2 and "- 'padded ': " in text
    assert "MultiIndex, first ('x', 1)" in text
    assert "1 null" in describe(pd.Series(["a", None], dtype=object))
    assert "0 rows" in describe(frame.iloc[:0]) and "0 columns" in describe(pd.DataFrame())


@pytest.mark.parametrize(
    "make",
    [
        lambda: pd.DataFrame(np.ones((5, 20_000))),
        lambda: pd.DataFrame({"名" * 70 + str(n): ["語" * 9000] * 3 for n in range(50)}),
        lambda: pd.DataFrame({"lists": [list(range(50_000))] * 100}),
        lambda: [pd.DataFrame(np.ones((50, 50)))] * 5,
        lambda: dict.fromkeys(range(100000), "x" * 1000),
        lambda: np.ones((2000, 2000)),
        lambda: "語" * 1_000_000,
        lambda: 10**100_000,
    ],
)
def test_nothing_takes_more_than_4_kb(make):
    text = describe(make())
    assert len(text.encode()) <= 4096 and "raised" not in text


def test_a_wide_table_names_the_columns_that_it_cannot_summarise():
    text = describe(pd.DataFrame(np.ones((100, 120))).add_prefix("column_"))
    assert all(f"column_{n}" in text for n in range(120))


def test_lazy_frames_are_described_without_running():
    import dask.dataframe as dd
    import duckdb

    ran = []

    def note(value):
        ran.append(value)
        return value

    connection = duckdb.connect()
    connection.create_function("note", note, ["BIGINT"], "BIGINT", side_effects=True)
    frame = pd.DataFrame({"mass": [1]})
    spread = dd.from_pandas(frame, npartitions=1).map_partitions(note, meta=frame)
    for lazy in (
        pl.LazyFrame({"mass": [1]}).map_batches(note),
        connection.sql("select note(1) as mass"),
        spread,
    ):
        assert "lazy" in describe(lazy) and "- mass: int64" in describe(lazy).lower()
        one_line(lazy), describe([[[[lazy]]]]), describe(Box(lazy))
    assert "int64" in describe(spread.mass)
    assert not ran


@pytest.fixture(scope="module")
def models():
    import statsmodels.formula.api as smf
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    frame = pd.DataFrame({"y": [1.0, 2, 4, 5], "g": ["A", "A", WORD, WORD]})
    pipeline = make_pipeline(OneHotEncoder(categories=[["A", WORD]]), LogisticRegression())
    return smf.ols("y ~ g", frame).fit(), pipeline.fit(frame[["g"]], [0, 0, 1, 1])


def test_fitted_models_give_their_estimates(models):
    fit, pipeline = map(describe, models)
    assert "Formula: y ~ g" in fit and "nobs 4" in fit and "rsquared 0.9," in fit
    assert f"g[T.{WORD}]: 3, 0.707107" in fit
    assert "Pipeline, fitted" in pipeline and "logisticregression.coef_: [[-0.6" in pipeline
    with pytest.warns(match="omni_normtest"):
        assert "Date: -" in describe(models[0].summary())


def test_schema_leaks_no_value(models):
    frame = pd.DataFrame({"name": [WORD, WORD], "pay": [NUMBER, NUMBER]})
    levels = pl.DataFrame({"name": pl.Series([WORD], dtype=pl.Enum([WORD]))})
    indexed = frame.set_index("name")

    class Loud:
        def __repr__(self):
            return WORD

    holders = [
        *(WORD, NUMBER, WORD.encode(), range(NUMBER), np.int64(NUMBER), ValueError(WORD), Loud()),
        *(frame, frame.astype("category"), indexed, indexed.T, indexed.iloc[0], indexed.index),
        *(pd.crosstab(frame.pay, frame.name), pd.Categorical([WORD])),
        frame[["pay"]].astype(pd.SparseDtype(int, NUMBER)),
        *(levels, levels["name"], levels.lazy(), levels.to_arrow()),
        *(levels.select(pl.col("name").implode()), frame.to_numpy(), frame.to_records()),
        *(Counter([WORD]), {WORD}, deque([WORD]), namedtuple("Row", "a")(WORD), [WORD] * 99),
        *models,
        models[0].params,
    ]
    for holder in holders:
        assert WORD in describe(holder) or str(NUMBER) in describe(holder)
        for obj in (holder, [holder], {WORD: holder}, Box({"a": [holder]})):
            text = describe(obj, "schema") + one_line(obj, "schema")
            assert WORD not in text and str(NUMBER) not in text and "raised" not in text
    assert "- pay: int64" in describe(frame, "schema")


def test_a_run_stays_hidden_inside_anything():
    run = SimpleNamespace(_nbcrew_private=True, text=WORD)
    for obj in (run, [run], {"a": [[[run]]]}, Box(run), pd.Series([run]), np.array([run])):
        assert WORD not in describe(obj) + one_line(obj)


def test_code_is_shown_as_source_and_modules_by_version():
    assert "def test_code_is_shown" in describe(test_code_is_shown_as_source_and_modules_by_version)
    assert describe(np.linalg) == f"module numpy.linalg, version {np.__version__}"
    assert describe(eval("lambda a, b=42: a")) == "function <lambda>(a, b)"


def test_hostile_objects_do_no_harm():
    class Raises:
        def __repr__(self):
            raise RuntimeError

        def __getattr__(self, name):
            raise RuntimeError

    class Huge:
        def __repr__(self):
            return "x " * 10_000_000

    loop = []
    loop.append(loop)
    items = iter([1])
    assert "RuntimeError" in describe(Raises())
    for obj in (Raises(), Huge(), loop, items, "\ud800"):
        assert len(describe([obj]).encode()) < 4096 and len(one_line(obj)) <= 200
    assert next(items) == 1


def test_text_is_the_same_in_every_process_and_needs_no_pandas():
    code = (
        "import sys; from nbcrew.context import describe;"
        "print(describe([set('abcdefgh'), {1, 'a', 'b'}, object(), iter([])]));"
        "assert not {'pandas', 'numpy', 'narwhals'} & set(sys.modules)"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": n}
        )
        for n in "12"
    )
    assert first == second


def test_users_can_teach_it_a_class():
    class Survey: ...

    class Census: ...

    describe.register(Survey)(lambda survey: WORD)
    describe.register(Census)(lambda census, share: f"census for {share}")
    assert describe(Survey()) == WORD and WORD in describe([Survey()])
    assert WORD not in describe(Survey(), "schema")
    assert describe(Census(), "schema") == "census for schema"


def test_lookup_follows_attributes_and_suggests_names():
    namespace = {"penguins": Box(3)}
    assert lookup(namespace, "penguins.held") == 3
    for name, cause in [("pengiuns", "'penguins'"), ("penguins.hold", "'held'"), ("1+1", "name")]:
        with pytest.raises(InputError, match=cause):
            lookup(namespace, name)
