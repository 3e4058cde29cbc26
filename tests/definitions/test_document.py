from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.definitions import catalog, define, problem_of, tools_of, write

from nbcrew.definitions import Agent
from nbcrew.definitions.agentfile import read_agent
from nbcrew.definitions.document import parse_document, read_document

FILE = "---\nname: scout\ndescription: Café menus\ntools: [docs]\n---\nLook — then report.\n"
DOCS = {"read_docs", "environment_info"}
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


@pytest.mark.parametrize(
    "content",
    [
        FILE.encode("utf-8-sig"),
        FILE.encode("utf-16"),
        FILE.encode("cp1252"),
        FILE.replace("\n", "\r\n").encode(),
        FILE.replace("\n", "\r").encode(),
        FILE.replace("---\n", "---  \n").encode(),
        FILE.replace("[docs]", "read_docs, environment_info").encode(),
        f"\n\n{FILE}".encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    write("agents/any.md", content)
    agent = catalog().agent("scout")
    assert (agent.description, agent.instructions) == ("Café menus", "Look — then report.")
    assert tools_of("scout") == DOCS


def test_a_description_may_hold_colons_and_a_dialogue():
    define("agents/a.md", "description: Use when: asked\nuser: hi\nuser: bye\ntools: [docs]")
    assert catalog().agent("a").description == "Use when: asked user: hi user: bye"
    assert tools_of("a") == DOCS


def test_words_that_yaml_calls_false_stay_words():
    define("agents/a.md", "name: no\nthinking: off\ncontent: other")
    agent = catalog().agent("no")
    assert (agent.thinking, agent.instructions) == ("off", "Do the job.")


def test_a_file_with_no_header_is_named_and_described_by_itself():
    write("agents/Data Checker.md", "# Checker\n\nYou check data. Be brief.")
    assert catalog().agent("data_checker").description == "You check data."


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("---\nname: a\ntools: [docs, run\n---\nx", 3, "not valid YAML"),
        ("\n---\nname: a\ntools:[docs]\n---\nx", 4, "not valid YAML"),
        ("---\ntools: []\ntools: [all]\n---\nx", 3, "set twice"),
        ("---\ntools: []\nx", 1, "never closed"),
        ("<!-- note -->\n---\ntools: []\n---\nx", 3, "outside a header"),
        ("---\ndescription: a: b\n  tools: []\n---\nx", 2, "not valid YAML"),
        ("---\nname: a\nthinking: hihg\n---\nx", 3, "Did you mean 'high'"),
        ("---\nmax_turns: many\n---\nx", 2, "whole number"),
        ("---\ntools: [dosc]\n---\nx", 2, "Did you mean 'docs'"),
        ("---\ntool: [docs]\n---\nx", 2, "Did you mean 'tools'"),
        ("---\nname: a\ndelegates: [reseacher]\n---\nx", 3, "Did you mean 'researcher'"),
        ("---\ntools: " + "[" * 20_000 + "\n---\nx", 2, "not valid YAML"),
        ("", 1, "no instructions"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_disables_that_agent_alone_with_path_line_and_cause(text, line, cause):
    write("agents/a.md", text)
    assert f"a.md, line {line}: " in problem_of("a")
    assert cause in problem_of("a")
    assert [name for name, agent in catalog().agents.items() if agent.problems] == ["a"]


def test_a_harmless_unknown_key_gets_its_closest_match():
    define("agents/a.md", "descripton: x")
    assert "Did you mean 'description'" in catalog().agent("a").notices[0]


def test_a_pasted_key_is_not_echoed():
    define("agents/a.md", "api_key_env: sk-12345")
    assert "sk-12345" not in problem_of("a") != ""


def test_a_link_to_another_kind_of_file_is_not_read(tmp_path):
    Path("agents").mkdir()
    Path("agents/a.md").symlink_to(write(tmp_path / "id_rsa", "private"))
    assert catalog().agents["a"].instructions == ""


def test_only_changed_files_are_parsed_again():
    path = define("agents/a.md", body="One.")
    assert catalog().agents["a"] is catalog().agents["a"]
    first = read_document(path)
    define(path, body="Two.")
    assert read_document(path) is not first
    assert catalog().agent("a").instructions == "Two."


PIECES = ["name", "tools", "client", "model", "mcp_servers", "permission", "description", "command"]
PIECES += [
    ": ",
    ":",
    "\n",
    "\n  ",
    "\n- ",
    "[",
    "]",
    "{",
    "}",
    '"',
    "*",
    "&a",
    "a",
    ", ",
    "---",
    "!",
]


@seeded
@given(st.lists(st.sampled_from(PIECES), max_size=14), st.booleans())
def test_no_header_raises(pieces, foreign):
    document = parse_document(Path("a.md"), f"---\n{''.join(pieces)}\n---\nBody")
    assert read_agent(document, "project", foreign).name


@seeded
@given(st.text(min_size=1).filter(str.split), st.sampled_from([None, (), ("run", "docs")]))
def test_what_is_written_reads_back(description, tools):
    agent = Agent("a", description, "Body\n---\nmore", tools=tools, thinking="off", max_cost=0.5)
    again = read_agent(parse_document(Path("a.md"), agent.to_markdown()), "user")
    assert (again.header(), again.instructions) == (agent.header(), agent.instructions)
