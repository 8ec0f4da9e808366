"""One split of the rows: a model that is prepared and fitted on some scores the others."""

from functools import cached_property

import numpy as np

import solver
from solver.arrays import Floats, Ints
from solver.kernels.cache import KernelCache
from solver.multiclass import class_scores
from solver.results import Monitor
from widemargin.features import Recipe
from widemargin.model.params import Params
from widemargin.prediction.reading import Encoded, encoded
from widemargin.quality.outcomes import NO_FOLD, Outcomes
from widemargin.training import cells
from widemargin.training.inputs import Inputs, learned_from
from widemargin.training.job import Job

_FEWEST_OF_A_CLASS = 50  # in a sample
_SCORED_PER_TRAINED = 4  # a sample's model is scored on more rows than it learns from: it is cheap


class Fold:
    """Each of its models starts from the one before."""

    def __init__(
        self, job: Job, number: int, trained: Ints, scored: Ints, *, reported: bool = False
    ) -> None:
        self._is_reported = reported
        self._job, self.number, self._trained, self._places = job, number, trained, scored
        self._start: solver.WarmStart | None = None

    @classmethod
    def numbered(cls, job: Job, number: int, rows: int | None = None) -> "Fold":
        """In a race, on a sample of about `rows`."""
        trained, scored = job.splits.trained(number), job.splits.scored(number)
        if rows:
            share = rows / job.plan.rows
            if job.race_halves:
                decides, share = job.race_halves[0], 2 * share
                trained, scored = trained[decides[trained]], scored[decides[scored]]
            trained = _sample(job, trained, share)
            scored = _sample(job, scored, _SCORED_PER_TRAINED * share)
        return cls(job, number, trained, scored, reported=not rows)

    @cached_property
    def _inputs(self) -> tuple[Inputs, Encoded]:
        inputs = self._job.inputs(self._trained)
        return inputs, self._rows(inputs.recipe)

    def _rows(self, recipe: Recipe) -> Encoded:
        return encoded(recipe, self._job.table, self._job.selection.rows[self._places])

    def predict(
        self, params: Params, monitor: Monitor, cache: KernelCache | None, last: bool
    ) -> Outcomes:
        job = self._job
        if job.plan.cells:
            trained = cells.train(job, self._trained, params, monitor)
            rows = self._rows(trained.recipe)
        else:
            trained = job.train(self._inputs[0], params, monitor, self._start, None, cache)
            rows, fit = self._inputs[1], trained.fit
            self._start = solver.WarmStart(fit.model, fit.settings.C, rows=fit.rows)
            if last:
                del self._inputs
        prediction, doubts = job.answer(trained.fit.model, rows.X), None
        if self._is_reported:
            doubts = job.doubts(trained, self.number, rows, prediction.scores)
        if trained.present is not None and len(trained.present) < job.selection.n_classes:
            prediction = _among_all(prediction, trained.present, job.selection.n_classes, params)
        if job.selection.anomalies and not job.plan.cells:
            # Its scores grow in step with the rows that it learns from.
            growth = _weight(job, job.splits.trained(NO_FOLD)) / _weight(job, self._trained)
            prediction = solver.Prediction(prediction.values, growth * prediction.scores)
        return outcomes_at(job, self._places, prediction, self.number, doubts)


def _sample(job: Job, places: Ints, share: float) -> Ints:
    """Each sample holds the rows of every smaller one, and enough of a rare class to score."""
    selection = job.selection
    if share >= 1 or selection.y is None:
        return places
    draws = np.random.default_rng(0).random(len(selection.rows))[places]
    y = selection.y[places] if selection.n_classes else np.zeros(len(places), int)
    return np.compress(draws < np.maximum(share, _FEWEST_OF_A_CLASS / np.bincount(y)[y]), places)


def _weight(job: Job, places: Ints) -> float:
    places, weights = learned_from(job.selection, places), job.selection.weights
    return len(places) if weights is None else float(weights[places].sum())


def outcomes_at(
    job: Job, places: Ints, prediction: solver.Prediction, fold: int, doubts: Floats | None
) -> Outcomes:
    selection = job.selection
    assert selection.y is not None
    weights = None if selection.weights is None else selection.weights[places]
    rows, truth = selection.rows[places], selection.y[places]
    return Outcomes.of(prediction, selection.n_classes, rows, truth, weights, fold, doubts)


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
