"""Accuracy on InfiAgent-DABench with the embedded model, beside smolagents' CodeAgent.

python benchmarks/dabench.py FOLDER LEVEL COUNT [PEERS_PYTHON]

FOLDER holds questions.jsonl and tables/. The sample of COUNT questions is fixed by a seed.
"""

import contextlib
import io
import json
import random
import re
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pydantic

import nbcrew
from nbcrew.models.local import catalog
from nbcrew.models.local.engine import serving
from nbcrew.runtime import background

TURNS, SECONDS = 6, 180

# The peer gets the frame, the imports, the same limits, and the same constrained last request.
PEER = """
import json, sys, openai, pandas as pd
from smolagents import CodeAgent, OpenAIServerModel
o = json.load(sys.stdin)
model = OpenAIServerModel("embedded", api_base=o["url"], api_key=o["key"], max_tokens=320)
imports = ["pandas.*", "numpy.*", "scipy.*", "sklearn.*", "statsmodels.*"]
agent = CodeAgent([], model, additional_authorized_imports=imports, verbosity_level=-1)
said = agent.run(o["task"], additional_args={"df": pd.read_csv(o["table"])}, max_steps=o["turns"])
reply = openai.OpenAI(base_url=o["url"], api_key=o["key"]).chat.completions.create(
    model="embedded", temperature=0, max_tokens=320,
    messages=[{"role": "user", "content": f"{o['task']}\\nAnswer: {said}\\nGive it as JSON."}],
    response_format={"type": "json_schema", "json_schema": {"name": "a", "schema": o["schema"]}},
)
tokens = agent.monitor.get_total_token_counts().total_tokens + reply.usage.total_tokens
print(json.dumps([json.loads(reply.choices[0].message.content), tokens]))
"""


class Quiet:
    def progress(self, text: str) -> None: ...

    def notice(self, text: str) -> None: ...


def schema_of(question: dict) -> type[pydantic.BaseModel]:
    names = re.findall(r"@(\w+)\[", question["format"])
    return pydantic.create_model("Answer", **dict.fromkeys(names, (float | str, ...)))


def ours(task: str, table: Path, schema: type[pydantic.BaseModel]) -> tuple[dict, int]:
    df = pd.read_csv(table)
    options = {"model": "local", "fresh": True, "max_turns": TURNS, "max_time": SECONDS}
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        try:
            run = nbcrew.ask("analyst", task, df, schema=schema, **options)
        except nbcrew.RunError as error:
            run = error.run
    answer = run.data.model_dump() if run.data else {}
    return answer, run.usage.input_tokens + run.usage.output_tokens


async def theirs(task: str, table: Path, schema: type[pydantic.BaseModel]) -> tuple[dict, int]:
    async with serving(catalog.DEFAULTS, Quiet()) as server:
        orders = {"task": task, "table": str(table), "schema": schema.model_json_schema()}
        orders |= {"url": f"{server.url}/v1", "key": server.key, "turns": TURNS}
        try:
            printed = subprocess.check_output(
                [sys.argv[4], "-c", PEER], input=json.dumps(orders), text=True, timeout=SECONDS
            )
        except subprocess.SubprocessError:
            return {}, 0  # its tokens go uncounted, which favours it
    return tuple(json.loads(printed.splitlines()[-1]))


def is_right(answer: dict, labels: list[list[str]]) -> bool:
    def same(given: object, label: str) -> bool:
        try:
            return abs(float(given) - float(label)) < 1e-6
        except (TypeError, ValueError):
            return str(given) == label

    return all(same(answer.get(name), label) for name, label in labels)


def main(folder: Path, level: str, count: int) -> None:
    questions = map(json.loads, (folder / "questions.jsonl").read_text("utf-8").splitlines())
    questions = [each for each in questions if each["level"] == level]
    random.Random(0).shuffle(questions)
    systems = {"nbcrew": ours}
    if sys.argv[4:]:
        systems["smolagents"] = lambda *given: background.result_of(theirs(*given))
    rows = []
    for question in questions[:count]:
        task = f"{question['question']}\n{question['constraints']}"
        for system, solve in systems.items():
            began = time.perf_counter()
            table = folder / "tables" / question["file_name"]
            answer, tokens = solve(task, table, schema_of(question))
            right = is_right(answer, question["answers"])
            rows.append((system, right, tokens, time.perf_counter() - began))
            print(question["id"], *rows[-1], answer, question["answers"], flush=True)
    results = pd.DataFrame(rows, columns=["system", "accuracy", "tokens", "seconds"])
    print(results.groupby("system").mean().round(2))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2], int(sys.argv[3]))
