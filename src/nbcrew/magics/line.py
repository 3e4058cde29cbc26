"""A magic's line as words. Unlike a shell, it keeps backslashes, and knows what was quoted."""

import re

from nbcrew.errors import InputError

# A quote closes only at the end of a word, and not if it was opened inside: no escapes are needed.
_INNER = r"""(?<=[\s(])"[^\s"][^"]*\""""
_WORD = re.compile(
    rf"""(?P<key>[\w-]+=)?(?:"(?P<double>(?:{_INNER}|(?!{_INNER}).)*?)\""""
    r"""|'(?P<single>.*?)'|“(?P<curly>.*?)”)(?=\s|$)"""
    r"""|(?P<expression>\w+=\{.*?\})(?=\s+(?:--|\w+=)|\s*$|\s+[^{}]*$)"""
    r"""|(?P<bare>\S+)""",
    re.S,
)


class Quoted(str):
    """A word that was typed in quotes: the task, unless it starts like a path."""

    @property
    def is_path(self) -> bool:
        return bool(re.match(r"\.{1,2}[/\\]|~/|/|[A-Za-z]:[/\\]|\\\\", self))


def split(line: str) -> list[str]:
    words: list[str] = []
    for match in _WORD.finditer(line):
        if bare := match["bare"]:
            if bare[0] in "\"'“":
                raise InputError(f"The quote before {bare[1:30]!r} is never closed. Close it.")
            words.append(bare)
        elif match["expression"]:
            words.append(match["expression"])
        else:
            text = match["double"] or match["single"] or match["curly"] or ""
            words.append(Quoted((match["key"] or "") + text))
    return words
