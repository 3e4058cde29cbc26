"""`nbcrew review`: many files, several at once, with an exit code for CI."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from nbcrew.files import print_text, printable
from nbcrew.flags import REVIEW_FLAGS, RUN_FLAGS, Parser, given

if TYPE_CHECKING:
    from nbcrew.api.reviews import Report


def review(words: list[str]) -> int:
    parser = Parser(prog="nbcrew review")
    parser.add_argument("files", metavar="FILE", nargs="+", help="an .ipynb, .qmd or .md file")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.add_argument("--html", metavar="OUT", type=Path, help="write the reviews as one page")
    parser.add_argument("-j", metavar="N", type=int, default=1, help="files to review at once")
    parser.add_flags(REVIEW_FLAGS | RUN_FLAGS)
    parsed = parser.read(words)
    if parsed.j < 1:
        parser.error("-j needs a number above zero")
    # `--html *.ipynb` would otherwise write the page over the first notebook.
    if parsed.html and parsed.html.suffix.lower() not in (".html", ".htm"):
        parser.error(f"--html needs a name that ends in .html, not {str(parsed.html)!r}")

    from nbcrew.api.reviews import review_files, write_page
    from nbcrew.runtime.options import Options

    options = Options.checked(**given(parsed, RUN_FLAGS))
    with _progress(len(set(parsed.files))) as advance:
        reports = review_files(
            parsed.files, parsed.execute, parsed.no_model, options, parsed.j, advance
        )
    if parsed.json:
        print(json.dumps([_as_json(report) for report in reports], indent=2))
    else:
        for report in reports:
            for line in _lines(report, options.dry_run):
                print_text(line)
    for trouble in _troubles(reports):
        print(printable(trouble), file=sys.stderr)
    if parsed.html:
        write_page(parsed.html, reports)
    if any(report.error for report in reports):
        return 2
    return int(any(each.severity == "error" for report in reports for each in report.reproduced))


@contextmanager
def _progress(total: int) -> Iterator[Callable[[Report], None]]:
    if not sys.stderr.isatty():
        yield lambda report: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    # Drawn only when a file ends, or it would write over a question that waits for its answer.
    with Progress(
        *columns,
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task("Reviewing", total=total)
        yield lambda report: bar.update(task, advance=1, refresh=True)


def _as_json(report: Report) -> dict[str, object]:
    findings = [
        {"kind": each.kind, "severity": each.severity, "cell": each.cell, "message": each.message}
        | ({"verdict": each.verdict} if each.verdict else {})
        for each in report.findings
    ]
    error = {"error": report.error} if report.error else {}
    return {"file": report.file, "findings": findings, **error}


def _lines(report: Report, dry_run: bool) -> Iterator[str]:
    file, reproduced = report.file, dict.fromkeys(report.reproduced)
    for each in sorted(report.findings, key=lambda each: each not in reproduced):
        standing = each.verdict if each.verdict == "supported" else "open"
        tag = ("reproduced" if each in reproduced else standing) if each.verdict else each.kind
        place = f"{file}, cell {each.cell}" if each.cell else file
        yield f"{place}: {each.severity} [{tag}] {each.message}"
    if not (report.findings or report.error):
        yield f"{file}: No findings."
    if dry_run and report.state.children:
        yield report.state.text
    elif (memo := report.memo) and memo.text:
        yield f"{file}: {memo.title}: {memo.text}"
        if untraced := [number.written for number in memo.numbers if number.source is None]:
            yield f"These numbers appear in no output: {', '.join(untraced)}"


def _troubles(reports: list[Report]) -> Iterator[str]:
    """Warnings and errors. One that many files share, such as a missing key, is said once."""
    files: dict[str, list[str]] = {}
    for report in reports:
        notices = (notice for run in report.state.walk() for notice in run.notices)
        warnings = [notice.text for notice in notices if notice.level == "warning"]
        for text in dict.fromkeys(filter(None, [*warnings, report.error])):
            files.setdefault(text, []).append(report.file)
    for text, (first, *others) in files.items():
        yield f"{first}{f' and {len(others)} more' if others else ''}: {text}"
