from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbcrew.errors import InputError
from nbcrew.magics.line import Quoted, split
from nbcrew.magics.syntax import OPTION_FLAGS, parse

quick = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    "task",
    ["Is {x} over $5?", r"C:\new \d+", "the 'big' one's mean", 'the "big" one', "--fresh or not"],
)
def test_a_task_is_kept_as_typed(task):
    words, parsed = parse("%delegate", f'analyst df "{task}" --max-turns 3')
    assert words == ["analyst", "df", task]
    assert isinstance(words[2], Quoted)
    assert (parsed.max_turns, parsed.fresh) == (3, False)


def test_continue_takes_a_run_only_after_an_equals_sign():
    words, parsed = parse("%%agent", "analyst --continue df")
    assert (words, getattr(parsed, "continue")) == (["analyst", "df"], True)
    assert getattr(parse("%%agent", "--continue=a")[1], "continue") == "a"


def test_task_variables():
    assert split('t a="b c" n={len(x) + 1} d={ {"k": 1} } df') == [
        "t",
        "a=b c",
        "n={len(x) + 1}",
        'd={ {"k": 1} }',
        "df",
    ]


@pytest.mark.parametrize(
    ("line", "said"),
    [("a --frsh", "'--fresh'"), ('a "b', "never closed"), ("--model", "expected one argument")],
)
def test_errors_name_the_cause(line, said):
    with pytest.raises(InputError, match=said):
        parse("%delegate", line)


@quick
@given(st.lists(st.sampled_from([*OPTION_FLAGS, *"\"'={}- "]) | st.text(max_size=5)))
def test_any_line_gives_a_result_or_our_error(parts):
    with suppress(InputError):
        assert all(isinstance(word, str) for word in parse("%%agent", " ".join(parts))[0])


@quick
@given(st.text(st.characters(exclude_characters='"')))
def test_any_quoted_text_comes_back(text):
    assert split(f'a "{text}"') == ["a", text]
