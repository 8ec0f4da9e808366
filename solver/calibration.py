"""Platt scaling: P(positive) = logistic(slope × score + intercept), with a slope above 0."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from solver.arrays import Flags, Floats, Ints
from solver.folds import assign_folds, assign_groups
from solver.results import Calibration

_FOLDS = 5


class Sigmoid(NamedTuple):
    slope: float
    intercept: float
    basis: Calibration


def calibrate(
    y: Floats,
    weights: Floats,
    groups: Ints | None,
    own_scores: Floats,
    score_held_out: Callable[[Flags], Floats | None],
) -> Sigmoid:
    """Fitted on scores that each row got from a model trained without it.

    Where rows cannot be held out, the model's own scores serve, softened by Platt's priors. Scores
    that fall as the class rises tell nothing, and leave the classes' shares.
    """
    held_out = _held_out_scores(y, groups, score_held_out)
    slope, intercept = _fit_sigmoid(own_scores if held_out is None else held_out, y, weights)
    if slope > 0:
        return Sigmoid(slope, intercept, "own_scores" if held_out is None else "held_out")
    return Sigmoid(1e-6, _fit_sigmoid(np.zeros(len(y)), y, weights)[1], "flat")


def _held_out_scores(
    y: Floats, groups: Ints | None, score: Callable[[Flags], Floats | None]
) -> Floats | None:
    if min((y > 0).sum(), (y < 0).sum()) < _FOLDS:
        return None
    fold = (
        assign_folds(len(y), y, _FOLDS, 0)
        if groups is None
        else assign_groups(groups, y, _FOLDS, 0)
    )
    scores = np.empty(len(y))
    for index in np.unique(fold):
        part = score(fold == index) if np.unique(y[fold != index]).size == 2 else None
        if part is None:
            return None
        scores[fold == index] = part
    return scores


def _fit_sigmoid(scores: Floats, y: Floats, weights: Floats) -> tuple[float, float]:
    """Weighted logistic regression on Platt's softened targets, by damped Newton steps."""
    positives, negatives = weights[y > 0].sum(), weights[y < 0].sum()
    targets = np.where(y > 0, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    shares = weights / weights.sum()
    centre = float(shares @ scores)
    spread = float(shares @ (scores - centre) ** 2) ** 0.5
    spread = spread if spread > 1e-12 else np.inf
    design = np.column_stack([(scores - centre) / spread, np.ones(len(y))])

    def loss(theta: Floats) -> float:
        logits = design @ theta
        return float(shares @ (np.logaddexp(0, logits) - targets * logits))

    theta = np.array([0.0, np.log((positives + 1) / (negatives + 1))])
    for _ in range(100):
        chance = expit(design @ theta)
        gradient = design.T @ (shares * (chance - targets))
        hessian = (design.T * (shares * chance * (1 - chance))) @ design + 1e-12 * np.eye(2)
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 1e-15:
            break
        current = loss(theta)
        while loss(theta - step) > current:
            step /= 2
        theta = theta - step
    slope = float(theta[0] / spread)
    return slope, float(theta[1]) - slope * centre
