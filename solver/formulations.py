"""Each kind of model as a `Problem`, with LIBSVM's scaling of the variables."""

from dataclasses import replace

import numpy as np

from solver.arrays import Floats, Runs
from solver.kernels.matrix import Gram
from solver.problem import Constraints, Problem
from solver.settings import Settings


def formulate(gram: Gram, y: Floats, weights: Floats, settings: Settings, runs: Runs) -> Problem:
    """`y` is ±1 for classification, the target for regression, and 1 for novelty.

    Only a classifier has several `runs`, or rows of weight 0, which take no part but are scored.
    """
    if settings.loss == "squared_hinge":
        plain = formulate(gram, y, weights, replace(settings, loss="hinge", C=np.inf), runs)
        if settings.task == "regression" and settings.epsilon == 0:  # one variable serves both ways
            every = np.full(len(y), np.inf)
            plain = Problem(gram, y, Constraints(-every, every, runs.owners(), np.zeros(1)))
        ridge = 0.5 / (settings.C * np.where(weights > 0, weights, 1))
        return replace(plain, ridge=plain.spread(ridge))
    if settings.task == "regression":
        return _regression(gram, y, settings.C * weights, settings)
    if settings.nu is None:
        bounds = np.where(weights > 0, settings.C, 0.0) * weights
        box = Constraints(*_box(y, bounds), runs.owners(), np.zeros(len(runs)))
        return Problem(gram, y, box, stacked=runs)
    mass = settings.nu * runs.sums(weights)
    if settings.task == "novelty":
        return Problem(gram, np.zeros(len(y)), _one_group(y, weights, mass[0]))
    # A fold of the calibration can be a little less balanced than the whole, which was checked.
    lighter = np.minimum(runs.sums(weights * (y > 0)), runs.sums(weights * (y < 0)))
    half = np.minimum(mass / 2, lighter)
    totals = np.column_stack([half, -half]).ravel()
    box = Constraints(*_box(y, weights), 2 * runs.owners() + (y < 0), totals)
    return Problem(gram, np.zeros(len(y)), box, finds_margin=True, stacked=runs)


def _regression(gram: Gram, y: Floats, bounds: Floats, settings: Settings) -> Problem:
    """A row's two variables pull the function up to its tube's floor, and down to its ceiling."""
    signs, both = np.tile([1.0, -1.0], len(y)), np.repeat(bounds, 2)
    if settings.nu is None:
        targets = np.repeat(y, 2) - settings.epsilon * signs
        return Problem(gram, targets, _one_group(signs, both, 0.0), row_shift=1)
    half = settings.nu * bounds.sum() / 2
    box = Constraints(*_box(signs, both), (signs < 0).astype(np.int64), np.array([half, -half]))
    return Problem(gram, np.repeat(y, 2), box, row_shift=1)


def _box(signs: Floats, bounds: Floats) -> tuple[Floats, Floats]:
    return np.where(signs < 0, -bounds, 0.0), np.where(signs > 0, bounds, 0.0)


def _one_group(signs: Floats, bounds: Floats, total: float) -> Constraints:
    return Constraints(*_box(signs, bounds), np.zeros(len(signs), np.int64), np.array([total]))
