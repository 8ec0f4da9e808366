"""Each kind of model as a `Problem`, with LIBSVM's scaling of the variables."""

import numpy as np

from solver.arrays import Floats
from solver.kernels.gram import Gram
from solver.problem import Constraints, Problem
from solver.settings import Settings


def formulate(gram: Gram, y: Floats, weights: Floats, settings: Settings) -> Problem:
    """`y` is ±1 for classification, the target for regression, and 1 for novelty."""
    if settings.task == "regression":
        return _regression(gram, y, settings.C * weights, settings)
    if settings.nu is None:
        return Problem(gram, y, _one_group(y, settings.C * weights, 0.0))
    mass = settings.nu * weights.sum()
    if settings.task == "novelty":
        return Problem(gram, np.zeros(len(y)), _one_group(y, weights, mass))
    # A fold of the calibration can be a little less balanced than the whole, which was checked.
    half = min(mass / 2, weights[y > 0].sum(), weights[y < 0].sum())
    return Problem(gram, np.zeros(len(y)), _group_by_sign(y, weights, half), finds_margin=True)


def _regression(gram: Gram, y: Floats, bounds: Floats, settings: Settings) -> Problem:
    """A row's two variables pull the function up to its tube's floor, and down to its ceiling."""
    signs, both = np.tile([1.0, -1.0], len(y)), np.repeat(bounds, 2)
    if settings.nu is None:
        targets = np.repeat(y, 2) - settings.epsilon * signs
        return Problem(gram, targets, _one_group(signs, both, 0.0), row_shift=1)
    half = settings.nu * bounds.sum() / 2
    return Problem(gram, np.repeat(y, 2), _group_by_sign(signs, both, half), row_shift=1)


def _box(signs: Floats, bounds: Floats) -> tuple[Floats, Floats]:
    return np.where(signs < 0, -bounds, 0.0), np.where(signs > 0, bounds, 0.0)


def _one_group(signs: Floats, bounds: Floats, total: float) -> Constraints:
    return Constraints(*_box(signs, bounds), np.zeros(len(signs), np.int64), np.array([total]))


def _group_by_sign(signs: Floats, bounds: Floats, half: float) -> Constraints:
    return Constraints(*_box(signs, bounds), (signs < 0).astype(np.int64), np.array([half, -half]))
