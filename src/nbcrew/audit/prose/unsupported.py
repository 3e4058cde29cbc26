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
_PASTED = re.compile(r"(```|~~~).*?(?:\1|\Z)|\$\$.*?\$\$|<!--.*?-->", re.DOTALL)
_COMMENT = re.compile(r"(?:^|\s)# .*")
_SENTENCE_END = re.compile(r"(?<!\bal\.)(?<!e\.g\.)(?<=[.!?])\s+|\n\s*\n|\n(?=\s*[-*|#])")
# A sentence that supposes, instructs or cites doesn't report this notebook's results.
_NO_RESULT = re.compile(
    r"\b(?:if|suppose|imagine|assum\w+|let'?s|say|for (?:example|instance)|e\.g|would|should"
    r"|typically|usually|according to|et al|licen[sc]e\w*|copyright)\b|https?://|\[@",
    re.IGNORECASE,
)
_NAMES_A_RESULT = re.compile(
    r"\b(?:n|mean|average|median|total|slope|coefficient|difference|rmse|mae|mse|aic|bic"
    r"|accuracy|precision|recall|auc|score|correlation|[rp])\b"
    r"[^.\d]{0,40}\Z",
    re.IGNORECASE,
)
_NAMES_A_COUNT = re.compile(r"\** (?:[a-z]+ )?(?:[a-z]{2,}[^\Wsu]s|people|children|(?:wo)?men)\b")


def check_support(notebook: Notebook) -> Iterator[Finding]:
    code = [cell for cell in notebook.cells if cell.kind == "code"]
    evidence = Evidence()
    # The code counts too: the text may describe a setting, such as a test set of 20%.
    shown = [f"{cell.output_text}\n{_COMMENT.sub('', cell.source)}" for cell in code]
    evidence.add("\n".join(shown), "notebook")
    for cell in notebook.cells:
        if cell.kind != "markdown" or not (missing := _unsupported(cell.source, evidence)):
            continue
        if not any(each.outputs for each in code):
            message = "The numbers in the text weren't checked: there are no outputs. Run it first."
            yield Finding(KIND, "note", message)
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
    if _NAMES_A_RESULT.search(sentence, 0, number.start):
        return True
    if abs(figure.value) < 9.5 * figure.round_unit:
        return False  # 5,000, 90% and 0.5 are more often a design or a figure of speech
    return not figure.whole or bool(_NAMES_A_COUNT.match(sentence, number.end))
