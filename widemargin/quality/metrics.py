"""Measures of predictions against the truth, for evaluation, validation and search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from solver.arrays import Flags, Floats, Ints
from widemargin.quality.outcomes import Outcomes
from widemargin.quality.schemas import Costs, Metrics
from widemargin.schemas import Label

FOR_REGRESSION = ("rmse", "mae", "mape", "r2")
OF_PROBABILITIES = ("log_loss", "brier")
LOWER_IS_BETTER = ("rmse", "mae", "mape", "cost", *OF_PROBABILITIES)
# These lose their meaning on rows that lack a class.
BY_CLASS = ("balanced_accuracy", "precision", "recall", "f1", "roc_auc", "average_precision")


@dataclass(frozen=True)
class Focus:
    """The class that the metrics are about, if it is one, and the price of mistaking it."""

    positive: int | None = None
    costs: Costs | None = None


class Ranking:
    """Rows in falling order of a score. `levels` are its distinct values."""

    def __init__(self, scores: Floats, positive: Flags) -> None:
        negated, self._rank = np.unique(-scores, return_inverse=True)
        self.levels, self._positive = -negated, positive

    def flagged(self, weights: Floats) -> tuple[Floats, Floats]:
        """The weight of the positive, and of the negative rows, at or above each level."""
        hits, alarms = (
            np.bincount(self._rank, weights * side).cumsum(dtype=float)
            for side in (self._positive, ~self._positive)
        )
        return hits, alarms


class Scorer:
    """Each metric as a function of the rows' weights, so that resampling has little to repeat."""

    def __init__(self, outcomes: Outcomes, focus: Focus) -> None:
        self.outcomes, self.focus = outcomes, focus
        self._size = outcomes.classes and max(outcomes.classes, int(outcomes.truth.max()) + 1)

    @np.errstate(all="ignore")
    def score(self, metric: str, weights: Floats | None = None) -> float:
        """NaN where the metric has no value."""
        weights = self.outcomes.weights if weights is None else weights
        if metric in _OF_THE_WHOLE:
            return float(_OF_THE_WHOLE[metric](self, weights))
        return float(self._row_values.get(metric, np.nan * weights) @ weights / weights.sum())

    def summary(self, labels: Sequence[Label] = (), most_labels: float = np.inf) -> Metrics:
        """All that apply. Past `most_labels` there is no confusion matrix."""
        outcomes, size = self.outcomes, self._size
        names = [*self._row_values, *(BY_CLASS if size else ("rmse", "max_error", "r2"))]
        found: dict[str, Any] = {name: self.score(name) for name in names}
        found = {name: value for name, value in found.items() if np.isfinite(value)}
        if 0 < size <= most_labels:
            cells = np.bincount(
                outcomes.truth * size + outcomes.predicted, outcomes.weights, size**2
            )
            found["confusion_matrix"] = [list(map(round, row)) for row in cells.reshape(size, -1)]
            found["labels"] = list(labels[:size])
        return Metrics(**found)

    @cached_property
    def _row_values(self) -> dict[str, Floats]:
        """For the metrics that are a mean over the rows."""
        found, positive, costs = self.outcomes, self.focus.positive, self.focus.costs
        truth, predicted, chances = found.truth, found.predicted, found.probabilities
        if not found.classes:
            errors = np.abs(predicted - truth)
            return {"mae": errors} | ({"mape": errors / np.abs(truth)} if truth.all() else {})
        values = {"accuracy": 1.0 * (predicted == truth)}
        if costs:
            price = np.where(truth == positive, costs.false_negative, costs.false_positive)
            values["cost"] = price * ((predicted == positive) != (truth == positive))
        if self._size == 2:
            margins = (2 * truth - 1) * found.scores
            values["hinge_loss"] = np.maximum(0, 1 - margins)
            values["zero_one_loss"] = 1 - values["accuracy"]
            values["logistic_loss"] = np.logaddexp(0, -margins)
            values["perceptron_loss"] = np.maximum(0, -margins)
        if chances is not None and self._size == found.classes:
            own = chances[np.arange(len(truth)), truth]
            values["log_loss"] = -np.log(np.maximum(own, 1e-15))
            squares = np.square(chances).sum(axis=1) - 2 * own + 1
            values["brier"] = squares / 2 if self._size == 2 else squares
        return values

    @cached_property
    def _rankings(self) -> list[Ranking]:
        found, positive = self.outcomes, self.focus.positive
        labels = range(found.classes) if positive is None else [positive]
        return [Ranking(found.ranking(label), found.truth == label) for label in labels]

    def _tallies(self, weights: Floats) -> tuple[Any, Any, Any]:
        """By class: the weight rightly predicted, truly there, and predicted."""
        truth, predicted = self.outcomes.truth, self.outcomes.predicted
        right = np.bincount(truth, weights * self._row_values["accuracy"], self._size)
        return (
            right,
            np.bincount(truth, weights, self._size),
            np.bincount(predicted, weights, self._size),
        )

    def _f_measure(self, weights: Floats, recall_share: float) -> Any:
        """Precision at a share of 0, F1 at a half, and recall at 1."""
        right, actual, claimed = self._tallies(weights)
        whole = recall_share * actual + (1 - recall_share) * claimed
        counted: Ints | int | None = self.focus.positive
        counted = np.flatnonzero(actual + claimed) if counted is None else counted
        return (right / np.where(whole, whole, 1))[counted].mean()

    def _balanced_accuracy(self, weights: Floats) -> Any:
        right, actual, _ = self._tallies(weights)
        return (right / actual)[actual > 0].mean()

    def _area(self, weights: Floats, area: Callable[[Floats, Floats], Any]) -> Any:
        curves = (ranking.flagged(weights) for ranking in self._rankings)
        areas = [area(hits, alarms) for hits, alarms in curves if hits[-1] and alarms[-1]]
        return np.mean(areas) if areas else np.nan

    def _squared_error(self, weights: Floats) -> Any:
        return np.square(self._row_values["mae"]) @ weights / weights.sum()

    def _r2(self, weights: Floats) -> Any:
        truth, squared = self.outcomes.truth, self._squared_error(weights)
        variance = np.square(truth - truth @ weights / weights.sum()) @ weights / weights.sum()
        return 1 - squared / variance if np.ptp(truth[weights > 0]) else squared < 1e-20


def _roc_auc(hits: Floats, alarms: Floats) -> Any:
    """The chance that a positive row outscores a negative one; a tie counts a half."""
    return (
        np.diff(alarms, prepend=0) @ (hits - np.diff(hits, prepend=0) / 2) / hits[-1] / alarms[-1]
    )


def _average_precision(hits: Floats, alarms: Floats) -> Any:
    return np.diff(hits, prepend=0) @ np.nan_to_num(hits / (hits + alarms)) / hits[-1]


_OF_THE_WHOLE: dict[str, Callable[[Scorer, Floats], Any]] = {
    "balanced_accuracy": Scorer._balanced_accuracy,
    "precision": lambda scorer, weights: scorer._f_measure(weights, 0),
    "f1": lambda scorer, weights: scorer._f_measure(weights, 0.5),
    "recall": lambda scorer, weights: scorer._f_measure(weights, 1),
    "roc_auc": lambda scorer, weights: scorer._area(weights, _roc_auc),
    "average_precision": lambda scorer, weights: scorer._area(weights, _average_precision),
    "rmse": lambda scorer, weights: np.sqrt(scorer._squared_error(weights)),
    "max_error": lambda scorer, _: scorer._row_values["mae"].max(),
    "r2": Scorer._r2,
}


def fold_scores(outcomes: Outcomes, focus: Focus, metric: str) -> tuple[dict[int, float], float]:
    """Each fold's score, and the score of them all.

    The latter is their mean, unless a fold lacks a class that the metric needs. Such a fold has no
    score of its own, and then the rows of all folds are scored together.
    """
    classes = np.unique(outcomes.truth).size if metric in BY_CLASS else 0
    folds = {int(k): outcomes.take(outcomes.folds == k) for k in np.unique(outcomes.folds)}
    whole = {k: part for k, part in folds.items() if np.unique(part.truth).size >= classes}
    scores = {k: Scorer(part, focus).score(metric) for k, part in whole.items()}
    if len(whole) == len(folds):
        return scores, float(np.mean(list(scores.values())))
    pooled = Scorer(outcomes, focus).score(metric)
    return {k: scores.get(k, pooled) for k in folds}, pooled
