"""A start for narrow linear problems, where pairwise steps crawl and a d × d system is cheap.

It is the proximal point method on the dual. With θ = (w, biases) and residuals r(θ), a round sets

    β ← clip(β + σ r(θ)),    where θ makes  w = Xᵀβ  and  Σ β = total  hold for that new β.

Those equations say that a convex piecewise quadratic in θ is at its minimum. Newton's method finds
it, and needs only the rows whose β is not clipped. The KKT violation after a round is at most twice
the largest move over σ, so σ grows until that is small. After the first round, only the variables
near the margin take part in Newton's steps.
"""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy import linalg

from solver.arrays import Floats, Ints
from solver.compiled.scans import clipped_slope
from solver.kernels.gram import LinearGram
from solver.linear import outer_products
from solver.problem import Constraints, Problem, Watch

MAX_FEATURES = 1200

_GROWTH = 5.0
_ROUNDS = 30
_NEWTON_STEPS = 40
_NEAR_PER_FREE, _LEAST_NEAR = 4, 2000


def newton_start(
    problem: Problem, gram: LinearGram, beta: Floats, tol: float, watch: Watch
) -> Floats:
    """A feasible point at or near the optimum."""
    box, width = problem.constraints, gram.space.width
    rows = np.arange(len(gram.rows))
    theta = np.append(gram.weights(rows, problem.coefficients(beta)), np.zeros(len(box.totals)))
    scores = gram.scores(rows, theta[:width])
    theta[width:] = problem.biases(problem.at(beta, scores))
    beta, residuals = beta.copy(), _residuals(problem, gram, theta)

    size = min(float(np.median(box.upper - box.lower)), 1e4 / (gram.diagonal.mean() or 1.0))
    sigma = size / (float(np.abs(residuals).mean()) or 1.0)
    finishing, wanted, least = False, len(beta), _LEAST_NEAR
    for _ in range(_ROUNDS):
        near = _nearest(box, beta, sigma * residuals, wanted)
        part, fixed_weights = _part(problem, gram, beta, near)
        theta[:width] -= fixed_weights
        precision = 1e-9 * tol if finishing else None
        if not _minimise(part, theta, beta[near], residuals[near], sigma, precision, watch):
            break
        theta[:width] += fixed_weights
        residuals = _residuals(problem, gram, theta)
        moved = np.clip(beta + sigma * residuals, box.lower, box.upper)
        bound = 2 * float(np.abs(moved - beta).max()) / sigma
        margin = (theta[-1] - theta[-2]) / 2 if problem.finds_margin else 1.0
        beta[near], is_close = moved[near], bound <= tol * margin / 10
        if finishing and is_close:
            break
        finishing = is_close
        sigma *= 1.0 if is_close else _GROWTH
        missed = int((moved != beta).sum())
        least *= 3 if missed > width // 4 else 1
        wanted = least + _NEAR_PER_FREE * (int(box.free(beta).sum()) + width)
    return box.repair(beta)


def _residuals(problem: Problem, gram: LinearGram, theta: Floats) -> Floats:
    width = gram.space.width
    scores = gram.scores(np.arange(len(gram.rows)), theta[:width])
    return problem.targets - problem.spread(scores) - theta[width:][problem.constraints.group]


def _nearest(box: Constraints, beta: Floats, move: Floats, wanted: int) -> Ints:
    """The variables that would move, and up to `wanted` in all of those that nearly would."""
    if wanted >= len(beta):
        return np.arange(len(beta))
    distance = np.where(beta == box.lower, -move, np.where(beta == box.upper, move, 0))
    return np.flatnonzero(distance <= max(0, np.partition(distance, wanted)[wanted]))


def _part(problem: Problem, gram: LinearGram, beta: Floats, near: Ints) -> tuple[Problem, Floats]:
    """The problem in these variables, and the share of w that the others hold."""
    box, fixed = problem.constraints, beta.copy()
    fixed[near] = 0
    coefficients = problem.coefficients(fixed)
    support = np.flatnonzero(coefficients != 0)
    own = replace(box.around(near, beta), totals=box.totals - box.sums(fixed))
    part = Problem(gram.restrict(near >> problem.row_shift), problem.targets[near], own)
    return part, gram.weights(support, coefficients[support])


def _minimise(
    problem: Problem,
    theta: Floats,
    beta: Floats,
    residuals: Floats,
    sigma: float,
    precision: float | None,
    watch: Watch,
) -> bool:
    """Move `theta` to one round's minimum: roughly, unless there is a `precision`. False if told
    to stop."""
    gram = cast(LinearGram, problem.gram)
    rows, width = np.arange(len(gram.rows)), gram.space.width
    for _ in range(_NEWTON_STEPS):
        unclipped = beta + sigma * residuals
        direction, stretch = _newton_direction(problem, gram, theta, unclipped, sigma)
        change = gram.scores(rows, direction[:width]) + direction[width:][problem.constraints.group]
        step = _line_search(problem, theta, direction, unclipped, sigma * change, sigma)
        theta += step * direction
        residuals -= step * change
        if not watch(1, None):
            return False
        if np.abs(change).max() <= (precision or 0.05 * stretch):
            break
    return True


def _newton_direction(
    problem: Problem, gram: LinearGram, theta: Floats, unclipped: Floats, sigma: float
) -> tuple[Floats, float]:
    """The direction, and the width of the band of unclipped rows in units of the score."""
    box, width = problem.constraints, gram.space.width
    beta = np.clip(unclipped, box.lower, box.upper)
    support = np.flatnonzero(beta != 0)
    descent = np.append(
        gram.weights(support, beta[support]) - theta[:width], box.sums(beta) - box.totals
    )
    band = np.flatnonzero(box.free(beta))
    hessian = sigma * outer_products(problem, gram, band)
    own = np.append(np.ones(width), np.full(len(box.totals), 1e-6 * sigma))
    hessian[np.diag_indices_from(hessian)] = hessian.diagonal() * (1 + 1e-13) + own
    factor = linalg.cho_factor(hessian, overwrite_a=True, check_finite=False)
    stretch = float(np.abs(beta).max()) / sigma
    return linalg.cho_solve(factor, descent, check_finite=False), stretch


def _line_search(
    problem: Problem, theta: Floats, direction: Floats, start: Floats, rate: Floats, sigma: float
) -> float:
    """The root of the slope along `direction`, which rises and is piecewise linear."""
    box = problem.constraints
    w, along = theta[: -len(box.totals)], direction[: -len(box.totals)]
    base, rise = float(w @ along + box.totals @ direction[len(w) :]), float(along @ along)
    low, high, step = 0.0, np.inf, 1.0
    for _ in range(50):
        product, stiffness = clipped_slope(start, rate, box.lower, box.upper, step)
        slope, curvature = base + step * rise - product / sigma, rise + stiffness / sigma
        low, high = (step, high) if slope < 0 else (low, step)
        guess = step - slope / curvature if curvature > 0 else np.nan
        if abs(guess - step) <= 1e-3 * step or slope == 0:
            return step
        step = guess if low < guess < high else min(4 * step, (low + high) / 2)
    return low
