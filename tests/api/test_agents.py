import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.definitions import catalog, define, home, models_of, tools_of, write

from nbcrew.api.agents import agents_command
from nbcrew.errors import InputError
from nbcrew.host import ScriptHost


class Person(ScriptHost):
    attended = True

    def __init__(self, answer):
        super().__init__({})
        self.answer = answer

    def ask(self, prompt, timeout):
        return self.answer


@pytest.fixture
def agents(capsys):
    def run(line="", answer=None):
        agents_command(line.split(), Person(answer) if answer else ScriptHost({}))
        return capsys.readouterr().out

    return run


def test_json_lists_resolved_tools_and_none_for_a_disabled_agent(agents):
    good = define("agents/good.md", "description: Good.\nmodel: p/m\ntools: [notebook]")
    define("agents/bad.md", "tools: [nonsense]")
    listed = {each["name"]: each for each in json.loads(agents("--json"))}
    assert listed["good"] == {
        "name": "good",
        "description": "Good.",
        "source": str(good.resolve()),
        "model": "p/m",
        "tools": ["read_notebook"],
        "problems": [],
    }
    assert listed["bad"]["tools"] == []
    assert "agents/bad.md, line 2" in agents()


def test_listing_imports_nothing_heavy():
    heavy = {"IPython", "jinja2", "litellm", "pandas", "pydantic", "rich"}
    code = "import sys, nbcrew.cli as c; c.main(['agents']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert heavy.isdisjoint(done.stdout.splitlines()[-1].split())


def test_a_file_cannot_write_escapes_to_the_terminal(agents):
    define("agents/a.md", r'description: "x\e[2K"')
    assert "\x1b" not in agents() + agents("show a")


def test_show_says_where_each_part_came_from(agents, monkeypatch):
    monkeypatch.setenv("NBCREW_MODEL", "p/m")
    write("agents/analyst.yml", "thinking: low")
    define("nbcrew.md", "", "Use metric units.")
    shown = " ".join(agents("show analyst").split())
    assert "model p/m NBCREW_MODEL" in shown
    assert "thinking low agents/analyst.yml" in shown
    assert "from nbcrew.md: Use metric units." in shown


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("shwo a", "Did you mean 'show'"),
        ("show", "show NAME"),
        ("tools --json", "Write it as: tools"),
        ("new ../a", "can't be called"),
        ("new analyst", "exists already"),
        ("reset analyst", "no tweak or fork"),
        ("edit analyst", "--tweak or --fork"),
        ("graph notes.md", r"\.svg"),
        ("import nowhere", "no file or folder"),
    ],
)
def test_bad_input_is_one_short_error(agents, line, message):
    with pytest.raises(InputError, match=message):
        agents(line)


def test_a_new_agent_runs_as_written_and_reset_will_not_delete_it(agents):
    agents("new skeptic")
    assert not catalog().agent("skeptic").notices
    with pytest.raises(InputError):
        agents("reset skeptic --yes")


@pytest.mark.parametrize("mode", ["--tweak", "--fork"])
def test_reset_asks_first(agents, mode):
    agents(f"edit analyst {mode}")
    (made,) = Path("agents").iterdir()
    assert catalog().agent("analyst").enabled
    with pytest.raises(InputError, match="--yes"):
        agents("reset analyst")
    agents("reset analyst", answer="n")
    assert made.exists()
    agents("reset analyst", answer="y")
    assert not made.exists()


def test_import_converts_lists_losses_and_overwrites_nothing(agents):
    mine = define("agents/critic.md", body="Mine.")
    define("theirs/critic.agent.md", "tools: ['read', 'web']\nmodel: GPT-4\ntemperature: 0")
    write("theirs/plain.md", "Only instructions.")
    write("theirs/empty.md", "")
    define("theirs/plots/SKILL.md", "name: plots")
    write("theirs/plots/reference.md", "Not an agent.")
    report = agents("import theirs")
    assert all(word in report for word in ("web", "GPT-4", "temperature"))
    assert "3 imported" in report and "1 skipped" in report
    assert "Mine." in mine.read_text()
    assert tools_of("critic_2") == {"read_file", "load_skill"}
    assert Path("skills/plots/reference.md").exists() and "reference" not in catalog().agents
    assert "3 already there" in agents("import theirs")


def test_trust_shows_what_is_asked_and_can_be_refused_or_revoked(agents):
    define("nbcrew.md", "allow: [shell]\nmodel: openai/a")
    assert "allow `shell`" in agents("trust", answer="n")
    assert catalog().settings.allow == ()
    agents("trust", answer="y")
    assert catalog().settings.allow == ("shell",) and models_of("lead")[0].confirmed
    assert "Nothing in this project waits" in agents("trust")
    agents("trust --revoke")
    assert catalog().settings.allow == ()


def test_the_graph_has_every_edge_and_is_valid_xml(agents):
    define("agents/a.md", 'description: "<b> & \\0"\ndelegates: [analyst, a]\ncolor: \'"><x\'')
    agents("graph crew.svg")
    text = list(ElementTree.parse("crew.svg").getroot().itertext())
    assert {"a may delegate to analyst", "a may delegate to a", "lead may delegate to a"} < {*text}


def test_doctor_names_the_missing_key(agents):
    define(home() / "nbcrew.md", "model: anthropic/m")
    report = agents("doctor")
    assert "Set ANTHROPIC_API_KEY" in report
    assert "Confinement" in report and "no notebook" in report


def test_a_notebook_gets_escaped_html(kernel):
    define("agents/a.md", "description: <script>x</script>")
    (output,) = kernel.run("%load_ext nbcrew\n%agents").outputs
    assert "&lt;script&gt;" in output["data"]["text/html"]
