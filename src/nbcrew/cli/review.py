"""`nbcrew review`: many files, several at once, with an exit code for CI."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from nbcrew.errors import InputError, NbcrewError
from nbcrew.files import write_atomically
from nbcrew.flags import REVIEW_FLAGS, RUN_FLAGS, Parser, given

if TYPE_CHECKING:
    from nbcrew.api.run import Run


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

    runs, errors = _review_all(parsed)
    for file, error in errors.items():
        print(f"{file}: {error}", file=sys.stderr)
    if parsed.json:
        files = dict.fromkeys(parsed.files)
        print(json.dumps([_report(f, runs.get(f), errors.get(f)) for f in files], indent=2))
    else:
        for file, run in runs.items():
            print(_text(file, run))
    if parsed.html:
        _write_page(parsed.html, list(runs.values()))
    findings = [finding for run in runs.values() for finding in run.findings]
    findings = [finding for finding in findings if finding.verdict in (None, "refuted")]
    return 2 if errors else int(any(finding.severity == "error" for finding in findings))


def _review_all(parsed: Namespace) -> tuple[dict[str, Run], dict[str, str]]:
    from rich.console import Console
    from rich.progress import track

    from nbcrew.api.review import start_review
    from nbcrew.host import ScriptHost
    from nbcrew.runtime.options import Options

    options, host = Options.checked(**given(parsed, RUN_FLAGS)), ScriptHost({})
    files = list(dict.fromkeys(parsed.files))
    waiting = iter(files)
    runs: dict[str, Run] = {}
    going: dict[str, Run] = {}
    errors: dict[str, str] = {}

    def finish_one() -> None:
        while len(going) < parsed.j and (file := next(waiting, None)) is not None:
            try:
                run = start_review(file, parsed.execute, parsed.no_model, options, host, False)
            except NbcrewError as error:
                errors[file] = str(error)
                return
            runs[file] = going[file] = run
        while True:
            for file, run in going.items():
                if run._job.finished.done():
                    if going.pop(file).status != "done":
                        errors[file] = run.reason
                    return
            for run in going.values():
                run._join(timeout=0.001)

    console = Console(stderr=True)
    hidden = len(files) == 1 or not console.is_terminal
    for _ in track(files, "Reviewing", console=console, transient=True, disable=hidden):
        finish_one()
    return runs, errors


def _report(file: str, run: Run | None, error: str | None) -> dict[str, object]:
    findings = [
        {"kind": each.kind, "severity": each.severity, "cell": each.cell, "message": each.message}
        for each in (run.findings if run else ())
    ]
    return {"file": file, "findings": findings} | ({"error": error} if error else {})


def _text(file: str, run: Run) -> str:
    lines = [
        f"{file}{f', cell {each.cell}' if each.cell else ''}: {each.severity} "
        f"[{each.verdict or each.kind}] {each.message}"
        for each in run.findings
    ]
    lines += [f"{file}: {notice.text}" for notice in run._state.notices]
    lines.append(f"{file}: {run.text}" if run.text else "")
    if run.untraced:
        lines.append(f"These numbers appear in no output: {', '.join(run.untraced)}")
    return "".join(c for c in "\n".join(lines) if c.isprintable() or c in "\n\t")


def _write_page(path: Path, runs: list[Run]) -> None:
    from nbcrew.display import html_page

    try:
        write_atomically(path, html_page([run._state for run in runs], "Review").encode())
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}. Choose another path.") from None
