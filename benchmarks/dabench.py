"""Accuracy, tokens and seconds on InfiAgent-DABench, beside smolagents on the same server."""

import argparse
import contextlib
import io
import json
import os
import random
import re
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd
import pydantic

import nbcrew
from nbcrew.definitions import ModelChoice
from nbcrew.models.destination import is_local, locate
from nbcrew.models.local import catalog
from nbcrew.models.local.engine import serving
from nbcrew.models.small import CODE_TOKENS
from nbcrew.runtime import background

TURNS, SECONDS = 8, 120
PEER = Path(__file__).resolve().with_name("dabench_peer.py")
Schema = type[pydantic.BaseModel]


class Quiet:
    def progress(self, text: str) -> None: ...


def schema_of(question: dict) -> Schema:
    names = re.findall(r"@(\w+)\[", question["format"])
    return pydantic.create_model("Answer", **dict.fromkeys(names, (float | str, ...)))


def ours(model: str, task: str, table: Path, schema: Schema) -> tuple[dict, int]:
    df = pd.read_csv(table)
    options = {"model": model, "fresh": True, "max_turns": TURNS, "max_time": SECONDS}
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        try:
            run = nbcrew.ask("analyst", task, df, schema=schema, **options)
        except nbcrew.RunError as error:
            run = error.run
    answer = run.data.model_dump() if run.data else {}
    return answer, run.usage.input_tokens + run.usage.output_tokens


async def server_of(model: str) -> dict:
    """The embedded model's own server, or the OpenAI-style one at NBCREW_BASE_URL."""
    if not is_local(model):
        to = await locate(ModelChoice(model, os.environ["NBCREW_BASE_URL"]))
        return {"model": model.partition("/")[2], "url": to.base_url, "key": to.key or "none"}
    async with serving(catalog.sources_of(model), Quiet()) as server:
        return {"model": "embedded", "url": f"{server.url}/v1", "key": server.key}


def theirs(python: Path, model: str, task: str, table: Path, schema: Schema) -> tuple[dict, int]:
    orders = {"task": task, "table": str(table), "schema": schema.model_json_schema()}
    orders |= {"turns": TURNS, "seconds": SECONDS, "tokens": CODE_TOKENS}
    orders |= background.result_of(server_of(model))
    printed = subprocess.check_output([python, PEER], input=json.dumps(orders), text=True)
    return tuple(json.loads(printed.splitlines()[-1]))


def is_right(answer: dict, labels: list[list[str]]) -> bool:
    def same(given: object, label: str) -> bool:
        try:
            return str(given) == label or abs(float(given) - float(label)) < 1e-6
        except (TypeError, ValueError):
            return False

    return all(same(answer.get(name), label) for name, label in labels)


def sample(folder: Path, level: str, count: int | None) -> list[dict]:
    questions = map(json.loads, (folder / "questions.jsonl").read_text("utf-8").splitlines())
    chosen = [each for each in questions if each["level"] == level]
    random.Random(0).shuffle(chosen)
    return chosen[:count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds questions.jsonl and tables/")
    parser.add_argument("--level", default="easy", choices=("easy", "medium", "hard"))
    parser.add_argument("--count", type=int, help="the first of a seeded shuffle; default all")
    parser.add_argument("--skip", type=int, default=0, help="leave out the first of those")
    parser.add_argument("--model", default="local")
    parser.add_argument("--peer", type=Path, help="the Python of the peers' environment")
    parser.add_argument("--peer-count", type=int, help="how many of the questions the peer gets")
    given = parser.parse_args()
    folder = given.folder.resolve()
    questions = sample(folder, given.level, given.count)[given.skip :]
    # One after the other, so that each has its prompt in the server's cache.
    systems = [("nbcrew", partial(ours, given.model), questions)]
    if given.peer:
        peer = partial(theirs, given.peer.absolute(), given.model)
        systems.append(("smolagents", peer, questions[: given.peer_count]))
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for system, solve, asked in systems:
            for question in asked:
                task = "\n".join(question[part] for part in ("question", "constraints", "format"))
                table, began = folder / "tables" / question["file_name"], time.perf_counter()
                answer, tokens = solve(task, table, schema_of(question))
                right, seconds = is_right(answer, question["answers"]), time.perf_counter() - began
                rows.append((question["id"], system, right, tokens, round(seconds, 1)))
                print(*rows[-1], answer, question["answers"], flush=True)
    results = pd.DataFrame(rows, columns=["id", "system", "accuracy", "tokens", "seconds"])
    both = results[results.duplicated("id", keep=False)]
    for title, part in ("All", results), ("Asked of both", both):
        if len(part):
            groups = part.drop(columns="id").groupby("system")
            print(title, groups.mean().round(2).assign(questions=groups.size()), sep="\n")


if __name__ == "__main__":
    main()
