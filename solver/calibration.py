"""Probabilities from scores, by slope × score + intercept, with a slope above 0.

Between two classes that goes through the logistic function, as in Platt scaling. Those of all
classes against the rest go through the softmax together, and share one slope.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import log_softmax

from solver.arrays import Flags, Floats, Ints, Runs
from solver.compiled.sigmoids import fit_logistic
from solver.folds import assign_folds, assign_groups
from solver.problem import Watch
from solver.results import Calibration

_FOLDS = 5
_ENOUGH_ROWS, _ENOUGH_OF_A_SIDE = 900, 30
_ENOUGH_FOR_SOFTMAX = 300  # rows
_PRIOR = 10.0  # 1 / the variance of a softmax's intercept
_FLAT_SLOPE = 1e-6


class Sigmoids(NamedTuple):
    """`values` is (boundary, 2): the slope and the intercept."""

    values: Floats
    bases: frozenset[Calibration]


def calibrate(
    y: Floats,
    weights: Floats,
    groups: Ints | None,
    runs: Runs,
    own_scores: Floats,
    score_without: Callable[[Flags], Floats],
    watch: Watch,
    *,
    few_folds: bool = False,
) -> Sigmoids:
    """Fitted on scores that each row got from a model trained without it.

    `score_without` trains without some rows and scores all, with NaN where it could not.
    Where rows cannot be held out, the model's own scores serve, softened by Platt's priors. Scores
    that fall as the class rises tell nothing, and leave the classes' shares. With `few_folds`, a
    single boundary stops once enough rows are scored.
    """
    fold, scores = _folds(y, groups, runs, watch), np.full(len(y), np.nan)
    for index in range(_FOLDS):
        if (held := fold == index).any() and watch(0, None):
            scores[held] = score_without(held)[held]
            own = ~np.isnan(scores)
            sides = np.bincount(y[own] > 0, minlength=2)
            if few_folds and sides.sum() >= _ENOUGH_ROWS and sides.min() >= _ENOUGH_OF_A_SIDE:
                alone = Runs.single(int(sides.sum()))
                return rising_sigmoids(scores[own], y[own], weights[own], alone, np.array([True]))
    held_out = ~np.isnan(runs.sums(scores))
    scores = np.where(runs.spread(held_out), scores, own_scores)
    return rising_sigmoids(scores, y, weights, runs, held_out)


def common_folds(labels: Ints, groups: Ints | None) -> Ints:
    """For all classes against the rest: each row's fold, or -1 if it is never held out.

    One slope needs few rows, so there are no more folds than it takes to have enough.
    """
    fold = assign_folds(len(labels), labels, _FOLDS, 0)
    if groups is not None:
        fold = assign_groups(groups, labels, _FOLDS, 0)
    is_spread = np.bincount(np.unique(labels * _FOLDS + fold) // _FOLDS) > 1
    return np.where(
        is_spread[labels] & (fold * len(labels) < _FOLDS * _ENOUGH_FOR_SOFTMAX), fold, -1
    )


def softmax(scores: Floats, labels: Ints, weights: Floats, offsets: Floats) -> Floats:
    """(class, 2) slopes and intercepts, from (row, class) scores. The intercepts stay near their
    `offsets`, and a little of each label is spread over all classes, which bounds the slope."""
    count, classes = scores.shape
    weights, unit = weights / weights.mean(), float(scores.std(axis=1).mean()) or 1.0
    targets = np.full(scores.shape, 1 / (count + 2) / classes)
    targets[np.arange(count), labels] += 1 - 1 / (count + 2)

    def loss(values: Floats) -> tuple[float, Floats]:
        logs = log_softmax(values[0] / unit * scores + offsets + values[1:], axis=1)
        misses, pulls = (np.exp(logs) - targets) * weights[:, None], _PRIOR * values[1:]
        value = pulls @ values[1:] / 2 - weights @ (targets * logs).sum(axis=1)
        slopes = np.append((misses * scores).sum() / unit, misses.sum(axis=0) + pulls)
        return value / count, slopes / count

    bounds = [(_FLAT_SLOPE, None), *[(None, None)] * classes]
    found = optimize.minimize(loss, np.eye(1, classes + 1)[0], jac=True, bounds=bounds).x
    return np.column_stack([np.full(classes, found[0] / unit), offsets + found[1:]])


def rising_sigmoids(
    scores: Floats, y: Floats, weights: Floats, runs: Runs, held_out: Flags
) -> Sigmoids:
    """`held_out` says which boundaries' scores are."""
    values = _fit_sigmoids(scores, y, weights, runs)
    rises = values[:, 0] > 0
    if not rises.all():
        values[~rises] = _fit_sigmoids(np.zeros(len(y)), y, weights, runs)[~rises]
        values[~rises, 0] = _FLAT_SLOPE
    uses: dict[Calibration, Flags] = {
        "held_out": rises & held_out,
        "own_scores": rises & ~held_out,
        "flat": ~rises,
    }
    return Sigmoids(values, frozenset(basis for basis, used in uses.items() if used.any()))


def priors(negatives: Floats, positives: Floats) -> Sigmoids:
    """Flat sigmoids, from the total weight on each side of each boundary."""
    odds = np.log((positives + 1) / (negatives + 1))
    return Sigmoids(np.column_stack([np.full(len(odds), _FLAT_SLOPE), odds]), frozenset(["flat"]))


def _folds(y: Floats, groups: Ints | None, runs: Runs, watch: Watch) -> Ints:
    """Each row's fold, or -1 throughout a boundary whose rows cannot be held out."""
    fold, positives = np.full(len(y), -1), runs.sums(y > 0)
    dealt = cache(_dealt_by_sign)
    for run in np.flatnonzero(np.minimum(positives, runs.lengths - positives) >= _FOLDS):
        rows = slice(runs.starts[run], runs.starts[run + 1])
        if groups is None:
            by_sign = np.argsort(y[rows], kind="stable")
            fold[rows][by_sign] = dealt(runs.lengths[run] - positives[run], positives[run])
        elif watch(0, None):
            own = assign_groups(groups[rows], y[rows], _FOLDS, 0)
            if np.ptp(own[y[rows] > 0]) and np.ptp(own[y[rows] < 0]):
                fold[rows] = own
    return fold


def _dealt_by_sign(negatives: int, positives: int) -> Ints:
    return assign_folds(
        negatives + positives, np.repeat([-1, 1], [negatives, positives]), _FOLDS, 0
    )


def _fit_sigmoids(scores: Floats, y: Floats, weights: Floats, runs: Runs) -> Floats:
    """Weighted logistic regression on Platt's softened targets."""
    positives, negatives = runs.sums(weights * (y > 0)), runs.sums(weights * (y < 0))
    high, low = (positives + 1) / (positives + 2), 1 / (negatives + 2)
    targets = np.where(y > 0, runs.spread(high), runs.spread(low))
    shares = weights / runs.spread(positives + negatives)
    centres = runs.sums(shares * scores)
    centred = scores - runs.spread(centres)
    deviations = np.sqrt(runs.sums(shares * centred**2))
    deviations[deviations <= 1e-12] = np.inf

    values = priors(negatives, positives).values * [0, 1]
    fit_logistic(centred / runs.spread(deviations), targets, shares, runs.starts, values)
    values[:, 0] /= deviations
    values[:, 1] -= values[:, 0] * centres
    return values
