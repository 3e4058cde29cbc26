"""Inputs far larger, or slower, than usual."""

import subprocess
import sys
import threading

import pandas as pd
import pytest

from nbcrew import describe
from nbcrew.context import describe_path, patience

CAPPED = """
import pathlib, resource, sys, psutil
from nbcrew.context import describe_path
from nbcrew.errors import InputError

describe_path(pathlib.Path("small.csv"))
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 500 * 2**20, -1))
for name in sys.argv[1:]:
    try:
        print(describe_path(pathlib.Path(name)).text[:200])
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It needs sparse files and a memory cap.")
def test_huge_files_are_sampled_or_refused_under_a_memory_cap(project):
    (project / "small.csv").write_text("a,b\n1,2\n")
    names = ["huge.csv", "huge.log", "huge.ipynb", "huge.png"]
    for name in names:
        with (project / name).open("w") as file:
            file.write("a,b\n" + "1,2\n" * 5000)
            file.truncate(20 * 10**9)
    said = subprocess.check_output([sys.executable, "-c", CAPPED, *names], text=True)
    for part in ("first 5,000 rows", "It begins", "at most 1 GB", "Save a smaller copy"):
        assert part in said


def test_a_parquet_file_of_documents_is_read_only_in_part(project):
    pd.DataFrame({"text": ["word " * 2000] * 20_000}).to_parquet("texts.parquet")
    text = describe_path(project / "texts.parquet").text
    assert "20,000 rows. Only the first 4,000 are described" in text
    assert "long text, such as 'word word" in text and "(10,000 characters)" in text


@pytest.mark.parametrize("rows", [0, 2500])
def test_a_small_parquet_file_is_read_whole(project, rows):
    pd.DataFrame({"kind": pd.Categorical(["a"] * rows)}).to_parquet("a.parquet")
    assert (
        describe_path(project / "a.parquet")
        .text.splitlines()[1]
        .startswith(f"pyarrow Table, {rows:,} rows")
    )


def test_a_long_multi_index_is_described_by_level():
    index = pd.MultiIndex.from_product([range(1000), range(2000)], names=["shop", None])
    assert "- shop: int64, 0 nulls, 0 to 999" in describe(index)
    assert "- level_1: int64\n" in describe(index, "schema") + "\n"


def test_a_repr_that_hangs_is_given_up_once_and_stopped(monkeypatch):
    monkeypatch.setattr(patience, "SECONDS", 0.5)
    threads = []

    class Endless:
        def __repr__(self):
            threads.append(threading.current_thread())
            while True:
                pass

    assert describe([Endless(), Endless()]).count("whose repr takes too long") == 2
    [thread] = threads
    thread.join(30)
    assert not thread.is_alive()
