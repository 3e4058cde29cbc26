"""Leaks from test rows into training, judged from what each model was fitted and tested on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from nbcrew.audit import fixes
from nbcrew.audit.flow.interpreter import follow
from nbcrew.audit.flow.rows import (
    Rows,
    apart,
    contains,
    cuts_of,
    ranges_overlap,
    reaches,
    resplit,
    sources_of,
)
from nbcrew.audit.flow.values import Draw, Fit, Mark, Record, Trial
from nbcrew.audit.parsing import Code, list_cells
from nbcrew.events import Finding, Severity, severity_rank


class _Overlap(NamedTuple):
    cause: str
    severity: Severity = "warning"
    fair_beside_a_test: bool = False  # of the same kind of model, or where none is expected


_TEST_SET_INCLUDED = _Overlap("on all the rows, these included", "error")
_PART_INCLUDED = _Overlap("on all the rows, these included", fair_beside_a_test=True)
_SAME_ROWS = _Overlap("on these same rows, and is never scored on others", fair_beside_a_test=True)
_WHOLE_TABLE = _Overlap(
    "on part of these rows, and never scored on the rest alone", "warning", True
)
_REDRAWN = _Overlap("on a different draw from the same table, which holds many of these rows")
_RANGES = _Overlap("on a range of rows that overlaps this one", fair_beside_a_test=True)


def check_leaks(codes: list[Code]) -> list[Finding]:
    record, unfinished = follow((code.cell.position, code.tree) for code in codes if code.tree)
    findings = [*_marks_that_leak(record), *_scores_on_training_rows(record)]
    findings += map(_unseeded, record.unseeded)
    if unfinished:
        message = f"Too intricate for the audit to follow to the end: {list_cells(unfinished)}."
        findings.append(Finding("unparsed-cell", "note", message, unfinished[0]))
    # One cause shows up in every model that follows it: keep the worst for each cell.
    worst: dict[tuple[str, int | None], Finding] = {}
    for finding in sorted(findings, key=severity_rank):
        worst.setdefault((finding.kind, finding.cell), finding)
    return list(worst.values())


def _unseeded(draw: Draw) -> Finding:
    by_numpy = draw.what.islower() and draw.what not in ("train_test_split", "sample", "resample")
    remedy = "Call `np.random.seed` first." if by_numpy else "Pass `random_state`."
    message = f"`{draw.what}` has no seed, so each run tests on different rows. {remedy}"
    return Finding("unseeded-split", "note", message, draw.cell, fix=fixes.seeded(draw, by_numpy))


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
                word = _copied_rows if mark.kind == "copied" else _learned_from_test
                yield replace(word(mark, trial), fix=fixes.in_pipeline(mark, fit, trial))


def _leaks(mark: Mark, fit: Fit, trial: Trial, tested_apart: set[Rows]) -> bool:
    # Folds inside a training set leave the final test clean. They are reported only where they
    # give a score of their own, and one that is far off.
    harmless = trial.inner == "tuning" or (mark.kind == "learned" and not mark.supervised)
    if trial.inner and harmless and (mark.rows in tested_apart or _split_off(mark.rows)):
        return False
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
    # A model that fills in a column is not being tested.
    return parting != {"missing"} or len(sources_of(trial.rows)) > 1


def _split_off(rows: Rows) -> bool:
    return any(cut.kind == "split" for cut in cuts_of(rows))


def _has_test(fit: Fit, explicit: bool = False) -> bool:
    """It is scored on other rows, or predicts held-out ones, presumably to score them."""
    return any(
        apart(fit.rows, trial.rows) or any(not _overlap(fit, trial, rows) for rows in trial.scored)
        for trial in fit.trials
        if not (explicit and trial.inner)
    )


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


def _overlap(fit: Fit, trial: Trial, scored: Rows) -> _Overlap | None:
    """How the rows that were scored come to be among those that were fitted."""
    trained, tested = cuts_of(fit.rows), cuts_of(scored)
    extra = tested - trained
    if resplit(fit.rows, scored):
        return _REDRAWN
    if contains(fit.rows, scored):
        # A draw with replacement leaves rows out, and a mask or a lookup may be choosing those.
        drawn = any("replacement" in mark.what for mark in fit.marks - trial.marks)
        if drawn and any(cut.kind in ("mask", "other") for cut in extra):
            return None
        held_out = {cut.kind for cut in extra if cut.side == 1}
        if "split" in held_out:
            return _TEST_SET_INCLUDED
        return _PART_INCLUDED if held_out & {"sample", "slice"} else _SAME_ROWS
    if contains(scored, fit.rows):
        divided = any(cut.kind in ("split", "sample", "slice") for cut in trained - tested)
        return _WHOLE_TABLE if divided else None
    return _RANGES if ranges_overlap(fit.rows, scored) else None


def _scores_on_training_rows(record: Record) -> Iterator[Finding]:
    tested = {fit.model for fit in record.fits if _has_test(fit)}
    for fit in record.fits:
        goes_on = any(not t.scored and not contains(fit.rows, t.rows) for t in fit.trials)
        for trial in fit.trials:
            found = {_overlap(fit, trial, rows) for rows in trial.scored}
            for overlap in sorted(filter(None, found)):
                if overlap.fair_beside_a_test and (fit.model in tested or not fit.supervised):
                    continue
                mild = overlap is _SAME_ROWS and (goes_on or fit.model == "LinearRegression")
                message = (
                    f"The model scored here was fitted in #{fit.cell} {overlap.cause}, so the "
                    "score doesn't say how it does on new data. Score it on rows that are held out."
                )
                severity = "note" if mild else overlap.severity
                yield Finding(
                    "overlap-leak", severity, message, trial.cell, fix=fixes.by_folds(fit)
                )
