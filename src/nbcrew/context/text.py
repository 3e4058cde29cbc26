"""Text made short, and made the same on every run so that replay finds it."""

import re
from collections.abc import Iterable

_ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_GAP = re.compile(r"[\s,]")
_TEMP = r"(?:/tmp|\$TMPDIR|(?:/private)?/var/folders/[\w/+-]{1,80}?/T|\\Temp)[/\\]"
_ENCODED = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{60,}(?:\r?\n[A-Za-z0-9+/]{60,})*={0,2}")

_ENVIRONMENT = r"(?<![^\s\"'(])(?:[A-Z]:|~)?[/\\][^\s\"']{0,300}[/\\](?:site|dist)-packages[/\\]"
# From one cell of a table to the next, as text, CSV, LaTeX or HTML.
_NEXT_CELL = r"(?:  [ ,&]*| *\} +& +| *</t[hd]> +<td> *)"
_QUOTED = r"'[^'\\\n]*'"
_PRINTED_SET = re.compile(rf"\{{{_QUOTED}(?:, {_QUOTED})+\}}")

# Each rule is tried only on text that holds its cue, since most text holds none. Each is narrow:
# what it takes from real data, the model can't read, and a change there would replay.
_UNSTEADY = [
    (cue, re.compile(pattern), replacement)
    for cue, pattern, replacement in [
        ("0x", r"(?i) at 0x(?:[0-9a-f]{6,}(?=>)|(?:0000)?[0-9a-f]{9,12}\b)", ""),
        # The two kinds of statsmodels summary, and that of lifelines.
        (
            "Time:",
            rf"(?s)Date:{_NEXT_CELL}\w{{3}}, \d\d,? \w{{3}},? \d{{4}}(.{{1,600}}?)"
            rf"Time:{_NEXT_CELL}\d\d:\d\d:\d\d",
            r"Date: -\1Time: -",
        ),
        (
            "Date:",
            rf"Date:{_NEXT_CELL}\d{{4}}-\d\d-\d\d \d\d:\d\d(?=</td>| [ &]*\w[\w .()-]*: |  +\n)",
            "Date: -",
        ),
        ("time fit was run", r"(time fit was run =) .*", r"\1 -"),
        # Timings of IPython, tqdm, scikit-learn, joblib and Keras.
        ("Wall time:", r"(?m)^(CPU times|Wall time): .*", r"\1: -"),
        ("<", r" ?\[[\d:]+<[\d:?]+, +[\d.?]+ ?\w*/\w+[^\]\n]{0,200}\]", ""),
        ("[CV", r"(?m)^(\[CV.*total time=) *[\d.]+(?:s|min)$", r"\1-"),
        ("[Parallel(", r"(?m)^(\[Parallel\(.*\| elapsed:).*", r"\1 -"),
        ("s/step", r" \d+s \d+[mu]?s/step", ""),
        ("In", r"\b(Cell|Input) In ?\[\d+\]", "Cell"),
        ("<ipython-", r"<ipython-input-\d+-\w+>", "<cell>"),
        ("ipykernel_", rf"(?:{_TEMP})?ipykernel_\d+[/\\]\d+\.py", "<cell>"),
        ("tmp", rf"{_TEMP}tmp[a-z0-9_]{{8}}", "<temp>"),
        # A warning or a traceback names the environment, which each teammate keeps elsewhere.
        ("-packages", rf"{_ENVIRONMENT}(?=\S{{1,200}}\.py[:\"])", ""),
    ]
]


def plain(text: str) -> str:
    """What a terminal would leave on screen: no colours, and a progress bar's last state."""
    text = _ANSI.sub("", text)
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))


def steady(text: str) -> str:
    """Without the clocks, addresses, temporary paths and encoded blobs that vary between runs."""
    text = _ENCODED.sub(_unless_readable, plain(text))
    for cue, pattern, replacement in _UNSTEADY:
        if cue in text:
            text = pattern.sub(replacement, text)
    return _PRINTED_SET.sub(_sorted_set, text)


def _sorted_set(match: re.Match[str]) -> str:
    """Each kernel prints a set of strings in an order of its own."""
    return "{" + ", ".join(sorted(re.findall(_QUOTED, match[0]))) + "}"


def _unless_readable(match: re.Match[str]) -> str:
    run = match[0]
    # Digests and long numbers use one case or none, and gene sequences no digit.
    is_base64 = len(run) >= 200 and all(re.search(kind, run) for kind in ("[a-z]", "[A-Z]", r"\d"))
    return "[base64 left out]" if is_base64 else run


def clip(text: str, limit: int) -> str:
    """At most `limit` characters: the head and the tail, with a note of what lies between."""
    if len(text) <= limit:
        return text
    note = "\n[… {:,} characters left out …]\n"
    room = limit - len(note.format(len(text)))
    if room < 2:
        return text[: max(limit, 0)]
    head, tail = room * 2 // 3, len(text) - (room - room * 2 // 3)
    # Between words if it can be: half a number misleads, and half a key escapes the mask.
    if gap := _GAP.search(text[max(head - 200, 0) : head + 1][::-1]):
        head -= gap.start()
    if gap := _GAP.search(text, tail - 1, tail + 200):
        tail = gap.end()
    return text[:head] + note.format(tail - head) + text[tail:]


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = re.sub(r"\s*\n\s*", " ", text[: limit * 4])
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def fitting(items: Iterable[str], budget: int) -> list[str]:
    """The first items that fit in `budget` bytes, separators included. The rest aren't made."""
    kept = []
    for item in items:
        if (budget := budget - size(item) - 2) < 0:
            break
        kept.append(item)
    return kept


def listing(items: Iterable[str], total: int, budget: int, separator: str = ", ") -> str:
    """As many of `total` items as fit, and how many didn't."""
    kept = fitting(items, budget)
    if len(kept) < total:
        kept.append(f"… {total - len(kept):,} more")
    return separator.join(kept)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
