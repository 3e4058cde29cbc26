"""What a run gives a model that is small."""

import pandas as pd
import pytest
from support.conversations import last, system, tools

import nbcrew
from nbcrew import models
from nbcrew.testing import call


@pytest.fixture(autouse=True)
def small(monkeypatch):
    def open_small(*given, real=models.open_model):
        model = real(*given)
        model.small = True
        return model

    monkeypatch.setattr(models, "open_model", open_small)


def test_it_gets_few_tools_and_a_table_in_few_words(server):
    birds = pd.DataFrame({"mass": [4211, 3907]})
    server.add("Heavy.")
    nbcrew.ask("statistician", "How heavy?", birds)
    assert tools(server.requests[0]) == ["run_python", "audit"]
    assert "Numeric columns: 'mass'" in last(server.requests[0])
    assert "4211" not in str(server.requests)


def test_a_task_file_comes_last_and_its_description_heads_the_card(server, project):
    birds = pd.DataFrame({"mass": [4211, 3907]})
    (project / "top.md").write_text("---\ndescription: The top row\n---\nFind the top {{ by }}.")
    server.add("That one.")
    run = nbcrew.task(project / "top.md", birds, variables={"by": "mass"})
    assert last(server.requests[0]).endswith("'mass'\n</context>\n\nFind the top mass.")
    assert "mass" not in system(server.requests[0])
    assert run._state.task == "The top row"


def test_its_last_turn_is_for_answering_from_the_output_that_it_has(server):
    server.add(call("run_python", code="6 * 7"), "It is 42.")
    nbcrew.ask("analyst", "Six sevens?", max_turns=2)
    assert (last(server.requests[1]), server.requests[1]["tool_choice"]) == ("42", "none")
