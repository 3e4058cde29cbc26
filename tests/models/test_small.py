"""How a very small model is led, seen from the requests that it gets."""

import pytest

from nbcrew.models import Message, Request, small, small_code
from nbcrew.models.client import Client
from nbcrew.models.destination import Destination
from nbcrew.models.library import load_litellm

QUESTION = Message("user", "The mean of a?")
COMMENT = "# `df` is already loaded.\n"


@pytest.fixture
def lead(server, wait, heard, tools):
    def reply(*messages, loaded=("df",), **more):
        to = Destination("openai", "embedded", server.url, "key")
        client = Client(wait(load_litellm()), "local", to, embedded=True)
        request = Request("", (QUESTION, *messages), tools, loaded=loaded, **more)
        return wait(small.reply(client, request, heard))

    return reply


def ran(reply, text, failed=False):
    return reply.message, Message("tool", text, call_id=reply.message.calls[0].id, failed=failed)


@pytest.mark.parametrize("echo", ["", f"```python\n{COMMENT}"])
def test_code_is_begun_for_it_and_words_follow_a_good_output(server, lead, echo):
    server.add(f"{echo}df.a.mean()\n", "It is 3.")
    first = lead()
    assert first.message.calls[0].arguments == {"code": f"{COMMENT}df.a.mean()"}
    assert lead(*ran(first, "3.0")).message.text == "It is 3."
    code, words = server.requests
    assert code["messages"][-1] == {"role": "assistant", "content": f"```python\n{COMMENT}"}
    assert "Output:\n3.0" in str(words["messages"]).replace("\\n", "\n")
    for request in code, words:
        assert request["stop"] == ["```"] and request["max_tokens"] and "tools" not in request
    assert words["messages"][0] == code["messages"][0]  # the cached prefix


def test_after_an_error_it_starts_afresh_and_never_repeats_itself(server, lead):
    server.add("df.b.mean()", "df.b.mean()", "df.a.mean()")
    second = lead(*ran(lead(), "No column b", failed=True))
    assert second.message.calls[0].raw.endswith("df.a.mean()")
    assert second.usage.output_tokens == 40
    assert [each["messages"] for each in server.requests[1:]] == [
        server.requests[0]["messages"]
    ] * 2
    assert len({each["seed"] for each in server.requests}) == 3


def test_after_many_errors_it_is_asked_to_say_so(server, lead):
    server.add(*(f"df.b{n}" for n in range(small.MOST_FAILURES)), "There is no such column.")
    history = ()
    while (reply := lead(*history)).message.calls:
        history += ran(reply, "No such column", failed=True)
    assert "Error:\nNo such column" in server.requests[-1]["messages"][-1]["content"]


def test_code_that_ignores_the_data_is_sampled_again_until_it_must_use_it(server, lead):
    server.add("print(sum([1, 2]) / 2)", "not ( python", ".a.mean()")
    assert lead().message.calls[0].raw == f"{COMMENT}result = df.a.mean()\nresult"


def test_with_no_variables_it_may_simply_answer(server, lead):
    server.add("The cell is fine.")
    assert lead(loaded=()).message.text == "The cell is fine."


def test_a_final_answer_is_held_to_the_schema(server, lead):
    server.add("df.a.mean()", '{"mean": 3}')
    lead(*ran(lead(), "3.0"), schema={"type": "object"}, final=True)
    assert [("response_format" in each) for each in server.requests] == [False, True]


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ("df = pd.read_csv('data.csv')\ndf.a.sum()", "df.a.sum()"),
        ("rows = [1]\ndf = Frame(\n  rows)\ndf.a", "rows = [1]\ndf.a"),
        ("kept = df.dropna()\ndf = kept\nlen(df)", None),
        ("df['one'] = 1\nlen(df)", None),
        ("m = np.mean(df.a)", "import numpy as np\nm = np.mean(df.a)\nm"),
        ("import numpy as np\nnp.mean(df.a)", None),
        ("not ( python", None),
    ],
)
def test_slips_in_code_are_mended(written, mended):
    assert small_code.mend(written, ("df",)) == (mended or written)


def test_when_it_starts_to_copy_a_long_message_its_answer_is_begun_for_it(server, lead):
    server.add("", " it is fine.")
    reply = lead(Message("user", "<context> " + "cells " * 100), loaded=())
    assert server.requests[0]["stop"] == ["<context> cells "]
    assert reply.message.text == "In short, it is fine."
