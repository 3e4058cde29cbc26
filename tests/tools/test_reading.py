import os
from types import SimpleNamespace

import pandas as pd
import pytest
from support.toolscope import ToolScope

from nbcrew.context import Notebook
from nbcrew.errors import InputError
from nbcrew.tools.notebook import read_notebook
from nbcrew.tools.variables import inspect_variable, list_variables


def printing(source, text):
    stream = {"output_type": "stream", "name": "stdout", "text": text}
    return {"cell_type": "code", "source": source, "outputs": [stream]}


def test_a_short_notebook_comes_whole_up_to_the_asking_cell(project):
    cells = [printing("a", "one"), printing("%%agent", ""), printing("b", "two")]
    scope = ToolScope(project, notebook=Notebook.from_cells(cells, current=1))
    assert scope.call(read_notebook) == "--- #1 code\na\n--- output\none"
    assert "two" in scope.call(read_notebook, cells="3")
    scope.share = "schema"
    assert "one" not in scope.call(read_notebook) + scope.call(read_notebook, cells="1 page 1")


def test_a_long_notebook_gives_an_outline_then_every_cell_by_pages(project):
    cells = [printing(f"step_{n}()", "word " * 100) for n in range(1, 501)]
    scope = ToolScope(project, notebook=Notebook.from_cells(cells))
    overview = scope.call(read_notebook)
    assert "#496-500: step_496()" in overview and "word" not in overview
    pages = [scope.call(read_notebook, cells="all")]
    while pages[-1].endswith("to go on]"):
        pages.append(scope.call(read_notebook, cells=pages[-1].split()[-4]))
    assert max(map(len, pages)) < 13_000
    assert "".join(pages).count("step_") == 500


def test_a_huge_output_is_shortened_and_can_be_paged(project):
    cell = printing("dump()", "".join(f"row {n}\n" for n in range(500_000)))
    scope = ToolScope(project, notebook=Notebook.from_cells([cell]))
    text = scope.call(read_notebook, cells="1")
    assert len(text) < 13_000 and "row 0\n" in text and "row 499999" in text
    assert "row 2000\n" in scope.call(read_notebook, cells="#1 page 2")
    with pytest.raises(InputError, match="no page"):
        scope.call(read_notebook, cells="1 page 9999")


def test_variables_are_listed_without_runs_or_passwords(project):
    memo = SimpleNamespace(_nbcrew_private=True, text="the memo")
    variables = {"n": 3, "df": pd.DataFrame({"a": [1]}), "pd": pd, "memo": memo, "password": "abc"}
    scope = ToolScope(project, variables=variables)
    assert scope.call(list_variables).splitlines() == [
        "df: pandas DataFrame, 1 row x 1 column",
        "n: int: 3",
        "password: [masked]",
        "Modules, functions and classes: pd",
    ]
    assert scope.call(inspect_variable, name="password") == "[masked]"
    with pytest.raises(InputError, match="No variable"):
        scope.call(inspect_variable, name="memo.text")
    scope.share = "schema"
    assert "3" not in scope.call(list_variables) + scope.call(inspect_variable, name="n")


def test_among_thousands_of_variables_the_tables_are_kept(project):
    variables = {f"a{n}": n for n in range(5000)} | {"z": pd.DataFrame()}
    text = ToolScope(project, variables=variables).call(list_variables)
    assert text.startswith("z: pandas") and len(text) < 10_000


@pytest.mark.parametrize("name", ["box.computed", "box.__dict__", "os.environ", "box.stored[0]"])
def test_inspecting_runs_no_code(project, name):
    class Box:
        stored = (7,)

        @property
        def computed(self):
            pytest.fail("a property ran")

    scope = ToolScope(project, variables={"box": Box(), "os": os})
    assert "7" in scope.call(inspect_variable, name="box.stored")
    with pytest.raises(InputError, match=r"run_python|not a name"):
        scope.call(inspect_variable, name=name)
