import pytest
from support.definitions import catalog, define, home, tools_of

from nbcrew.definitions import TOOL_GROUPS

DEFAULT, DOCS, AGENT = (set(TOOL_GROUPS[group]) for group in ("default", "docs", "agent"))


def notices_of(name, **options):
    return " ".join(catalog().resolve_tools(catalog().agent(name), **options).notices)


@pytest.mark.parametrize(
    ("header", "tools"),
    [
        ("", DEFAULT),
        ("tools: []", set()),
        ("tools:\n  # - run", set()),
        ("tools: {block: [run, notebook, variables]}", DOCS),
        ("tools: {allow: [docs, run], block: [run]}", DOCS),
        ("tools: sessioninfo, Grep, Bash", {"environment_info", "search_files", "run_shell"}),
        ("tools: [docs]\ndelegates: [analyst]", DOCS | AGENT),
        ("tools: [Default]", set(TOOL_GROUPS["all"])),
    ],
)
def test_a_list_is_the_whole_set(header, tools):
    define("agents/a.md", header)
    assert tools_of("a") == tools


def test_the_call_replaces_the_list_and_allow_adds_to_it():
    assert tools_of("analyst", requested=["docs"], allow=["shell"]) == DOCS | {"run_shell"}


def test_all_is_spelled_out():
    assert "run_shell can get around" in notices_of("analyst", requested=["all"])


def test_nothing_lifts_the_users_ceiling():
    define(home() / "nbcrew.md", "allowed_tools: [docs]\nmcp_servers:\n  s: {command: x}")
    define("nbcrew.md", "allowed_tools: [all]")
    assert tools_of("lead", requested=["all"], allow=["shell"]) == DOCS
    assert "withholds notebook, variables, run" in notices_of("analyst")
    assert catalog().servers_of(catalog().agent("lead")) == ()


def test_the_lead_takes_the_settings_tools():
    assert tools_of("lead") == DEFAULT | AGENT
    define("nbcrew.md", "tools: [docs]")
    assert (tools_of("lead"), tools_of("analyst")) == (DOCS, DEFAULT)
    assert "leave out `agent`" in notices_of("lead")


def test_skills_bring_their_tool_except_to_an_agent_with_none():
    define("skills/plots/SKILL.md", "description: Draw: plots")
    define(home() / "skills/other/SKILL.md", "name: plots")
    define("agents/a.md", "tools: []")
    assert catalog().skills["plots"].description == "Draw: plots"
    assert (tools_of("analyst"), tools_of("a")) == (DEFAULT | {"load_skill"}, set())


@pytest.mark.parametrize(
    ("header", "tools"),
    [
        ("tools: Read, WebSearch", {"read_file"}),
        ("tools: WebSearch", set()),
        ("tools: Read, Bash(git log:*)", {"read_file"}),
        ("tools: [Read, Bash", set()),
        ("tools:", set()),
        ("tools: Read, Write\ndisallowedTools: Write", {"read_file"}),
        ("disallowedTools: [Bash", set()),
        ("allowed-tools: Read", set()),
        ("tools: {bash: false}", DEFAULT - {"run_python", "run_cells"}),
        ("tools: {read: true, bash: false}", {"read_file"}),
        ("tools: {'*': false, grep: true}", {"search_files"}),
        ("tools: read, bash\npermission:\n  bash: {'rm *': deny}", {"read_file"}),
        ("tools: read, write\npermission: {edit: deny}", {"read_file"}),
        ("tools: Read, Edit\npermissionMode: plan", {"read_file"}),
        ("permission: deny", set()),
        ("thinkingLevel: low", set()),
        ("tools: {block: [write]}", set()),
        ("description: a: b\n  tools: Read", set()),
    ],
)
def test_another_systems_file_never_gains_a_tool(header, tools):
    define(".claude/agents/deep/a.md", header)
    assert tools_of("a") == tools


def test_what_another_systems_file_loses_is_said():
    define(".claude/agents/a.md", "name: Code Critic\ntools: WebFetch\nmodel: opus\nskills: gone")
    assert catalog().agent("code_critic").title == "Code Critic"
    assert all(word in notices_of("code_critic") for word in ("WebFetch", "opus", "gone"))
