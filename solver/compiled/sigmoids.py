"""Weighted logistic regression on one score, by damped Newton steps, for many boundaries."""

import math
from typing import NamedTuple

from solver.arrays import Floats, Ints
from solver.compiled.jit import compiled, inlined

_MOST_STEPS, _MOST_HALVINGS = 100, 100
_RIDGE = 1e-12


class _Sample(NamedTuple):
    scores: Floats
    targets: Floats
    shares: Floats


@inlined
def _loss(sample: _Sample, slope: float, intercept: float) -> float:
    loss = 0.0
    for i, score in enumerate(sample.scores):
        logit = slope * score + intercept
        softplus = max(logit, 0.0) + math.log1p(math.exp(-abs(logit)))
        loss += sample.shares[i] * (softplus - sample.targets[i] * logit)
    return loss


@inlined
def _newton_step(sample: _Sample, slope: float, intercept: float) -> tuple[float, float, float]:
    """The step to subtract from the slope and the intercept, and its product with the gradient."""
    g0 = g1 = h01 = 0.0
    h00 = h11 = _RIDGE
    for i, score in enumerate(sample.scores):
        chance = 1 / (1 + math.exp(-(slope * score + intercept)))
        error = sample.shares[i] * (chance - sample.targets[i])
        curvature = sample.shares[i] * chance * (1 - chance)
        g0, g1 = g0 + error * score, g1 + error
        h00, h01, h11 = h00 + curvature * score**2, h01 + curvature * score, h11 + curvature
    determinant = h00 * h11 - h01 * h01
    d0, d1 = (h11 * g0 - h01 * g1) / determinant, (h00 * g1 - h01 * g0) / determinant
    return d0, d1, d0 * g0 + d1 * g1


@compiled
def fit_logistic(
    scores: Floats, targets: Floats, shares: Floats, starts: Ints, sigmoids: Floats
) -> None:
    """Improve each boundary's (slope, intercept) in `sigmoids`. Its `shares` add up to 1."""
    for boundary in range(len(sigmoids)):
        first, last = starts[boundary], starts[boundary + 1]
        sample = _Sample(scores[first:last], targets[first:last], shares[first:last])
        slope, intercept = sigmoids[boundary, 0], sigmoids[boundary, 1]
        loss = _loss(sample, slope, intercept)
        for _ in range(_MOST_STEPS):
            d0, d1, decrement = _newton_step(sample, slope, intercept)
            if not 1e-15 <= decrement < math.inf:
                break
            before = loss
            for _ in range(_MOST_HALVINGS):
                loss = _loss(sample, slope - d0, intercept - d1)
                if loss <= before:
                    break
                d0, d1 = d0 / 2, d1 / 2
            slope, intercept = slope - d0, intercept - d1
        sigmoids[boundary, 0], sigmoids[boundary, 1] = slope, intercept
