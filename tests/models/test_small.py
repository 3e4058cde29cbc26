"""How a very small model is led, seen from the requests that it gets."""

import pytest

from nbcrew.errors import ModelError
from nbcrew.models import Message, Request, ToolSpec, small
from nbcrew.models.client import Client
from nbcrew.models.destination import Destination
from nbcrew.models.library import load_litellm
from nbcrew.models.small.attempts import MOST_ATTEMPTS
from nbcrew.testing import say

QUESTION = Message("user", "The mean of a?")
COMMENT = "# `df` is already loaded.\n"


@pytest.fixture
def lead(server, wait, heard, tools):
    def reply(*messages, loaded=("df",), tools=tools, **more):
        to = Destination("openai", "embedded", server.url, "key")
        client = Client(wait(load_litellm()), "local", to, embedded=True)
        request = Request("", (QUESTION, *messages), tools, loaded=loaded, **more)
        return wait(small.reply(client, request, heard))

    return reply


def ran(reply, text, failed=False):
    return reply.message, Message("tool", text, call_id=reply.message.calls[0].id, failed=failed)


def through(lead, *outputs, **more):
    """The reply after attempts that gave `outputs`. One that starts with `!` failed."""
    history = ()
    for output in outputs:
        history += ran(lead(*history, **more), output.lstrip("!"), failed=output[0] == "!")
    return lead(*history, **more)


def shown(request):
    return "\n".join(message["content"] for message in request["messages"])


@pytest.mark.parametrize("echo", ["", f"```python\n{COMMENT}"])
def test_code_is_begun_for_it_and_words_follow_two_outputs_that_agree(server, lead, echo):
    server.add(f"{echo}df.a.mean()\n", "df.a.sum() / len(df)", "It is 3.")
    assert through(lead, "3.04", "Mean: 3.0").message.text == "It is 3."
    code, again, words = server.requests
    assert code["messages"][-1] == {"role": "assistant", "content": f"```python\n{COMMENT}"}
    assert again["messages"] == code["messages"] and again["seed"] != code["seed"]
    assert f"{COMMENT}df.a.mean()\n```\nOutput:\n3.04" in shown(words)
    for request in code, words:
        assert request["stop"] == ["```"] and request["max_tokens"] and "tools" not in request
    assert words["messages"][0] == code["messages"][0]  # the cached prefix


@pytest.mark.parametrize(
    ("outputs", "believed", "doubtful"),
    [
        (["7", "3.25", "n is 9, mean 3.25"], "3.25", False),
        (["Peru, 2017", "Chile, 2017", "Chile in 2017"], "Chile, 2017", False),
        (["0.7", "1", "2"], "0.7", True),
        (["It is normal.", "It is not normal.", "not normal"], "It is not normal.", False),
        (["nan", "!KeyError", "4", "nan", "!KeyError"], "4", False),
        (["a long report " * 40], "a long report", False),
    ],
)
def test_it_answers_from_the_output_with_most_support(server, lead, outputs, believed, doubtful):
    server.add(*(f"df.a[{n}]" for n in range(len(outputs))), "So.")
    answer = through(lead, *outputs).message.text
    assert shown(server.requests[-1]).count("Output:") == 1
    assert f"Output:\n{believed}" in shown(server.requests[-1])
    assert (small.UNCONFIRMED in answer) == doubtful


def test_after_an_error_it_starts_afresh_and_never_repeats_itself(server, lead):
    server.add("df.b.mean()", "df.b.mean()", "df.a.mean()")
    second = through(lead, "!No column b")
    assert second.message.calls[0].raw.endswith("df.a.mean()")
    assert second.usage.output_tokens == 40
    assert all(each["messages"] == server.requests[0]["messages"] for each in server.requests)
    assert len({each["seed"] for each in server.requests}) == 3


def test_a_column_that_differs_only_in_case_or_spacing_is_corrected_for_it(server, lead):
    server.add("print(df['body mass'].mean(), 'mass')")
    second = through(lead, "!KeyError: 'body mass'\nDid you mean 'Body_Mass '? Its columns: a.")
    assert second.message.calls[0].raw.endswith("print(df['Body_Mass '].mean(), 'mass')")
    assert len(server.requests) == 1


def test_any_other_hint_is_written_into_its_next_reply(server, lead):
    server.add("df['mass_a']", "df['mass_b']")
    through(lead, "!KeyError: 'mass_a'\nDid you mean 'mass_b'?")
    assert server.requests[1]["messages"][-1]["content"].endswith("# Did you mean 'mass_b'?\n")


def test_words_in_its_json_are_spelt_as_they_were_printed(server, lead):
    server.add("df.a[0]", "df.a[0]", '{"place": "new york", "why": "big"}')
    answer = through(lead, "Top: New York", "New York", schema={"type": "object"}).message.text
    assert answer == '{"place": "New York", "why": "big"}'


def test_a_column_of_text_has_its_conversion_begun(server, lead):
    server.add("df['n'].mean()", "_numeric(df['n'])\ndf['n'].mean()")
    error = "!Line 2: df['n'].mean()\nTypeError: no\nA column holds text. Use pd.to_numeric."
    assert "df_copy['n'] = pd.to_numeric(df_copy['n'])" in through(lead, error).message.calls[0].raw


def test_it_may_give_a_number_where_the_schema_wants_text(server, lead):
    server.add("df.a[0]", "df.a[0]", '{"mean": 0.52}')
    schema = {"type": "object", "properties": {"mean": {"type": "string"}}}
    assert through(lead, "0.52", "0.52", schema=schema).message.text == '{"mean": "0.52"}'
    assert "number" in str(server.requests[-1]["response_format"])


def test_after_many_errors_it_is_asked_to_say_so(server, lead):
    server.add(*(f"df.b{n}" for n in range(MOST_ATTEMPTS)), "There is no such column.")
    through(lead, *["!No such column"] * MOST_ATTEMPTS)
    assert "Error:\nNo such column" in server.requests[-1]["messages"][-1]["content"]


def test_an_answer_that_runs_on_ends_at_its_last_whole_sentence(server, lead):
    server.add("df.a[0]", "df.a[0]", say("It is 3.5. That is to say, it i", finish="length"))
    reply = through(lead, "3.5", "3.5")
    assert (reply.message.text, reply.cut_off) == ("It is 3.5.", False)


@pytest.mark.parametrize("output", ["!No such column", "Mean: nan"])
def test_with_no_result_it_is_not_made_to_fill_a_schema(server, lead, output):
    server.add(*(f"df.b{n}" for n in range(MOST_ATTEMPTS)))
    with pytest.raises(ModelError, match="None of the model's code gave a result"):
        through(lead, *[output] * MOST_ATTEMPTS, schema={"type": "object"})


def test_code_that_ignores_the_data_is_sampled_again_until_it_must_use_it(server, lead):
    server.add("print(sum([1, 2]) / 2)", "not ( python", ".a.mean()")
    assert lead().message.calls[0].raw == f'{COMMENT}result = df.a.mean()\nprint("result:", result)'


def test_with_no_variables_it_may_simply_answer(server, lead):
    server.add("The cell is fine.")
    assert lead(loaded=()).message.text == "The cell is fine."


def test_a_schema_says_what_to_compute_and_holds_only_the_answer(server, lead):
    server.add("df.a.mean()", "df.a.mean()", '{"mean": 3}')
    schema = {"type": "object", "properties": {"mean": {"description": "in grams"}}}
    through(lead, "3.0", "3.0", schema=schema)
    assert "Compute and print: mean (in grams)" in shown(server.requests[0])
    assert [("response_format" in each) for each in server.requests] == [False, False, True]


def test_when_it_starts_to_copy_a_long_message_its_answer_is_begun_for_it(server, lead):
    server.add("", " it is fine.")
    reply = lead(Message("user", "<context> " + "cells " * 100), loaded=())
    assert server.requests[0]["stop"] == ["<context> cells "]
    assert reply.message.text == "In short, it is fine."


def test_the_audit_is_run_for_it_and_quoted_above_its_answer(server, lead, tools):
    menu = (*tools, ToolSpec("audit", "Check.", {}))
    first = lead(tools=menu)
    assert [(call.name, call.arguments) for call in first.message.calls] == [
        ("audit", {"target": "df"})
    ]
    history = ran(first, "- warning, slope-reversal: The slope reverses.")
    server.add("df.describe()", "It falls.")
    history += ran(lead(*history, tools=menu), "a long report " * 40)
    answer = lead(*history, tools=menu).message.text
    assert answer == (
        "**The audit found:**\n\n- The slope reverses.\n\n**The model adds:**\n\nIt falls."
    )
    assert ["slope reverses" in shown(each) for each in server.requests] == [False, True]
