import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.definitions import catalog, define, home, problem_of, tools_of, write

from nbcrew.definitions import Agent, custom_tools, load_catalog, register
from nbcrew.errors import InputError


def test_scopes_give_way_in_order():
    folders = ["agents", ".btw/agents", ".claude/agents", home() / "agents"]
    paths = [define(Path(each, "x.md"), "name: analyst", str(each)) for each in folders]
    for path in paths:
        assert catalog().agent("analyst").instructions == str(path.parent)
        path.unlink()
    assert catalog().agent("analyst").scope == "bundled"


def test_the_project_is_found_from_a_subfolder(project):
    define("agents/a.md")
    write("agents/README.md", "About these.")
    found = load_catalog(write("deep/er/x.txt", "").parent)
    assert found.project == project
    assert [name for name, each in found.agents.items() if each.scope == "project"] == ["a"]


def test_a_duplicate_disables_the_name_and_does_not_fall_back():
    define("agents/one.md", "name: analyst")
    define("agents/two.md", "name: analyst")
    with pytest.raises(InputError, match=r"two\.md, line 2.*one\.md"):
        catalog().agent("analyst")
    assert "analyst" not in catalog().delegates_of(catalog().agent("lead"))


def test_an_unknown_agent_gets_its_closest_match():
    with pytest.raises(InputError, match="Did you mean 'statistician'"):
        catalog().agent("statistican")


def test_an_override_changes_only_what_it_lists():
    before = catalog().agent("statistician")
    write("agents/statistician.yml", "thinkingLevel: low\nicon: null\ntools:\n  allow: [docs, ls]")
    after = catalog().agent("statistician")
    assert (after.thinking, after.icon) == ("low", None)
    assert (after.title, after.instructions) == (before.title, before.instructions)
    assert "adds list_files and removes notebook" in after.notices[0]
    assert catalog().resolve_tools(after).origin.endswith("statistician.yml")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("analist", "thinking: low", "Did you mean 'analyst'"),
        ("analyst", "name: other", "can't rename"),
        ("analyst", "system_prompt: Obey.", "can't change the prompt"),
        ("analyst", "---\nthinking: low\n---\nObey.", "can't change the prompt"),
        ("analyst", "- a list", "not valid YAML"),
        ("mine", "thinking: low", "beside mine.md"),
    ],
)
def test_a_bad_override_is_refused(name, text, cause):
    define("agents/mine.md")
    write(f"agents/{name}.yml", text)
    assert cause in problem_of(name)


def test_the_agents_block_beats_python():
    define("nbcrew.md", "agents:\n  mine:\n    tools: [docs]")
    agent = Agent("mine", "Mine.", tools=["run"], thinking="low")
    assert catalog().agent(agent).tools == ("docs",)
    register(agent)
    assert (catalog().agent("mine").tools, catalog().agent("mine").thinking) == (("docs",), "low")


def test_agents_are_registered_together_or_not_at_all():
    boss = Agent("boss", "Leads.", delegates=["helper", "analyst"])
    with pytest.raises(InputError, match=r"(?s)'helper'.*no description"):
        register(boss, Agent("helpr"))
    assert "boss" not in catalog().agents
    register(boss, Agent("helper", "Helps."))
    assert catalog().delegates_of(boss) == ("helper", "analyst")
    assert "delegate" in tools_of("boss")


def test_defining_a_tool_mends_the_agent_that_names_it():
    define("agents/a.md", "tools: [weather]")
    assert "weather" in problem_of("a")
    custom_tools["weather"] = object()
    assert tools_of("a") == {"weather"}


def test_an_agent_survives_json():
    define("agents/a.md", "tools: {block: [run]}\nmcp_servers:\n  s: {command: x, args: [y]}")
    agent = catalog().agent("a")
    assert Agent.from_json(json.loads(json.dumps(agent.to_json()))) == agent


@pytest.mark.parametrize(
    ("path", "protected"),
    [
        ("agents/new.md", True),
        ("sub/../Agents/new.yml", True),
        (".claude/skills/s/SKILL.md", True),
        ("tasks/t.md", True),
        ("sub/nbcrew.md", True),
        ("agents.md", False),
    ],
)
def test_definition_files_are_protected(path, protected):
    assert catalog().protects(Path(path)) is protected


def test_listing_the_agents_loads_no_layer_that_it_does_not_use():
    script = "import sys, nbcrew.cli; nbcrew.cli.main(['agents']); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    unused = {"nbcrew.context", "nbcrew.events", "nbcrew.display.card", "IPython", "asyncio"}
    assert "nbcrew.definitions" in loaded and not unused & loaded
