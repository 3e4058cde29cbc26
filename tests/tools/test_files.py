import base64
import codecs
import json

import pytest
from support.toolscope import ToolScope

from nbcrew.context import CARD_MIME
from nbcrew.errors import NbcrewError, ToolError
from nbcrew.tools.files import edit_file, list_files, read_file, search_files, write_file


@pytest.fixture
def scope(project):
    (project / "notes.txt").write_text("one\ntwo\nthree\n")
    return ToolScope(project)


def test_paths_start_from_the_notebooks_folder(project):
    for name in ("data/a.csv", "work/b.txt", "venv/pyvenv.cfg", "venv/lib.py"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("x")
    scope = ToolScope(project / "work")
    assert scope.call(list_files) == "../data/a.csv\nb.txt"
    assert scope.call(read_file, path="../data/a.csv") == "x"


@pytest.mark.parametrize(
    "path", ["../outside.txt", "link.txt", "linked/outside.txt", ".env", "env.txt", ".git/config"]
)
def test_nothing_outside_the_project_or_in_dot_files_is_reached(project, scope, path):
    planted = [project.parent / "outside.txt", project / ".env", project / ".git/config"]
    for file in planted:
        file.write_text("planted")
    (project / "link.txt").symlink_to(planted[0])
    (project / "env.txt").symlink_to(planted[1])
    (project / "linked").symlink_to(project.parent)
    for tool, arguments in [
        (read_file, {}),
        (list_files, {}),
        (write_file, {"content": "x"}),
        (edit_file, {"old": "planted", "new": "x"}),
    ]:
        with pytest.raises(ToolError, match=r"outside the project|dot file"):
            scope.call(tool, path=path, **arguments)
    assert scope.call(search_files, pattern="planted") == "No matches."
    assert scope.call(list_files) == "notes.txt"
    assert [file.read_text() for file in planted] == ["planted"] * 3


def test_only_the_named_paths_are_seen(project, scope):
    (project / "other.txt").write_text("two")
    scope.only_paths = [project / "notes.txt"]
    assert scope.call(list_files) == scope.call(list_files, path=".") == "notes.txt"
    assert scope.call(search_files, pattern="two") == "notes.txt:2: two"
    with pytest.raises(ToolError, match="not handed"):
        scope.call(read_file, path="other.txt")
    scope.only_paths = []
    assert scope.call(list_files) == "There are no files."


def test_a_long_file_is_read_in_pages(project, scope):
    assert scope.call(read_file, path="notes.txt", start=2, end=2) == "two\n[Lines 2-2 of 3 lines]"
    (project / "long.txt").write_text("".join(f"line {n}\n" for n in range(1, 50_000)))
    *lines, note = scope.call(read_file, path="long.txt").splitlines()
    assert f"start={len(lines) + 1}]" in note
    following = scope.call(read_file, path="long.txt", start=len(lines) + 1)
    assert following.startswith(f"line {len(lines) + 1}\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"path": "missing.txt"}, "not a file"),
        ({"path": "."}, "folder"),
        ({"path": "blob"}, "not text"),
        ({"path": "a\0b"}, "usable path"),
        ({"path": "notes.txt", "start": 9}, "has 3 lines"),
        ({"path": "notes.txt", "start": 0}, "count from 1"),
    ],
)
def test_what_cannot_be_read_is_explained(project, scope, arguments, cause):
    (project / "blob").write_bytes(bytes(range(256)))
    with pytest.raises(NbcrewError, match=cause):
        scope.call(read_file, **arguments)


def test_a_notebooks_cards_cannot_be_read_searched_or_probed(project, scope):
    card = {"output_type": "display_data", "data": {CARD_MIME: {}, "text/plain": "the memo"}}
    cell = {"cell_type": "code", "source": "fit = 1", "outputs": [card]}
    (project / "a.ipynb").write_text(json.dumps({"nbformat": 4, "cells": [cell]}))
    (project / "alias.txt").symlink_to("a.ipynb")
    for path in ("a.ipynb", "alias.txt"):
        assert scope.call(read_file, path=path) == "--- #1 code\nfit = 1"
        with pytest.raises(ToolError, match="is a notebook"):
            scope.call(edit_file, path=path, old="the memo", new="")
    assert scope.call(search_files, pattern="memo") == "No matches."
    assert "a.ipynb #1: fit = 1" in scope.call(search_files, pattern="^fit")


def test_search_is_bounded_in_size_and_time(project, scope):
    (project / "many.txt").write_text("a" * 5000 + "!\n" + "hit\n" * 10_000)
    assert scope.call(search_files, pattern="hit").endswith("21: hit\n[More matches in many.txt]")
    with pytest.raises(ToolError, match="not a regular expression"):
        scope.call(search_files, pattern="(")
    scope.code_timeout = 0.2
    assert "time limit" in scope.call(search_files, pattern="(a|aa)+$")


@pytest.mark.parametrize(
    ("mark", "encoding", "end"),
    [
        (b"", "utf-8", "\n"),
        (b"", "utf-8", "\r"),
        (b"", "cp1252", "\r\n"),
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\n"),
    ],
)
def test_an_edit_keeps_encoding_and_line_ends_and_the_old_version(
    project, scope, mark, encoding, end
):
    file, before = project / "a.txt", mark + f"café{end}two{end}three{end}".encode(encoding)
    file.write_bytes(before)
    file.chmod(0o750)
    scope.call(edit_file, path="a.txt", old="\ntwo\nthree", new="\nthé\n2\n3")
    assert file.read_bytes() == mark + f"café{end}thé{end}2{end}3{end}".encode(encoding)
    assert file.stat().st_mode & 0o777 == 0o750
    assert "-two\n-three\n+thé" in scope.asked[0]["detail"]
    (entry,) = scope.store.entries("versions")
    assert base64.b64decode(scope.store.read("versions", entry.stem)["base64"]) == before


@pytest.mark.parametrize(("old", "cause"), [("b", "0 times"), ("aa", "2 times"), ("", "empty")])
def test_an_edit_needs_exactly_one_match(project, scope, old, cause):
    (project / "a.txt").write_text("aaa")
    with pytest.raises(ToolError, match=cause):
        scope.call(edit_file, path="a.txt", old=old, new="c")
    assert not scope.asked


def test_a_refused_write_changes_nothing(project, scope):
    scope.user = lambda: False
    with pytest.raises(ToolError, match="said no"):
        scope.call(write_file, path="new/a.txt", content="x")
    assert not (project / "new").exists()


def test_a_file_changed_during_the_question_is_left_alone(project, scope):
    scope.user = lambda: (project / "notes.txt").write_text("mine")
    with pytest.raises(ToolError, match="changed while"):
        scope.call(write_file, path="notes.txt", content="theirs")
    assert (project / "notes.txt").read_text() == "mine"


def test_a_write_is_refused_when_the_old_version_cannot_be_kept(project, scope):
    (project / ".nbcrew").write_text("in the way")
    with pytest.raises(ToolError, match="unchanged"):
        scope.call(write_file, path="notes.txt", content="theirs")
    assert (project / "notes.txt").read_text().startswith("one")


def test_a_masked_secret_is_not_written_back(scope):
    with pytest.raises(ToolError, match="stands for a secret"):
        scope.call(write_file, path="notes.txt", content="key = [masked]")


def test_changing_agents_or_settings_always_asks(project, scope):
    for path in ("report.md", "agents/new.md", "nbcrew.md"):
        scope.call(write_file, path=path, content="text")
        assert (project / path).read_text() == "text"
    assert [question["always"] for question in scope.asked] == [False, True, True]
