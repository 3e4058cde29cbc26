"""`unsupported-number`: a result in the text that appears in no output."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from nbcrew.audit.numbers import Evidence
from nbcrew.audit.numbers.figures import figures
from nbcrew.events import Finding, Number

if TYPE_CHECKING:
    from nbcrew.context import Notebook

KIND = "unsupported-number"
_MOST_LISTED = 6
_PASTED = re.compile(
    r"(```|~~~|\$\$).*?(?:\1|\Z)|<!--.*?(?:-->|\Z)|\A---\n.*?\n---"  # the last is front matter
    r"|(?<=\n\n)(?: {4}(?![-*+\d])[^\n]*\n?)+",  # an indented block
    re.DOTALL,
)
_COMMENT = re.compile(r"(?:^|\s)# .*")
_SENTENCE_END = re.compile(r"(?<!\bal\.)(?<!e\.g\.)(?<=[.!?])\s+|\n\s*\n|\n(?=\s*[-*|#])")
# A sentence that supposes, instructs or cites doesn't report this notebook's results.
_NO_RESULT = re.compile(
    r"\b(?:if|suppose|imagine|assum\w+|let'?s|say|for (?:example|instance)|e\.g|would|should"
    r"|typically|usually|according to|et al|licen[sc]e\w*|copyright|leaderboards?|literature"
    r"|published|papers?|textbook|by default|defaults? (?:is|to|of))\b|https?://|\[@",
    re.IGNORECASE,
)
_NAMES_A_RESULT = re.compile(
    r"\b(?:n|mean|average|median|total|slope|coefficient|difference|rmse|mae|mse|aic|bic|f1|r2|loss"
    r"|accuracy|precision|recall|auc|score|correlation|[rp])\b"
    r"[^.\d]{0,40}\Z",
    re.IGNORECASE,
)
# A name and its number: "Greene 4.9", "Apache 2.0", "lme4 1.1".
_AFTER_A_NAME = re.compile(r"(?:[^.!?|*\n-] |\()(?:[A-Z]\w+|[a-z]+\d) \Z")
_A_LEVEL = re.compile(r"[<≤][\s=$*]*\Z")
_LOOK_BACK = 60
_NAMES_A_COUNT = re.compile(r"\** (?:[a-z]+ )?(?:[a-z]{2,}[^\Wsu]s|people|children|(?:wo)?men)\b")


def check_support(notebook: Notebook) -> Iterator[Finding]:
    code = [cell for cell in notebook.cells if cell.kind == "code"]
    if not code:
        return  # a text alone never had outputs
    evidence = Evidence(lenient=True)
    # The code counts too: the text may describe a setting, such as a test set of 20%.
    shown = [f"{cell.output_text}\n{_COMMENT.sub('', cell.source)}" for cell in code]
    evidence.add("\n".join(shown), "notebook")
    has_outputs = any(cell.outputs for cell in code)
    for cell in notebook.cells:
        if cell.kind != "markdown" or not (missing := _unsupported(cell.source, evidence)):
            continue
        if not has_outputs:
            message = "The numbers in the text weren't checked, since the code has no outputs."
            yield Finding(KIND, "note", f"{message} Run it, or use --execute.")
            return
        listed = ", ".join(missing[:_MOST_LISTED])
        if len(missing) > _MOST_LISTED:
            listed += f" and {len(missing) - _MOST_LISTED} more"
        message = f"The text gives {listed}, which no output shows. Compute it, or cite its source."
        yield Finding(KIND, "warning", message, cell=cell.position)


def _unsupported(source: str, evidence: Evidence) -> list[str]:
    missing = [
        number.written
        for sentence in _SENTENCE_END.split(_PASTED.sub("\n\n", source))
        if re.search(r"\d", sentence) and not _NO_RESULT.search(sentence)
        for number in evidence.trace(sentence)
        if number.source is None and _reads_as_a_result(number, sentence)
    ]
    return list(dict.fromkeys(missing))


def _reads_as_a_result(number: Number, sentence: str) -> bool:
    figure = next(figures(number.written))
    if figure.whole and (abs(figure.value) <= 20 or re.fullmatch(r"(19|20)\d\d", number.written)):
        return False
    before = sentence[max(0, number.start - _LOOK_BACK) : number.start]
    if figure.value in (0.05, 0.01, 0.001) and _A_LEVEL.search(before):
        return False  # often the rule and no result; `p-value` checks it against its statistic
    if _NAMES_A_RESULT.search(before):
        return True
    if _AFTER_A_NAME.search(before) and not figure.percent and figure.unit >= 0.01:
        return False
    if abs(figure.value) < 9.5 * figure.round_unit:
        return False  # 5,000, 90% and 0.5 are more often a design or a figure of speech
    return not figure.whole or bool(_NAMES_A_COUNT.match(sentence, number.end))
