"""What a model's faults and limits do to a whole run."""

import json
import subprocess
import sys
from base64 import b64decode

import pytest
from support.conversations import results
from support.providers import PIXEL

import nbcrew
from nbcrew.errors import RunError
from nbcrew.testing import call, fail, say

TOO_LONG = fail(400, "This model's maximum context length is 8192 tokens.")


def notices(run):
    return " ".join(notice.text for notice in run._state.notices)


def failure(**options):
    with pytest.raises(RunError) as raised:
        nbcrew.ask("analyst", "Go", **options)
    return raised.value.run


def test_a_retry_is_on_the_card_and_runs_no_tool_twice(server):
    server.add(say("", call("list_variables"), finish=None), call("list_variables"))
    server.add(fail(529), "Done.")
    run = nbcrew.ask("analyst", "Go", tools="variables")
    assert len(run.steps) == 1
    assert notices(run).count("Trying again") == 2


def test_large_outputs_and_images_are_compacted_when_the_context_fills(server):
    image = f"from IPython.display import Image\nImage({b64decode(PIXEL.base64)!r})"
    large = "for n in range(10**5): print('row', n)"
    server.add(*(call("run_python", code=code) for code in (large, image, "1")), TOO_LONG, "Done.")
    run = nbcrew.ask("analyst", "Go")
    before, after = server.requests[-2:]
    assert 20_000 > len(results(before)[0]) > 4 * len(results(after)[0])
    assert ["image_url" in json.dumps(each) for each in (before, after)] == [True, False]
    assert "context was full" in notices(run)


def test_a_context_that_stays_full_is_a_limit(server):
    server.add(TOO_LONG)
    assert failure(tools=[]).status == "limit"


@pytest.mark.parametrize("reply", ["", say(thinking="Hm."), say("It is", finish="length")])
def test_a_model_that_gives_no_whole_answer_is_an_error_that_says_so(server, reply):
    server.respond = lambda request: reply
    run = failure(tools=[])
    assert run.status == "failed"
    assert "empty" in run.reason or "cut off" in run.reason


def test_a_short_soak(pytestconfig):
    script = pytestconfig.rootpath / "benchmarks" / "soak.py"
    done = subprocess.run([sys.executable, script, "40"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
