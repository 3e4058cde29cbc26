"""One field's value, checked. Each reader raises InputError with what the field should be."""

import math
import re
from collections.abc import Callable, Iterable
from typing import Any

from nbcrew.errors import InputError, did_you_mean

THINKING_LEVELS = ("off", "minimal", "low", "medium", "high", "xhigh", "max")
Reader = Callable[[Any], Any]


def squash(word: str) -> str:
    """One spelling for `max_turns`, `maxTurns` and `max-turns`."""
    return word.lower().replace("_", "").replace("-", "")


def is_null(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.lower() in ("", "~", "null"))


def text(value: object) -> str:
    if not isinstance(value, str):
        raise InputError("should be text. Put it in quotes.")
    return value.strip()


def line(value: object) -> str:
    return " ".join(text(value).split())


def mapping(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError("should be `name: value` pairs. Indent them under it.")
    return value


def items(value: object) -> tuple[str, ...]:
    """A list, or text with commas."""
    if is_null(value):
        return ()
    if isinstance(value, str):
        value = re.split(r",(?![^()]*\))", value)
    if not isinstance(value, list | tuple | set) or not all(isinstance(v, str) for v in value):
        raise InputError("should be a list of names. Write it as [a, b].")
    return unique(each.strip() for each in value if each.strip())


def unique(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(words))


def amount(value: Any) -> float:
    try:
        number = float(value.removeprefix("$") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        number = math.nan
    if not 0 < number < math.inf:
        raise InputError("should be a number above zero. Write it without units.")
    return number


def count(value: object) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", str(value) if isinstance(value, str | int) else ""):
        raise InputError("should be a whole number above zero.")
    return int(str(value))


def one_of(*choices: str) -> Reader:
    def read(value: object) -> str:
        word = text(value).lower()
        word = "off" if word in ("false", "no", "none") and "off" in choices else word
        if word not in choices:
            raise InputError(
                f"can't be {word!r}.{did_you_mean(word, choices)} Use one of {', '.join(choices)}."
            )
        return word

    return read


def url(value: object) -> str:
    if not re.fullmatch(r"https?://\S+", text(value)):
        raise InputError("should be an address that starts with http:// or https://.")
    return text(value)


def variable_name(value: object) -> str:
    # The value is not echoed: people paste the key itself here.
    if not text(value).isidentifier():
        raise InputError("should be the name of an environment variable, not the key itself.")
    return text(value)


def slug(name: str) -> str:
    """A name that can be typed on a magic's line."""
    if re.fullmatch(r"\w[\w-]*", name):
        return name
    return "_".join(re.findall(r"\w[\w-]*", name.lower()))


def first_sentence(body: str) -> str:
    """A description for a file that gives none."""
    lines = [each.strip() for each in body.splitlines()[:40] if each.strip()]
    prose = [each for each in lines if each[0].isalpha()] or [each.strip("# ") for each in lines]
    return re.split(r"(?<=[.!?])\s", prose[0])[0][:200] if prose else ""
