from pathlib import Path

from support.definitions import catalog, define, tools_of, write

from nbcrew.display.agent_form import AgentForm, rank_models


def form_for(name):
    return AgentForm(catalog(), catalog().agents[name], ["p/one", "p/two"])


def test_suggestions_rank_the_picker():
    models = ["openai/gpt-5", "anthropic/claude-opus-4", "anthropic/claude-sonnet-4-6"]
    assert rank_models(models, ["Sonnet 4.6"])[0] == models[2]
    assert rank_models(models, []) == models


def test_a_tweak_holds_only_what_changed():
    form = form_for("analyst")
    assert form.save.disabled
    form.mode.value = "tweak"
    assert form.fields["instructions"].disabled
    form.picker.value = "p/two"
    form.fields["icon"].value = ""
    form.save.click()
    assert Path("agents/analyst.yml").read_text() == "name: analyst\nicon: null\nmodel: [p/two]\n"


def test_a_fork_replaces_the_tweak_and_can_be_saved_again():
    write("agents/analyst.yml", "thinking: low")
    form = form_for("analyst")
    form.mode.value = "fork"
    form.tools["run_python"].value = False
    form.save.click()
    form.fields["instructions"].value = "Mine now."
    form.save.click()
    agent = catalog().agent("analyst")
    assert (agent.thinking, agent.instructions) == ("low", "Mine now.")
    assert "run_python" not in tools_of("analyst")


def test_nothing_invalid_is_saved_and_hidden_notes_survive():
    path = define("agents/a.md", "description: A.", "Do.\n<!-- HIDE -->note<!-- /HIDE -->")
    before, form = path.read_text(), form_for("a")
    for key, value in (("name", "analyst"), ("name", "../b"), ("description", "")):
        kept, form.fields[key].value = form.fields[key].value, value
        form.save.click()
        assert "Not saved" in form.status.value and path.read_text() == before
        form.fields[key].value = kept
    form.fields["title"].value = "New"
    form.save.click()
    assert "title: New" in path.read_text() and "note" in path.read_text()


def test_saving_keeps_the_delegates_that_it_was_not_asked_to_change():
    path = define("agents/a.md", "description: A.\ndelegates: [a, analyst]", "Do.")
    form = form_for("a")
    form.fields["title"].value = "New"
    form.save.click()
    assert "title: New" in path.read_text() and "delegates: [a, analyst]" in path.read_text()
