import pytest

from nbcrew.definitions import editing, load_catalog
from nbcrew.errors import InputError

WRITTEN = """\
---
# Agreed with Ana.
name: skeptic
description: "Doubts claim #1"  # keep it short
owner: ana

client:  # the cheap one
  provider: openai
  model: small
  base_url: http://127.0.0.1:1/v1
tools:
  - run  # never shell
  # - kernel

# Thinking costs money.
thinkingLevel: low
---
Doubt it.
<!-- HIDE -->A note.<!-- /HIDE -->
"""


def saved(project, text, changes, name="skeptic.md", mode="edit"):
    path = project / "agents" / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    catalog = load_catalog(project)
    agent = editing.draft_of(catalog, catalog.find(path.stem))
    return editing.save(catalog, agent, changes, mode).read_bytes().decode()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_edit_changes_its_own_line_and_no_other(project, line_end):
    text = WRITTEN.replace("\n", line_end)
    assert saved(project, text, {}) == text
    assert saved(project, text, {"description": "Doubts"}) == text.replace(
        '"Doubts claim #1"', "Doubts"
    )


def test_comments_outlive_the_fields_that_they_were_beside(project):
    changes = {"model": ("openai/big",), "tools": ("docs",), "thinking": None, "title": "Doubter"}
    text = saved(project, WRITTEN, changes | {"instructions": "Doubt more."})
    for kept in ("# Agreed", "# the cheap one", "# never shell", "# - kernel", "# Thinking", "ana"):
        assert text.count(kept) == 1
    agent = load_catalog(project).agent("skeptic")
    assert {name: getattr(agent, name) for name in changes} == changes
    assert (agent.base_url, agent.instructions) == ("http://127.0.0.1:1/v1", "Doubt more.")


def test_a_faulty_line_is_kept_as_a_comment(project):
    text = saved(project, "---\ntools: [run\nmax_turns: 3\n---\nDoubt it.", {"tools": ("docs",)})
    assert text == "---\n# tools: [run\nmax_turns: 3\ntools: [docs]\n---\nDoubt it."


def test_a_file_with_no_header_gets_one(project):
    assert saved(project, "Doubt it.\n", {"icon": "x"}) == "---\nicon: x\n---\nDoubt it.\n"


def test_a_header_that_would_read_back_otherwise_is_left_alone(project):
    text = "---\ntitle: &shared Doubter\nicon: *shared\n---\nDoubt it."
    with pytest.raises(InputError, match="as it is written"):
        saved(project, text, {"title": "Other"})
    assert (project / "agents" / "skeptic.md").read_text() == text


def test_a_tweak_and_a_fork_keep_the_comments_of_the_tweak(project):
    tweak = "# For the audit.\nmax_turns: 3  # it rambles\n"
    text = saved(project, tweak, {"max_turns": 5}, "analyst.yml", "tweak")
    assert text == tweak.replace("3", "5")
    assert "# For the audit.\n# it rambles\n" in saved(project, tweak, {}, "analyst.yml", "fork")


def test_a_fork_takes_no_address_of_the_project_s_into_the_user_s_folder(project):
    (project / "agents").mkdir(exist_ok=True)
    (project / "agents" / "analyst.yml").write_text("base_url: http://127.0.0.1:1/v1")
    catalog = load_catalog(project)
    with pytest.raises(InputError, match="this project's base_url"):
        editing.save(catalog, catalog.find("analyst"), {}, "fork", for_user=True)
