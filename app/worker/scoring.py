"""Cross-validation of the rule that would be served, with all preparation fitted in each fold."""

import math
import time
from functools import cached_property
from typing import Any

import numpy as np
from safetensors.numpy import load, save

import solver
from app.errors import InvalidInput, Refusal
from app.features.targets import NORMAL
from app.jobs import parts
from app.jobs.inputs import Inputs
from app.models.params import Params
from app.problems import Problem
from app.quality import thresholds
from app.quality.metrics import fold_scores
from app.quality.outcomes import NO_FOLD, Outcomes
from app.worker import cells
from app.worker.assignment import Assignment
from app.worker.messages import Scored
from solver.arrays import Floats, Ints, Rows
from solver.multiclass import class_scores
from solver.results import Monitor

_CANDIDATE_SHARE = 0.25  # of the time limit, so that one slow candidate leaves time for others
_FEWEST_OF_A_CLASS = 50  # in a sample
_SCORED_PER_TRAINED = (
    4  # a sample's model is scored on more rows than it learns from, which is cheap
)


class _Fold:
    """On a sample of about `rows`, if given. Each of its models starts from the one before."""

    def __init__(self, job: Assignment, number: int, rows: int | None = None) -> None:
        share = rows / job.order.plan.rows if rows else 1.0
        self._job, self.number = job, number
        self._trained = _sample(job, job.splits.trained(number), share)
        self._places = _sample(job, job.splits.scored(number), _SCORED_PER_TRAINED * share)
        self._start: solver.WarmStart | None = None

    @cached_property
    def _inputs(self) -> tuple[Inputs, Rows]:
        job, inputs = self._job, self._job.inputs(self._trained)
        return inputs, inputs.recipe.apply(job.table, job.selection.rows[self._places])[0]

    def predict(self, params: Params, monitor: Monitor, last: bool = True) -> Outcomes:
        job = self._job
        if job.order.plan.cells:
            trained = cells.train(job, self._trained, params, monitor)
            prediction = job.predict(trained, self._places)
        else:
            trained = job.train(self._inputs[0], params, monitor, self._start)
            prediction, fit = job.answer(trained.fit.model, self._inputs[1]), trained.fit
            self._start = solver.WarmStart(fit.model, fit.settings.C, rows=fit.rows)
            if last:
                del self._inputs
        if trained.present is not None and len(trained.present) < job.selection.n_classes:
            prediction = _among_all(prediction, trained.present, job.selection.n_classes, params)
        if job.selection.anomalies and not job.order.plan.cells:
            # Its scores grow in step with the rows that it learns from.
            growth = _normal_weight(job, NO_FOLD) / _normal_weight(job, self.number)
            prediction = solver.Prediction(prediction.values, growth * prediction.scores)
        return outcomes_at(job, self._places, prediction, self.number)


def _sample(job: Assignment, places: Ints, share: float) -> Ints:
    """A larger share holds all of a smaller. A rare class keeps enough rows to be learned and
    scored."""
    selection = job.selection
    if share >= 1 or selection.y is None:
        return places
    luck = np.random.default_rng(0).random(len(selection.rows))[places]
    y = selection.y[places] if selection.n_classes else np.zeros(len(places), int)
    return np.compress(luck < np.maximum(share, _FEWEST_OF_A_CLASS / np.bincount(y)[y]), places)


def _normal_weight(job: Assignment, fold: int) -> float:
    y, weights = job.learned(fold)
    return float(weights[y == NORMAL].sum())


def outcomes_at(
    job: Assignment, places: Ints, prediction: solver.Prediction, fold: int
) -> Outcomes:
    selection = job.selection
    assert selection.y is not None
    weights = None if selection.weights is None else selection.weights[places]
    return Outcomes.of(
        prediction, selection.n_classes, selection.rows[places], selection.y[places], weights, fold
    )


def _among_all(
    prediction: solver.Prediction, present: Ints, classes: int, params: Params
) -> solver.Prediction:
    """A class that the model never met has no chance, and the lowest score."""

    def widened(values: Floats, absent: float) -> Floats:
        wide = np.full((len(values), classes), absent)
        wide[:, present] = values
        return wide

    scores, chances = prediction.scores, prediction.probabilities
    if scores.ndim == 1:
        against_rest = params.multiclass == "ovr"
        scores = np.outer(scores, [-1, 1]) if against_rest else class_scores(scores[:, None], 2)
    return solver.Prediction(
        present[prediction.values],
        widened(scores, min(-1.0, scores.min())),
        None if chances is None else widened(chances, 0.0),
    )


def score(job: Assignment) -> None:
    order, request = job.order, job.order.request
    assert request.folds is not None
    share = _CANDIDATE_SHARE if request.search and not order.plan.race_rows else 1.0
    allowance = share * request.time_limit * len(order.work.folds) / request.folds.folds
    folds = [
        _Fold(job, number, order.trials[0].rows) for number in order.work.folds if order.trials
    ]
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
        except TimeoutError:
            ending = {"status": "time_limit"}
        except Refusal as refusal:
            ending = {"status": "failed", "error": Problem.of(refusal)}
        job.send(Scored(trial.number, scores, saved, time.monotonic() - began, ending))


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
    found += [_Fold(job, fold).predict(params, job.until(math.inf, None, fold)) for fold in missing]
    return _decided(job, Outcomes.joined(found))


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
