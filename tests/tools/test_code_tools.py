"""run_python, run_cells, the docs tools, run_shell and run_in_kernel, through a real kernel."""

import json
import os
import sys

import psutil
import pytest
from support.kernels import Kernel

from nbcrew.testing import ScriptedServer, call

NOTEBOOK = """
%load_ext nbcrew
import functools, json, sqlite3, sys
import nbcrew, numpy as np, pandas as pd, polars as pl, statsmodels.formula.api as smf
from joblib import Parallel, delayed
from sklearn.cluster import KMeans
sys.path.append("../lib")
import helpers

df = pd.read_csv("../data/points.csv")
factor = 3
def scaled(x): return x * factor
class Box:
    def size(self): return scaled(len(df))
box = Box()
@functools.cache
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
fit = smf.ols("y ~ scaled(x) + np.log(x)", df).fit()
clusters = KMeans(2, n_init=1, random_state=0).fit(df)
frame = pl.from_pandas(df).group_by("x").sum()
Parallel(2, prefer="threads")(delayed(abs)(i) for i in range(2))
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    root = tmp_path_factory.mktemp("analysis")
    for folder in (".git", "data", "lib", "notebooks"):
        (root / folder).mkdir()
    (root / "data/points.csv").write_text("x,y\n1,6\n2,12\n3,18\n4,24\n5,30\n")
    (root / "lib/helpers.py").write_text("def greet(): return 'hello'\n")
    kernel = Kernel(root / "notebooks")
    with ScriptedServer() as server, pytest.MonkeyPatch.context() as patch:
        settings = {"NBCREW_HOME": str(root / ".home"), "NBCREW_REPLAY": "off"}
        for name, value in (server.environment | settings).items():
            patch.setenv(name, value)
        patch.setenv("IPYTHONDIR", str(root / ".ipython"))
        result = kernel.run(NOTEBOOK)
        patch.undo()
        assert not result.error, result.text
        yield kernel, server
        kernel.close()


@pytest.fixture
def cell(session):
    def run(code):
        result = session[0].run(code)
        assert not result.error, result.text
        return result.text

    return run


@pytest.fixture
def agent(session, cell):
    """Has an agent make these calls in turn, and returns the text of each result."""

    def run(line, *calls):
        session[1].add(*calls, "Done.")
        cell(f"%%agent analyst {line} --out run\nGo.")
        return json.loads(cell("print(json.dumps([step.output.text for step in run.steps]))"))

    return run


def python(code):
    return call("run_python", code=code)


def test_all_that_a_working_notebook_has_is_usable(agent, cell):
    trials = {
        "box.size(), isinstance(box, Box)": "(15, True)",
        "factor = 10; box.size()": "50",
        "factor = 3; fit.summary(); round(fit.predict(pd.DataFrame({'x': [10]}))[0])": "60",
        "len(set(clusters.predict(df))), KMeans(2, n_init=1).fit(df).n_features_in_": "(2, 2)",
        "frame.group_by('y').len().height": "5",
        "Parallel(2)(delayed(scaled)(i) for i in (1, 2))": "[3, 6]",
        "fib(50)": "12586269025",
        "helpers.greet(), len(pd.read_csv('../data/points.csv'))": "('hello', 5)",
        "```python\ndf.drop(index=0, inplace=True); len(df)\n```": "4",
    }
    texts = agent("df fit", *map(python, trials))
    assert [text.splitlines()[-1] for text in texts] == list(trials.values())
    assert "Warning" not in texts[5]
    assert cell("len(df), factor, len(run.get('df'))") == "(5, 3, 4)"
    notices = cell("print(run._state.notices)")
    assert "changed its copy of `df`" in notices and "`fit`" not in notices


def test_only_withholds_even_the_variables_that_a_named_function_uses(agent):
    used, other = agent("scaled --only", python("scaled(1)"), python("box"))
    assert "'factor' is not defined" in used and "'box' is not defined" in other


def test_cells_run_again_until_one_fails(agent, cell, session):
    cell("total = factor + 1\nprint(total)")
    session[0].run("total / 0")
    cell("print('never')")
    last = int(cell("from nbcrew.host import current_host; current_host().notebook().current"))
    (text,) = agent("--tools run", call("run_cells", cells=f"{last - 2}-{last}"))
    assert f"#{last - 2}\n4" in text and "ZeroDivisionError" in text and "never" not in text


def test_docs_and_environment(agent):
    docs, refused, environment = agent(
        "--tools docs",
        call("read_docs", name="scaled"),
        call("read_docs", name="open('x', 'w')"),
        call("environment_info"),
    )
    assert docs.startswith("scaled(x)") and "is not a name" in refused
    assert f"psutil {psutil.__version__}" in environment and sys.prefix not in environment


def test_the_shell_and_the_kernel_need_a_yes(agent, cell):
    touch = call("run_shell", command="touch made")
    agent("--tools shell,kernel", touch, call("run_in_kernel", code="factor = 0"))
    assert cell("import os; factor, os.path.exists('../made')") == "(3, False)"


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
def test_a_shell_command_is_bounded_and_leaves_no_process(agent):
    listed, failed, slow = agent(
        "--allow shell --code-timeout 3",
        call("run_shell", command="ls data"),
        call("run_shell", command="echo oops >&2; exit 4"),
        call("run_shell", command="sleep 600 & echo $!; wait"),
    )
    assert listed == "points.csv" and failed == "oops\nThe command exited with status 4."
    assert "time limit" in slow and not psutil.pid_exists(int(slow.split()[0]))


def test_live_code_runs_on_connections_and_a_cluster(agent, cell):
    cell("""
import duckdb, dask.dataframe as dd
from distributed import Client
lite, duck = sqlite3.connect(":memory:"), duckdb.connect()
df.to_sql("points", lite); duck.execute("create table points as select * from df")
client = Client(n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1",
                dashboard_address=None, scheduler_kwargs={"dashboard": False})
spread = dd.from_pandas(df, npartitions=2).persist()
""")
    copied, persisted, *live = agent(
        "--allow kernel",
        python("lite.execute('select 1')"),
        python("spread.x.max().compute()"),
        call("run_in_kernel", code="lite.execute('select sum(x) from points').fetchall()[0][0]"),
        call("run_in_kernel", code="duck.sql('select sum(y) from points').fetchall()[0][0]"),
        call("run_in_kernel", code="int(client.compute(spread.x.max()).result())"),
    )
    cell("del spread; client.close()")
    assert "--allow kernel" in copied and "on a cluster" in persisted
    assert live == ["15", "90", "5"]


def test_live_code_stops_at_its_time_limit(agent):
    (text,) = agent(
        "--allow kernel --code-timeout 0.3", call("run_in_kernel", code="while 1: pass")
    )
    assert "time limit" in text
