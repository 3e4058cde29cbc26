"""Leaks from test rows into training, judged from what each model was fitted and tested on."""

from __future__ import annotations

from collections.abc import Iterator

from nbcrew.audit.flow.interpreter import follow
from nbcrew.audit.flow.rows import Rows, contains, cuts_of, reaches, resplit, sources_of
from nbcrew.audit.flow.values import Fit, Mark, Record, Trial
from nbcrew.audit.parsing import Code, list_cells
from nbcrew.events import Finding, Severity


def check_leaks(codes: list[Code]) -> list[Finding]:
    record, unfinished = follow((code.cell.position, code.tree) for code in codes if code.tree)
    findings = [*_marks_that_leak(record), *_scores_on_training_rows(record)]
    for cell, what in record.unseeded.items():
        message = f"{what} has no seed, so each run tests on different rows. Pass `random_state`."
        findings.append(Finding("unseeded-split", "note", message, cell))
    if unfinished:
        message = f"Too intricate for the audit to follow to the end: {list_cells(unfinished)}."
        findings.append(Finding("unparsed-cell", "note", message, unfinished[0]))
    # One cause shows up in every model that follows it: keep the worst for each cell.
    worst: dict[tuple[str, int | None], Finding] = {}
    for finding in sorted(findings, key=lambda f: ("error", "warning", "note").index(f.severity)):
        worst.setdefault((finding.kind, finding.cell), finding)
    return list(worst.values())


def _marks_that_leak(record: Record) -> Iterator[Finding]:
    # A split that feeds no fit that is recognised (a hand-written training loop) stands for one.
    used = {cut for fit in record.fits if fit.trials for cut in cuts_of(fit.rows)}
    unused = [fit for cut, fit in record.splits if cut not in used]
    tested_apart = {fit.rows for fit in record.fits if _has_test(fit, explicit=True)}
    reported: set[Mark] = set()
    for fit in (*record.fits, *unused):
        for trial in fit.trials:
            if contains(fit.rows, trial.rows) or contains(trial.rows, fit.rows):
                continue
            leaked = [m for m in fit.marks - reported if _leaks(m, fit, trial, tested_apart)]
            reported.update(leaked)
            for mark in sorted(leaked, key=lambda m: (m.cell, m.what)):
                yield (_copied_rows if mark.kind == "copied" else _learned_from_test)(mark, trial)


def _leaks(mark: Mark, fit: Fit, trial: Trial, tested_apart: set[Rows]) -> bool:
    if mark.kind == "copied":
        # The copies must be older than the cut that parts the training rows from the tested ones.
        parted_by = cuts_of(fit.rows) - cuts_of(trial.rows)
        return mark in trial.marks and not parted_by & cuts_of(mark.rows)
    if mark.kind != "learned" or not reaches(mark.rows, trial.rows):
        return False
    tested = cuts_of(trial.rows)
    if mark.cut and mark.cut not in tested:  # the statistic only said where to split
        return False
    parting = {cut.kind for cut in tested - cuts_of(fit.rows)}
    if parting == {"missing"} and len(sources_of(trial.rows)) == 1:
        return False  # a model that fills in a column is not being tested
    if trial.inner and not mark.supervised:
        # Folds that only guide tuning, inside a training set, leave the final test clean.
        inside = mark.rows in tested_apart or any(c.kind == "split" for c in cuts_of(mark.rows))
        return trial.inner == "validation" and not inside
    return True


def _has_test(fit: Fit, explicit: bool = False) -> bool:
    trials = (trial for trial in fit.trials if trial.scored and not (explicit and trial.inner))
    return any(not contains(fit.rows, trial.rows) for trial in trials)


def _learned_from_test(mark: Mark, trial: Trial) -> Finding:
    what = mark.what[0].upper() + mark.what[1:] if " " in mark.what else f"`{mark.what}`"
    use = "cross-validation" if trial.inner else "testing"
    remedy = (
        "Put this step in a Pipeline, so that each fold fits its own."
        if trial.inner
        else "Split first, and learn it from the training rows alone."
    )
    saw = "rows, and their targets," if mark.supervised else "rows"
    message = (
        f"{what} learns from {saw} that #{trial.cell} uses for {use}, and the model is trained "
        f"on the result, so its score may be too good. {remedy}"
    )
    severity: Severity = "error" if mark.supervised else "warning"
    return Finding("preprocessing-leak", severity, message, mark.cell)


def _copied_rows(mark: Mark, trial: Trial) -> Finding:
    message = (
        f"Rows are multiplied ({mark.what}) before they are split, so #{trial.cell} tests on "
        "copies or blends of training rows. Split first, and resample only the training rows."
    )
    return Finding("overlap-leak", "error", message, mark.cell)


def _left_out_of_bootstrap(fit: Fit, trial: Trial) -> bool:
    """A draw with replacement leaves rows out, and a mask or a lookup may be choosing those."""
    drawn = any("replacement" in mark.what for mark in fit.marks - trial.marks)
    extra = cuts_of(trial.rows) - cuts_of(fit.rows)
    return drawn and any(cut.kind in ("mask", "other") for cut in extra)


def _scores_on_training_rows(record: Record) -> Iterator[Finding]:
    # A training score is fair to show where the same kind of model also gets a real test.
    tested = {fit.model for fit in record.fits if _has_test(fit)}
    for fit in record.fits:
        if not fit.supervised:
            continue
        trained = cuts_of(fit.rows)
        for trial in (trial for trial in fit.trials if trial.scored):
            extra = cuts_of(trial.rows) - trained
            severity: Severity = "warning"
            if resplit(fit.rows, trial.rows):
                cause = "on a different draw from the same table, which holds many of these rows"
            elif not contains(fit.rows, trial.rows) or _left_out_of_bootstrap(fit, trial):
                continue
            elif any(cut.side == 1 and cut.kind in ("split", "sample", "slice") for cut in extra):
                if any(cut.kind == "split" for cut in extra):
                    severity = "error"
                elif fit.model in tested:
                    continue
                cause = "on all the rows, these included"
            elif fit.model in tested:
                continue
            else:
                cause = "on these same rows, and is never scored on others"
                elsewhere = any(not contains(fit.rows, t.rows) for t in fit.trials)
                if elsewhere or fit.model == "LinearRegression":
                    severity = "note"
            message = (
                f"The model scored here was fitted in #{fit.cell} {cause}, so the score doesn't "
                "say how it does on new data. Score it on rows held out from fitting."
            )
            yield Finding("overlap-leak", severity, message, trial.cell)
