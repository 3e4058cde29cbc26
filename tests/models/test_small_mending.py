import contextlib
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbcrew.models.small.mending import is_usable, mend


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("df = pd.read_csv('data.csv')\nprint(df.a.sum())", "6.0"),
        ("rows = [1]\ndf = pd.DataFrame(\n  rows)\nprint(len(df))", "4"),
        ("data = pd.read_csv('your_file.csv')\nprint(len(data))", "4"),
        ("df = df.dropna()\nprint(f'é {len(df)}', len(df))", "é 3 3"),
        ("alias = df\nalias.dropna(inplace=True)\nprint(len(alias))", "3"),
        ("def n(df):\n    df['b'] = 1\n    return df.shape[1]\nprint(n(df))", "2"),
        ("kept = df.a.dropna()\nlow = kept.min()\nhigh = kept.max()", "low: 1.0\nhigh: 3.0"),
        ("names = [c for c in df]", "names: ['a']"),
        ("m = df.a.mean()\nm = round(m)", "m: 2"),
        ("if len(df) > 9:\n    size = 'big'\nelse:\n    size = 'small'", "size: small"),
        ("print(skew(df.a.dropna()))", "0.0"),
        ("print(len(df))\nfor row in df:\n    print(row, (", "4"),
    ],
)
def test_mended_code_runs_on_the_data_given_and_leaves_it_whole(written, printed):
    df = pd.DataFrame({"a": [1, 2, 3, None]})
    namespace = {"df": df, "pd": pd}
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(mend(written, ("df",), ""), namespace)
    assert output.getvalue().strip() == printed
    assert namespace["df"] is df and df.shape == (4, 1)


def test_a_file_that_the_user_named_is_still_read():
    code = "other = pd.read_csv('other.csv')\nprint(df.merge(other))"
    assert mend(code, ("df",), "Join it to other.csv") == code


@pytest.mark.parametrize("code", ["print(sum([1, 2]))", "def f(df):\n    return df.a", "not ( ok"])
def test_code_that_computes_nothing_from_the_data_is_no_use(code):
    assert not is_usable(code, ("df",))


PIECES = ["df", " = ", "pd.read_csv('x')", "\n", "    ", "(", ")", "[0]", "é", ";", "if df:", "\0"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_can_be_mended(code):
    assert isinstance(is_usable(mend(code, ("df",), ""), ("df",)), bool)
