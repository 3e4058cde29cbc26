import base64
import sqlite3
import threading
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nbcrew.errors import ToolError
from nbcrew.worker import Parcel


class Memo:
    _nbcrew_private = True


def birds():
    return pd.DataFrame({"species": ["a", "b", "a"], "body_mass": [3.5, None, 4.5]})


@pytest.fixture(scope="module")
def variables():
    return {
        **{name: birds() for name in ("birds", "mutated", "rebound")},
        "grid": np.arange(6.0).reshape(2, 3),
        "settings": {"cuts": [1, 2]},
        "long": pd.DataFrame(np.zeros((600_000, 2))),
        "arrow": pl.DataFrame({"x": range(1_100_000)}),
        "cutoff": 4,
        "unmentioned": 1,
        "connection": sqlite3.connect(":memory:"),
        "memos": [Memo()],
        "config.paths.size": 7,
    }


@pytest.fixture(scope="module")
def worker(open_worker, tmp_path_factory, variables):
    folder = tmp_path_factory.mktemp("work")
    (folder / "survey.csv").write_text("x\n1\n")
    worker = open_worker(folder, variables)
    worker.text("birds")
    return worker


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("print('a'); 1 + 1", "a\n2"),
        ("1 + 1;", "The code ran and printed nothing."),
        ("mean = birds.body_mass.mean()", "mean = 4.0"),
        ("birds.body_mass.max()", "4.5"),
        ("word = 'hi'\n!echo {word}", "hi"),
        ("%matplotlib inline\ndisplay([1], 'b')", "[1]\n'b'"),
        ("import asyncio\nawait asyncio.sleep(0, 5)", "5"),
        ("len(birds.query('body_mass > @cutoff'))", "1"),
        ("config.paths.size", "7"),
        ("np.sqrt(4), pd.NA", "(2.0, <NA>)"),
        ("import os\nos.write(2, b'from C\\n');", "from C"),
        ("import tempfile\nprint(tempfile.gettempdir())", "$TMPDIR"),
    ],
)
def test_code_runs_as_a_cell_does(worker, code, shown):
    assert worker.text(code) == shown


def test_a_variable_is_copied_only_once_mentioned(worker):
    assert worker.text("'unment' + 'ioned' in globals()") == "False"
    assert worker.text("eval('unmentioned')") == "1"


def test_changes_are_reported_and_stay_in_the_worker(worker, variables):
    assert worker.run("mutated.describe(); grid.sum(); settings, rebound").changed == ()
    assert worker.run("mutated.loc[0, 'body_mass'] = 0").changed == ("mutated",)
    assert worker.run("rebound = pd.DataFrame({'x': [1]})").changed == ("rebound",)
    assert worker.run("grid[0] = 9; settings['cuts'].pop(); 1/0").changed == ("grid", "settings")
    assert worker.run("own = mutated.dropna()").changed == ()
    assert variables["mutated"].equals(birds()) and variables["grid"][0, 0] == 0


def test_a_change_to_a_large_table_is_found_from_a_sample(worker):
    assert worker.run("long.sum(), arrow.sum()").changed == ()
    assert worker.run("long[1] += 1; arrow[0, 'x'] = 5").changed == ("arrow", "long")


def test_figures_and_tables_come_back(worker):
    code = "plt.plot([1]); plt.savefig('a.png'); plt.show(); plt.hist([1]); birds"
    output = worker.run(code).output
    assert not output.failed and "not saved" in output.text
    assert [base64.b64decode(image.base64)[1:4] for image in output.images] == [b"PNG", b"PNG"]
    assert output.table.columns == ("", "species", "body_mass")
    assert (output.table.rows[0], output.table.shape) == (("0", "a", "3.5"), (3, 2))
    assert worker.run("1").output.images == ()


def test_a_flood_of_output_keeps_its_ends(worker):
    text = worker.text("print('start'); print('x' * 20_000_000); print('end')")
    assert text.startswith("start") and text.endswith("end") and len(text) < 110_000


@pytest.mark.parametrize(
    ("code", "hint"),
    [
        ("birds['bodymass']", "Did you mean 'body_mass'? The columns of `birds`: species, body"),
        ("birds.groupby('species')['Body_Mass']", "Did you mean 'body_mass'?"),
        ("birds[['species', 'weight']]", "The columns of `birds`"),
        ("birds.bodymass", "Did you mean 'body_mass'?"),
        ("birds[species == 'a']", "It is a column: write birds['species']"),
        ("brids.head()", "Did you mean 'birds'?"),
        ("birds.mean()", "pd.to_numeric"),
        ("pd.read_csv('data.csv')", "`birds` is already loaded"),
        ("pd.read_csv('surveys.csv')", "Did you mean 'survey.csv'?"),
        ("birds.to_csv('survey.csv')", "can write only under tempfile.gettempdir()"),
        ("connection.execute('select 1')", "--allow kernel"),
        ("memos[0]", "something private"),
        ("import no_such_package", "can't be installed"),
        ("x = 1\nif x print(x)", "Line 2: if x print(x)\nSyntaxError"),
        ("input()", "Nobody can type"),
        ("raise SystemExit(3)", "SystemExit: 3"),
    ],
)
def test_an_error_is_short_and_says_what_to_do(worker, code, hint):
    text = worker.error(code)
    assert hint in text
    assert len(text) < 500 and "site-packages" not in text


def test_get_brings_back_data_and_never_a_pickle(worker):
    worker.text(
        "means = birds.groupby('species').mean(); column = birds.body_mass; ones = np.ones(2)\n"
        "facts = {'n': np.int64(3)}; lazy = pl.DataFrame({'x': [1]}); thing = object()\n"
        "things = np.array([thing])"
    )
    pd.testing.assert_frame_equal(worker.get("means"), birds().groupby("species").mean())
    pd.testing.assert_series_equal(worker.get("column"), birds().body_mass)
    assert worker.get("ones").tolist() == [1, 1] and worker.get("facts") == {"n": 3}
    assert worker.get("lazy").equals(pl.DataFrame({"x": [1]}))
    for name in ("thing", "things"):
        with pytest.raises(ToolError, match="Only tables, arrays and JSON"):
            worker.get(name)
    with pytest.raises(ToolError, match="Did you mean 'means'"):
        worker.get("meens")


def test_docs_are_read_without_showing_values(worker):
    def read(name):
        return worker.call("nbcrew.worker.manual:read", 60, [name], name=name)

    assert "skipna" in read("pd.Series.mean") and "Members:" in read("json.decoder")
    assert "4.5" not in read("birds.body_mass") and "dimensionality" in read("birds.shape")
    with pytest.raises(ToolError, match="Did you mean 'dumps'"):
        read("json.dumbs")


def test_two_workers_give_the_same_random_output(open_worker, project):
    code = (
        "import random\nrandom.random(), np.random.rand(), np.random.default_rng().random(), "
        "hash('a'), list({'a', 'b', 'c', 'd'})"
    )
    first, second = open_worker(project), open_worker(project)
    drawn = first.text(code)
    assert drawn == second.text(code) != first.text(code)


def test_a_parcel_is_a_snapshot_that_workers_share_but_cannot_spoil(open_worker, project):
    variables = {"grid": np.zeros(3), "lock": threading.Lock()}
    parcel = Parcel(variables)
    variables["grid"][:] = 5
    first, second = (open_worker(project, variables, parcel=parcel) for _ in range(2))
    assert first.text("grid += 1; grid.sum()") == "3.0"
    assert second.text("grid.sum()") == "0.0"
    assert "can't be copied" in second.error("lock")
    parcel.close()


def test_a_continued_run_keeps_its_own_and_takes_the_kernels_new_values(open_worker, project):
    worker = open_worker(project, {"size": 1, "dropped": 1})
    worker.text("def twice(): return 2 * size\nmade = twice() + dropped")
    worker.refresh({"size": 10})
    assert worker.text("made, twice()") == "(3, 20)"
    assert "NameError" in worker.error("dropped")


def test_dates_are_copied_without_a_second_copy_in_memory(open_worker, project):
    times = pd.DataFrame({"at": pd.date_range("2020", periods=10**6, freq="s", tz="Asia/Tokyo")})
    times["gap"] = times["at"].diff()
    tracemalloc.start()
    parcel = Parcel({"times": times})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < times.memory_usage().sum() / 4
    worker = open_worker(project, parcel=parcel)
    worker.text("ends = times.iloc[[0, -1]]")
    pd.testing.assert_frame_equal(worker.get("ends"), times.iloc[[0, -1]])
    parcel.close()


def test_a_set_has_one_order_however_the_kernel_held_it(open_worker, project):
    worker = open_worker(project, {"one": {0, 8}, "other": {8, 0}})  # They collide.
    assert worker.text("list(one) == list(other)") == "True"


def test_changes_are_found_in_wide_tables_and_long_cells(open_worker, project):
    wide = pd.DataFrame(np.zeros((100, 20_000)))
    texts = pd.DataFrame({"text": ["word " * 2000] * 5000, "list": [[1] * 200] * 5000})
    worker = open_worker(project, {"wide": wide, "texts": texts})
    assert worker.run("wide.shape, texts.shape").changed == ()
    assert worker.run("wide[12_345] += 1").changed == ("wide",)
    assert worker.run("texts['list'] = texts['list'].str[:1]").changed == ("texts",)
    assert worker.run("texts['text'] = texts['text'].str.upper()").changed == ("texts",)


def test_what_is_too_large_is_refused_under_a_memory_cap(open_worker, project, monkeypatch):
    monkeypatch.setenv("NBCREW_WORKER_MEMORY", "400")
    worker = open_worker(project)
    worker.text("huge = np.broadcast_to(1.0, 10**9); small = 1")
    with pytest.raises(ToolError, match=r"8\.0 GB, and at most 4 GB"):
        worker.get("huge")
    assert worker.get("small") == 1
    assert "ran out of memory" in worker.error("import time; a = np.ones(10**8); time.sleep(60)")
    assert worker.text("1 + 1") == "2"


def test_a_closed_worker_does_not_start_again(open_worker, project):
    worker = open_worker(project)
    worker.close()
    with pytest.raises(ToolError, match="closed"):
        worker.run("1")
