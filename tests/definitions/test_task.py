from pathlib import Path

import pytest
from support.definitions import catalog, define, home

from nbcrew.errors import InputError


def fill(body, **variables):
    define("tasks/t.md", "", body)
    return catalog().task("t").fill(variables)


def test_values_go_in_once_as_text():
    assert fill("{{ a }} {#sec} {x} $5", a="{{ b }} <i>") == "{{ b }} <i> {#sec} {x} $5"


def test_every_missing_variable_is_named():
    with pytest.raises(InputError, match=r"column, table\. You gave 'colum'"):
        fill("{{ table }} {{ column }}", colum=1)


@pytest.mark.parametrize(
    "body",
    ["{{ file.write_text('x') }}", "{{ file.__class__ }}", "{{ rows.pop() }}", "{{ 9**9**9 }}"],
)
def test_a_template_cannot_act_on_its_values(body):
    rows = [1]
    with pytest.raises(InputError):
        fill(body, file=Path("made.txt"), rows=rows)
    assert rows == [1]
    assert not Path("made.txt").exists()


def test_a_broken_template_names_its_line():
    with pytest.raises(InputError, match="line 2 of its prompt"):
        fill("Fine.\n{{ open")


def test_the_header_is_an_agents_and_the_project_wins():
    define(home() / "tasks/t.md", "", "Mine.")
    define("tasks/t.md", "client: {provider: anthropic, model: m}\ntools: [docs]", "On {{ x }}.")
    task = catalog().task("t")
    assert (task.agent.model, task.agent.tools) == (("anthropic/m",), ("docs",))
    assert task.describe({"x": "y"}) == "On y."


def test_a_task_by_path_needs_trust_for_its_address():
    define("elsewhere.md", "model: openai/a\nbase_url: http://127.0.0.1:1")
    with pytest.raises(InputError, match="trust"):
        catalog().model_choices(catalog().task("elsewhere.md").agent)


def test_the_bundled_tasks_fill():
    found = catalog()
    assert len(found.tasks()) == 3
    for name in found.tasks():
        assert "write_file" in found.task(name).fill({"topic": "plots"})
