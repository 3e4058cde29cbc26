import pandas as pd
import polars as pl
import pytest

from nbcrew import describe
from nbcrew.context.sketch import sketch

COLUMNS = {"mass": range(9), "site": list("ababababa"), "town": [f"Town {n}" for n in range(9)]}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_it_names_numbers_and_shows_text_that_the_task_mentions(frame):
    lines = sketch(frame({k: list(v) for k, v in COLUMNS.items()}), "Mass in town 7?").splitlines()
    assert lines[1] == "Numeric columns: 'mass'"
    assert lines[3].endswith("values 'a', 'b'")
    assert lines[4].endswith("such as 'Town 7', 'Town 0', 'Town 1'")


def test_a_wide_table_keeps_the_column_that_the_task_names():
    wide = pd.DataFrame([range(5000)], columns=[f"gene_{n}" for n in range(5000)])
    text = sketch(wide, "The mean of gene 4321?")
    assert "'gene_4321'" in text and "more columns, not listed" in text and len(text) < 1500


def test_a_users_own_description_is_not_gone_around():
    class Confidential(pd.DataFrame):
        pass

    describe.register(Confidential)(lambda table: "A table.")
    assert sketch(Confidential(COLUMNS), "") is None
