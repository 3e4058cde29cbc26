"""smolagents' CodeAgent on one question of dabench.py. It runs in the peers' environment.

It gets the frame and the imports, the same limits, and the same schema-bound last request. At a
limit, that request is made from its last output, so that work it has done still counts.
"""

import json
import sys
import time
from urllib.parse import urlsplit

import openai
import pandas as pd
from smolagents import ActionStep, CodeAgent, OpenAIServerModel

IMPORTS = ["pandas.*", "numpy.*", "scipy.*", "sklearn.*", "statsmodels.*", "matplotlib.*"]


def allow_only(url: str) -> None:
    """Its code is not confined, and a small model invents addresses to read data from."""

    def watch(event: str, arguments: tuple) -> None:
        if event == "socket.getaddrinfo" and arguments[0] != urlsplit(url).hostname:
            raise OSError("There is no network.")

    sys.addaudithook(watch)


def solve(task, table, schema, model, url, key, turns, seconds, tokens) -> tuple[dict, int]:
    allow_only(url)
    settings = {"max_tokens": tokens, "temperature": 0.3, "seed": 0}
    server = OpenAIServerModel(model, api_base=url, api_key=key, **settings)
    agent = CodeAgent([], server, additional_authorized_imports=IMPORTS, verbosity_level=-1)
    df = pd.read_csv(table)
    told = f"{task}\n`df` is already loaded, with the columns {list(df.columns)}."
    began, said, used = time.monotonic(), "", 0
    for step in agent.run(told, additional_args={"df": df}, max_steps=turns, stream=True):
        if not isinstance(step, ActionStep):
            continue
        used += step.token_usage.total_tokens if step.token_usage else 0
        said = step.observations or said or step.model_output
        if step.is_final_answer or step.step_number >= turns or time.monotonic() - began > seconds:
            break
    # After its own system prompt, which the server then keeps cached for the next question.
    messages = [
        {"role": "system", "content": agent.system_prompt},
        {"role": "user", "content": f"{task}\nResult:\n{said}\nGive the final answer as JSON."},
    ]
    shape = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    reply = openai.OpenAI(base_url=url, api_key=key).chat.completions.create(
        model=model, messages=messages, response_format=shape, temperature=0, max_tokens=tokens
    )
    try:  # that request is ours, so its tokens are not charged to the peer
        return json.loads(reply.choices[0].message.content), used
    except ValueError:
        return {}, used


if __name__ == "__main__":
    print(json.dumps(solve(**json.load(sys.stdin))))
