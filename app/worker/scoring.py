"""Cross-validation of the rule that would be served, and of the search that chooses it."""

import contextlib
import json
import math
import time
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from app.errors import InvalidInput, Refusal
from app.jobs import nesting, parts, search
from app.jobs.inputs import learned_from
from app.jobs.schemas import Trial
from app.jobs.tasks import select_trials
from app.models.params import Params
from app.problems import Problem
from app.quality import thresholds
from app.quality.metrics import LOWER_IS_BETTER, fold_scores
from app.quality.outcomes import Outcomes
from app.worker.assignment import Assignment
from app.worker.folds import Fold
from app.worker.messages import Part, Scored

_CANDIDATE_SHARE = 0.25  # of the time limit, so that one slow candidate leaves time for others
_INNER = "inner/"  # how the names of the parts with inner scores begin


def score(job: Assignment) -> None:
    order, request = job.order, job.order.request
    assert request.folds is not None
    share = _CANDIDATE_SHARE if request.search and not order.plan.race_rows else 1.0
    allowance = share * request.time_limit * len(order.work.folds) / request.folds.folds
    folds = [
        Fold.numbered(job, number, order.trials[0].rows)
        for number in order.work.folds
        if order.trials
    ]
    inner = _Inner(job) if _is_nested(job) else None
    for trial in order.trials:
        began, params = time.monotonic(), request.params.changed(trial.params)
        until, last = min(job.deadline, began + allowance), trial is order.trials[-1]
        scores, saved = dict[int, float](), b""
        ending: dict[str, Any] = {}
        try:
            found = Outcomes.joined(
                [
                    fold.predict(params, job.until(until, trial.number, fold.number), last)
                    for fold in folds
                ]
            )
            scores, mean = _scores(job, _decided(job, found))
            saved = save(found.arrays())
            if len(folds) == request.folds.folds:
                ending = {"mean": mean}
            if inner:
                job.send(inner.scores(trial, min(job.deadline, time.monotonic() + allowance), last))
        except TimeoutError:
            ending = {"status": "time_limit"}
        except Refusal as refusal:
            ending = {"status": "failed", "error": Problem.of(refusal)}
        job.send(Scored(trial.number, scores, saved, time.monotonic() - began, ending))


def _is_nested(job: Assignment) -> bool:
    request, plan = job.order.request, job.order.plan
    if request.folds is None or request.folds.holdout is not None or plan.race_rows:
        return False
    return len(search.first_round(request, plan.axes, plan.max_candidates)) > 1


class _Inner:
    """The inner fits that fall to a task's folds."""

    def __init__(self, job: Assignment) -> None:
        asked, self._job = job.order.request.folds, job
        assert asked is not None
        self._fits = [
            (fit, Fold(job, fold, fit.trained, fit.scored))
            for fold in job.order.work.folds
            for fit in nesting.inner_fits(job.splits, job.strata, asked.folds, fold)
            if len(learned_from(job.selection, fit.trained))
        ]

    def scores(self, trial: Trial, until: float, last: bool) -> Part:
        """A fit that fails, for want of rows or of time, gives none."""
        job, params = self._job, self._job.order.request.params.changed(trial.params)
        pieces = defaultdict[int, list[Outcomes]](list)
        for fit, fold in self._fits:
            with contextlib.suppress(Refusal, TimeoutError):
                found = fold.predict(params, job.until(until, trial.number, fold.number), last)
                found = replace(found, folds=job.splits.folds[fit.scored])
                for block in np.unique(fit.serves).tolist():
                    pieces[block].append(found.take(fit.serves == block))
        scores: list[tuple[int, float]] = []
        for block, own in pieces.items():
            with contextlib.suppress(Refusal):
                by_fold = _scores(job, _decided(job, Outcomes.joined(own)))[0]
                scores += [(block, score) for score in by_fold.values()]
        name = f"{_INNER}{trial.number}/{min(job.order.work.folds)}"
        return Part(name, json.dumps([trial.number, scores]).encode())


def held_out(job: Assignment, params: Params) -> Outcomes | None:
    """The predictions of the winning trial's folds."""
    order = job.order
    if order.winner is None or order.request.folds is None:
        return None
    saved = job.parts(parts.of_trial(order.winner))
    found = [Outcomes(job.selection.n_classes, **load(each)) for each in saved]
    # A job may span an upgrade from a release that kept no predictions.
    missing = set(range(order.request.folds.folds)).difference(
        *(np.unique(each.folds) for each in found)
    )
    found += [_refitted(job, params, fold) for fold in missing]
    return _decided(job, Outcomes.joined(found))


def unseen_by_search(job: Assignment, folds: Outcomes) -> Outcomes:
    """The predictions to report, given the winning trial's: none had a part in its own choice."""
    if job.race_halves:
        return folds.take(job.race_halves[1][np.searchsorted(job.selection.rows, folds.rows)])
    if not _is_nested(job):
        return folds
    request, winners = job.order.request, _fold_winners(job)
    needs_all = bool(request.threshold and request.threshold.is_chosen)
    found = []
    for number, trial in {trial.number: trial for trial in winners}.items():
        own, outcomes = [k for k, each in enumerate(winners) if each.number == number], folds
        if number != job.order.winner:
            params, needed = request.params.changed(trial.params), range(len(winners))
            refitted = [_refitted(job, params, k) for k in needed if needs_all or k in own]
            outcomes = _decided(job, Outcomes.joined(refitted))
        found.append(outcomes.take(np.isin(outcomes.folds, own)))
    joined = Outcomes.joined(found)
    return joined.take(np.argsort(joined.folds, kind="stable"))


def _fold_winners(job: Assignment) -> list[Trial]:
    with job.database.connect() as connection:
        trials = [*map(Trial.model_validate, connection.scalars(select_trials(job.order.job_id)))]
    inner = defaultdict[int, nesting.InnerScores](dict)
    for number, scores in map(json.loads, job.parts(_INNER)):
        for block, score in scores:
            inner[number].setdefault(block, []).append(score)
    return nesting.fold_winners(
        [trial for trial in trials if trial.status == "succeeded"],
        inner,
        sign=-1 if job.order.request.metric in LOWER_IS_BETTER else 1,
        in_time=job.splits.times is not None,
    )


def _refitted(job: Assignment, params: Params, fold: int) -> Outcomes:
    return Fold.numbered(job, fold).predict(params, job.until(math.inf, None, fold))


def _decided(job: Assignment, outcomes: Outcomes) -> Outcomes:
    request = job.order.request
    if not np.isfinite(outcomes.scores).all():
        detail = "A held-out row's values are so large that its score overflows. Check their units."
        raise InvalidInput("value-too-large", detail)
    if request.threshold is None:
        return outcomes
    in_time = job.splits.times is not None
    return thresholds.cross_decided(request.threshold, job.focus.positive or 0, outcomes, in_time)


def _scores(job: Assignment, outcomes: Outcomes) -> tuple[dict[int, float], float]:
    metric = job.order.request.metric
    scores, mean = fold_scores(outcomes, job.focus, metric)
    if not np.isfinite(mean):
        raise InvalidInput("no-score", f"{metric} has no value on a fold. Choose another metric.")
    return scores, mean
