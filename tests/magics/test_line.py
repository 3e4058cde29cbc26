from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbcrew import flags
from nbcrew.errors import InputError
from nbcrew.flags import RUN_FLAGS
from nbcrew.magics.line import Quoted, split
from nbcrew.magics.syntax import OWN_FLAGS, flags_of, parse
from nbcrew.runtime.options import Options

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


FLAGS = sorted({flag for magic in OWN_FLAGS for flag in flags_of(magic)})
PIECES = st.sampled_from([*FLAGS, *"\"'“”={}-@\\", "--", "-h", "nan", "9" * 5000]) | st.text(
    max_size=5
)


@settings(quick, max_examples=500)
@given(
    st.sampled_from(list(OWN_FLAGS)), st.lists(st.tuples(PIECES, st.sampled_from(["", " ", "="])))
)
def test_any_line_gives_a_result_or_our_error(magic, parts):
    with suppress(InputError):
        words, parsed = parse(magic, "".join(map("".join, parts)))
        assert all(isinstance(word, str) for word in words)
        Options.checked(**flags.given(parsed, RUN_FLAGS))


@quick
@given(st.text(st.characters(exclude_characters='"')))
def test_any_quoted_text_comes_back(text):
    assert split(f'a "{text}"') == ["a", text]
