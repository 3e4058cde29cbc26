"""What in a text is no claim: code, names, references, dates, citations and conventions."""

from __future__ import annotations

import re

_FENCE = re.compile(
    r"^[ \t>]*(?P<fence>```+|~~~+)(?P<language>[^\n`]*)\n(?P<body>.*?)(?:^[ \t>]*(?P=fence)|\Z)",
    re.MULTILINE | re.DOTALL,
)
_FINE_SPACE = re.compile(r"(?<!\d)[\u00a0\u2009\u202f]|[\u00a0\u2009\u202f](?!\d{3})")
_INLINE = re.compile(r"`[^`\n]+`")
_CODE = re.compile(r"[A-Za-z_]{2}\w?[(\[]|\w\w=[^ ]|^import |[=!]=|--\w", re.MULTILINE)
_OUTPUT_LANGUAGES = {"text", "txt", "plaintext", "output", "console", "json", "csv", "markdown"}

_INDEX = r"#?\d{1,3}(?!\d|[.,]\d{3}|\.\d| ?%)"
_LEVEL = r"(?:0?\.(?:10?|05|01|001)|(?:10|5|1) ?\\?%)(?!\d)"
_MONTH = (
    r"(?:(?:jan|feb)(?:r?uary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|(?:sept?|oct|nov|dec)(?:ember|ober)?)\.?"
)
_SOFTWARE = (
    r"c?python|pandas|numpy|scipy|statsmodels|scikit-learn|sklearn|matplotlib|seaborn|polars"
    r"|pytorch|tensorflow|keras|cuda|spark|jupyter\w*|stata|spss|lme4|ubuntu"
)
_VERSION = r"\d+(?:\.\d+)*"
_NO_CLAIM = re.compile(
    "|".join(
        [
            # Addresses, markup, file names, dates, times and versions.
            r"\b(?:https?://|www\.|doi:)\S+|\]\([^)\]\s]*\)",
            r"</?[a-z][a-z0-9]*(?: [^<>\n]*=[^<>\n]*)>",
            r"&#?\w{1,8};|(?<![\w/-])[\w/-]+\.(?:csv|tsv|py|ipynb|q?md|json|txt|parquet|xlsx?)\b",
            r"\b\d{4}[- ]?Q[1-4]\b|\bQ[1-4] \d{4}\b|(?<=\b(?:19|20)\d\d)[-–/]\d\d\b(?![-/.]\d)",
            r"\b\d{4}-\d\d-\d\d\b|\b\d\d?/\d\d?/\d{4}\b|\b\d\d?:\d\d(?::\d\d)?\b",
            r"\b\d+(?:\.\d+){2,}",
            rf"\b{_MONTH} (?:\d\d?(?:st|nd|rd|th)?,? )?(?:19|20)\d\d\b",
            rf"\b\d\d? {_MONTH} \d{{4}}\b",
            rf"\b(?:{_SOFTWARE}|versions?|release|v\.)[ (]{{0,2}}(?:[<>=≥]=? ?)?{_VERSION}"
            rf"(?:(?:, |,? and | or |[-–]| to )\d+\.{_VERSION})*",
            r"\b(?:RFC|PEP|ISO|ISBN|PMID|arXiv|CC[- ]BY[-A-Z]*)[ :]\d[\d./-]*",
            # List numbers, numbered headings, footnotes and citations.
            r"^[ \t>*_-]*\(?\d{1,3}[.)][*_]*(?=\s)|^#+ [*_]*\d+(?:\.\d+)*[.):]?(?= )",
            r"(?<=[:;.,|] )\(\d\)(?= [a-z|])|(?<=and )\(\d\)(?= \w)|(?<![\w@])\[\^?\d\d?\]",
            r"#\d+(?:[-–]\d+)?",
            r"\bet al\.?,? \(?\d{4}|(?-i:\b[A-Z][a-z]+(?:'s)?,? \((?:19|20)\d\d[a-c]?[,)])",
            r"(?-i:(?:\(|; |& | and )[A-Z][a-z]+,? (?:19|20)\d\d[a-c]?(?=[,;)]))",
            r"(?:\b(?:pp|vol|no|eq|ch|sec)\.|(?<=, )p\.|§) ?\(?\d+(?:[-–.]\d+)*|\[@[^\]\n]{1,80}\]",
            r"(?<=[.:;] )\d\)(?= )|^[ *_]*\d(?= [—–] )",
            r"\b\d (?:\w+ )?(?:problems|things|issues|reasons|caveats|concerns|suggestions)\b",
            # References to parts of the notebook, the run or the text.
            r"\b(?:in|out) ?\[\d+\]",
            r"\b(?:cell|step|line|turn)s? " + rf"{_INDEX}(?:(?:, ?|,? and |[-–]| to ){_INDEX})*",
            r"\b(?:figure|fig\.|table|section|chapter|equation|page|appendix) \d+(?:\.\d+)*",
            r"\b(?:finding|claim|issue|point|model|option|question|part|type|class|cluster|group"
            rf"|fold|phase|level|row|lag|top|seed|stage|wave|quartile|decile|column"
            rf"|specification|priority|recommendation|hypothesis|problem|note)[ -]{_INDEX}",
            r"(?-i:\b(?:Check|Test|Fix|Run)) \d(?![\d%]|[.,]\d)|\b(?:top|bottom) \d\d? ?%",
            r"\b(?:first|last) \d+ (?:rows|lines|columns)\b|\bcells? \[\d+\]",
            r"\b(?:models|columns|equations?|specifications?) \(?\d\)?"
            r"(?:(?:, | and |[-–])\(?\d\)?)*(?![\d.])",
            # Names and notation: GPT-3.5, COVID-19, R^2, 25th, 2D, 1990s, 5-fold, 2x2.
            r"(?<![\w.-])(?-i:[A-Za-z]{1,20}[A-Z])[a-z\d]{0,20}[-/]\d+(?:\.\d+)?(?![\d.]*%)[\w-]*",
            r"(?<![\w.-])[a-z][a-z\d]{2,20}-\d+\.\d+(?:[bm]\b|-\d*[a-z][\w-]*)",
            r"(?<=[a-z])(?<![\d.]e)-\d+(?![\d%]|[.,]\d)",
            r"(?<=[a-z)}])(?:\^\{?|\*\*|_\{)\d\b(?!\.\d)",
            r"\b\d+(?:\.\d)?(?:st|nd|rd|th)\b|\b\d-?d\b|\b\d{3}0s\b|\b\d ?[x×] ?\d\b(?![.,]\d)",
            r"\b\d+-(?:fold (?:cross|cv)|way|sided|tailed|sample t|unit|dimensional)",
            r"\b(?:units? (?:is|of|are)|in|per) 10(?:\^\{?\d+|[¹²³⁴-⁹])",
            r"\b\d+-(?:point|item) (?:scale|likert)",
            r"\b[01](?:[-–]| to )\d+ (?:\w+ )?scale|\bscale (?:of|from) [01](?:[-–]| to )\d+",
            r"(?-i:\b(?:[A-Z]{2,7}|I))(?:\(\d\d?(?:, ?\d\d?){0,3}\)(?! ?=))+",
            r"\b\d+-(?:day|week|month|year|step)s?[- ](?:ahead|rolling|moving|window|lag|horizon)",
            # Conventions: levels, units of a slope, null values and rules of thumb.
            r"\b(?:80|89|9\d)(?:\.\d)? ?\\?%[ *-]*(?:[\w-]+ )?"
            r"(?:CIs?\b|HDI|confidence|credible|intervals?\b)",
            r"\b(?:confidence(?: level)?|CI) (?:of |at |\()9[059] ?%",
            rf"(?:\balpha|α|\b(?:level|threshold|cut-?off))(?: of| is|:)? ?=? ?{_LEVEL}",
            rf"(?<![\d.])(?:{_LEVEL}|0?\.50?) (?:significance|level|threshold|cut-?off)",
            rf"\b(?:significant|significance) at (?:the )?(?:p ?< ?)?{_LEVEL}",
            r"\b(?:per|each|every|an?) (?:additional |extra )?[$€£]?10*(?:,000)*(?![\d]|[.,]\d)",
            r"\b(?:differ\w* from|includes?|excludes?|contains?|cross(?:es)?|spans?|close to|near)"
            r" [01](?![\d%]|[.,]\d| [a-z]+s\b)",
            r"\bbetween 0 and 1\b(?![.,]\d)|\b0/1\b|\b[6-9][05][/:-][1-4][05] (?=split|train)",
            r"\b(?:1\.5|3) ?(?:[x×*]|times)? ?(?:the )?IQR|\b[14]/n\b",
            r"\b\d\d? ?% (?:trimmed|winsori|power)",
            r"(?<![\d.])(?:[123]|1\.96) ?[x×]? ?(?:S[DE]s?\b|σ|sigma|standard (?:dev|err))",
            r"\b(?:rule of thumb|(?:usual|conventional|common|customary) \w+)"
            r" (?:of|is) \d+(?:\.\d+)?",
        ]
    ),
    re.IGNORECASE | re.MULTILINE,
)


def without_code(text: str) -> str:
    """`text` with its code blanked out, and every other character where it was."""

    def fence(match: re.Match[str]) -> str:
        language = match["language"].strip().lower()
        is_code = language not in _OUTPUT_LANGUAGES if language else _CODE.search(match["body"])
        return _blank(match) if is_code else match[0]

    def inline(match: re.Match[str]) -> str:
        return _blank(match) if _CODE.search(match[0]) else match[0]

    return _INLINE.sub(inline, _FENCE.sub(fence, text))


def only_claims(text: str) -> str:
    """`text` with all that blanked out, and every other character where it was."""
    text = _FINE_SPACE.sub(" ", text).replace("\u2011", "-")
    return _NO_CLAIM.sub(_blank, without_code(text))


def _blank(match: re.Match[str]) -> str:
    # Not spaces, or the words before the gap would seem to qualify the number after it.
    return "\0" * len(match[0])
