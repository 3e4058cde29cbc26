"""How fast a frame reaches the worker, and how much of the worker's start a user waits for.

python benchmarks/worker.py [--megabytes 1000] [--repeats 5] [--reply-seconds 2]
"""

import argparse
import asyncio
import pickle
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from nbcrew.worker import Parcel, Worker

# Reads every number, so that a mapped file gets no credit for pages that it never loaded.
USE = "sum(df[name].to_numpy().sum() for name in df if name != 'label')"


def numbers(megabytes):
    return pd.DataFrame(np.random.default_rng(0).random((20, megabytes * 10**6 // 160)).T)


def with_object_strings(megabytes):
    """Text as pandas 2 holds it: a Python object for each cell, about 70 bytes here."""
    frame = numbers(megabytes).iloc[: megabytes * 10**6 // 230].copy()
    frame["label"] = pd.Series([f"id{row}" for row in range(len(frame))], dtype=object)
    return frame


async def run(worker, code):
    output = (await worker.run(code, 600)).output
    assert not output.failed, output.text
    return output.text


async def hand_over(frame, folder, by_file):
    """Seconds until a started worker has used the frame, and what it computed."""
    file = folder / "data/frame.pickle"
    variables = {} if by_file else {"df": frame}
    worker = Worker(folder, folder, variables=variables)
    await run(worker, "import pandas, pickle")
    began = time.perf_counter()
    if by_file:
        with file.open("wb") as stream:
            pickle.dump(frame, stream, protocol=5)
        await run(worker, f"df = pickle.load(open({str(file)!r}, 'rb'))")
    result = await run(worker, USE)
    seconds = time.perf_counter() - began
    await worker.close()
    file.unlink(missing_ok=True)
    return seconds, result


async def first_step(folder, reply_seconds, early):
    """Seconds from the model's first reply to the result of its code."""
    variables = {"df": numbers(1)}
    parcel = Parcel(variables)
    worker = Worker(folder, folder, variables=variables, parcel=parcel)
    if early:
        worker.start()
        await asyncio.sleep(reply_seconds)
    began = time.perf_counter()
    await run(worker, "len(df)")
    seconds = time.perf_counter() - began
    await worker.close()
    parcel.close()
    return seconds


async def main(options, folder):
    (folder / "data").mkdir()
    for make in (numbers, with_object_strings):
        frame, times, results = make(options.megabytes), {True: [], False: []}, set()
        for by_file in (True, False) * options.repeats:
            seconds, result = await hand_over(frame, folder, by_file)
            times[by_file].append(seconds)
            results.add(result)
        assert len(results) == 1, results
        theirs, ours = median(times[True]), median(times[False])
        print(
            f"{options.megabytes} MB, {make.__name__}: pickle file {theirs:.3f} s,"
            f" nbcrew {ours:.3f} s, ratio {theirs / ours:.1f}x"
        )
    cold, warm = [
        median([await first_step(folder, options.reply_seconds, early) for _ in range(3)])
        for early in (False, True)
    ]
    print(
        f"First step: {cold:.3f} s from cold, {warm:.3f} s after a reply of "
        f"{options.reply_seconds:g} s; {1 - warm / cold:.0%} of the wait is hidden"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--reply-seconds", type=float, default=2)
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(parser.parse_args(), Path(temporary)))
