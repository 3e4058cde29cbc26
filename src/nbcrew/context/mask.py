"""Keys and passwords taken out of text, as far as they can be recognised."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from urllib.parse import quote, unquote

MASKED = "[masked]"

_PASSWORD = r"pass(?:word|wd|phrase)|(?<=_)(?:pass|pwd?)"
_KEY = r"(?:api|access|secret|private|account|license|auth)[_-]?key|secret|token|credentials?"
_PASSWORD_NAME = re.compile(rf"(?:{_PASSWORD}|^pwd?)_?\d*$", re.I)
_KEY_NAME = re.compile(rf"(?:{_KEY}|(?:^|_)key|authorization)_?\d*$", re.I)

_URL_PASSWORD = re.compile(r"://[^\s:/@'\"]{0,200}:(?P<secret>[^\s/'\"{}]{1,200})@")
_SHAPES = re.compile(
    r"(?<![\w-])(?P<secret>"
    r"sk-(?=[\w-]{0,200}[0-9A-Z])[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|gh[pousr]_\w{20,}"
    r"|github_pat_\w{20,}|glpat-[\w-]{16,}|(?:hf|gsk|npm)_[A-Za-z0-9]{25,}|xox[abeprs]-[\w-]{10,}"
    r"|A[KS]IA[0-9A-Z]{16}\b|AIza[\w-]{25,}|ya29\.[\w-]{20,}|pypi-AgE[\w-]{20,}|dapi[0-9a-f]{32}"
    r"|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)"
)
# Each is tried only on text that holds one of its cues, in lower case.
_IN_TEXT = [
    (cues.split(), re.compile(pattern))
    for cues, pattern in [
        ("://", _URL_PASSWORD.pattern),
        ("private", r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?P<secret>(?:[\w+/=\s\\:,]|-(?!-))+)"),
        ("bearer", r"(?i)\bbearer (?P<secret>(?=[\w.~+/-]{0,99}\d)[\w.~+/=-]{16,})"),
        # Quoted after its name, as in code, JSON and YAML.
        (
            "pass pw",
            rf"(?i)(?:{_PASSWORD})['\"]?\]? ?[:=] ?(['\"])(?P<secret>[^\s'\"{{]{{4,200}})\1",
        ),
        # Bare after its name, as in connection strings and environment files.
        ("pass pwd", r"(?:PASSWORD|[;?&] ?(?i:password|pwd))=(?P<secret>[^\s;&'\"{$]{4,200})"),
        (
            "key secret token credential",
            rf"(?i)(?:{_KEY})['\"]?\]?(?: ?[:=] ?['\"]|=|: )"
            r"(?P<secret>(?=[a-z_+/-]{0,99}\d)(?![\d.e+-]+(?![\w/]))[\w+/=-]{12,200})(?![\w(.\[])",
        ),
    ]
]
_STEM = 16  # a secret that was cut short is still known by this many characters


def is_secret(name: object, value: object) -> bool:
    """Whether a value so named is a credential, and not a join key or a tokenizer's token."""
    if not isinstance(name, str) or not isinstance(value, str) or not value:
        return False
    if _PASSWORD_NAME.search(name):
        return name != "PWD"
    if not _KEY_NAME.search(name) or not 8 <= len(value) <= 8192:
        return False
    if re.search(r"api_?key|secret", name, re.I):
        return True
    letters_and_digits = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    if name.lower().endswith("key"):
        return bool(letters_and_digits) and len(value) >= 20
    return bool(letters_and_digits) or len(value) >= 20


class Mask:
    """Call it on text. It knows the secrets that were set when it was made."""

    def __init__(self, environ: Mapping[str, str], variables: Mapping[str, object]) -> None:
        found = {*_secrets(environ, 0), *_secrets(variables, 2)}
        # A shorter one would blank out ordinary words and numbers.
        found = {secret for secret in found if len(secret) >= 6}
        forms = {f for s in found for f in (s, quote(s, "", errors="replace"), repr(s)[1:-1])}
        self._secrets = sorted(forms, key=lambda secret: (-len(secret), secret))

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASKED)
        for secret in self._secrets:
            if len(secret) > _STEM and secret[:_STEM] in text:
                text = re.sub(re.escape(secret[:_STEM]) + r"[\w+/=.-]*", MASKED, text)
        lower = text.lower()
        for cues, pattern in _IN_TEXT:
            if any(cue in lower for cue in cues):
                text = pattern.sub(_blank, text)
        return _SHAPES.sub(_blank, text)


def _blank(match: re.Match[str]) -> str:
    start, end = (index - match.start() for index in match.span("secret"))
    return match[0][:start] + MASKED + match[0][end:]


def _secrets(named: Mapping[str, object], depth: int) -> Iterator[str]:
    for name, value in list(named.items()):
        if type(value) is dict and depth:
            yield from _secrets(dict(islice(value.items(), 100)), depth - 1)
        elif type(value) is str and len(value) <= 8192:
            if is_secret(name, value):
                yield value.strip().strip("'\"")
            url = _URL_PASSWORD.search(value)
            # Learning postgres:postgres@ would hide the name of the database everywhere.
            if url and value.count(url["secret"]) == 1:
                yield from (url["secret"], unquote(url["secret"]))
