import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from nbcrew.store import Store

VALUE = {"text": "It is 41.", "usage": {"b": 1.0, "a": "é"}}


@pytest.fixture
def said():
    return []


@pytest.fixture
def store(project, said):
    return Store(project, said.append)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:30],
        lambda text: "",
        lambda text: "\0" * len(text),
        lambda text: "[" * 100_000,
        lambda text: "null",
        lambda text: "[1]",
        lambda text: text.replace("41.", "42."),
        lambda text: text.replace('"usage"', '"other"'),
        lambda text: text.replace('"version": 1', '"version": "1"'),
        lambda text: json.dumps(json.loads(text) | {"value": 3}),
        lambda text: f"<<<<<<< ours\n{text}=======\n{text}>>>>>>> theirs\n",
    ],
)
def test_a_damaged_entry_is_a_miss_and_a_notice(store, said, damage):
    store.write("replies", "abcd", VALUE)
    path = store.path("replies", "abcd")
    path.write_text(damage(path.read_text()))
    assert store.read("replies", "abcd") is None
    assert said == ["Skipped an entry in .nbcrew/replies: it is damaged or unreadable."]


def test_an_entry_from_a_newer_nbcrew_says_so(store, said):
    store.write("replies", "abcd", VALUE)
    store.path("replies", "abcd").write_text('{"version": 2}')
    assert store.read("replies", "abcd") is None
    assert "Upgrade nbcrew" in said[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_entry_survives_git_editors_and_formatters(store, encoding):
    store.write("replies", "abcd", VALUE)
    path = store.path("replies", "abcd")
    text = json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True, ensure_ascii=False)
    path.write_text(text, encoding, newline="\r\n")
    assert store.read("replies", "abcd") == VALUE


def test_it_is_private(store):
    store.write("runs", "abcd", VALUE)
    for path in (store.folder, store.path("runs", "abcd")):
        assert path.stat().st_mode & 0o077 == 0


def test_pruning_spares_what_was_replayed_and_what_is_not_its_own(store):
    for key in ("ab01", "ab02"):
        store.write("replies", key, VALUE)
    folder = store.path("replies", "ab01").parent
    for name in ("thesis.json", ".ab03.json.x1y2.tmp"):
        (folder / name).touch()
    for path in folder.iterdir():
        os.utime(path, (0, time.time() - 40 * 86400))
    store.read("replies", "ab02")
    assert store.prune(30) == 2
    assert sorted(path.name for path in folder.iterdir()) == ["ab02.json", "thesis.json"]


def test_a_large_store_is_listed_and_sized_without_a_scan(store, monkeypatch):
    runs = [f"{n % 256:02x}{n:08x}" for n in range(2560)]
    for run in runs:
        store.write("runs", run, VALUE)
    scanned, scan = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: scanned.append(path) or scan(path))
    assert store.newest_runs(30) == runs[:-31:-1]
    assert not scanned
    assert "Runs: about 2,560." in store.summary()
    assert sum(path.parent.name == "runs" for path in scanned) == 30


def test_runs_are_listed_when_their_log_is_lost(store):
    for age, run in enumerate(("cc01", "aa02", "bb03")):
        store.write("runs", run, VALUE)
        os.utime(store.path("runs", run), (age, age))
    (store.folder / "runs" / "order.txt").write_bytes(b"\xff\nabc")
    assert store.newest_runs(2) == ["bb03", "aa02"]
    assert store.summary() == ".nbcrew/ holds 0.0 MB. Runs: 3. Recordings: 0."


WRITER = """
import pathlib, sys
from nbcrew.store import Store
store = Store(pathlib.Path())
while store.write("replies", "abcd", {"text": sys.argv[1] * 2_000_000}):
    print(flush=True)
"""


def test_writers_that_race_and_are_killed_leave_a_whole_entry(store, said):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, letter], stdout=subprocess.PIPE)
        for letter in "ab"
    ]
    try:
        for writer in writers * 5:
            assert writer.stdout.readline()
            assert len(set(store.read("replies", "abcd")["text"])) == 1
        while not list(store.folder.rglob("*.tmp")):  # until one is in the middle of a write
            assert writers[0].poll() is None
    finally:
        for writer in writers:
            writer.kill()
        for writer in writers:
            writer.communicate()
    assert len(store.read("replies", "abcd")["text"]) == 2_000_000
    assert (said, store.sizes()["replies"].entries) == ([], 1)


def test_a_value_moves_with_the_project():
    here, there = Store(Path("/app")), Store(Path("/home/ana/study"))
    text = "read('{0}/a.csv')\n{0}\nexample.org/app /apple"
    moved = there.localised(here.portable(text.format("/app")))
    assert moved == text.format("/home/ana/study")
    assert here.digest(text.format("/app")) == there.digest(moved) != here.digest(moved)
