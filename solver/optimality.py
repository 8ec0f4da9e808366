"""Reads a solution: its bias, its margins, and the certificate that proves it.

With the residuals e = t - f - bias, the primal of `solver.problem` is

    ½ βᵀKβ + Σ total × bias + Σ max(upper × e, lower × e),

whose last sum is C times the slacks, or with the squared hinge their squares. It is never below the
dual, and equals it at the optimum.
"""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Flags, Floats
from solver.errors import InvalidProblem
from solver.problem import Problem, Solutions
from solver.results import STATUSES_BEST_FIRST, Boundaries
from solver.settings import Settings

_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Reading:
    """Each boundary in the model's own scale, which is the problem's divided by its unit.

    `units` and `biases` are (boundary,), and the other arrays have an entry for each row.
    `margins` and `slacks` are as in `Support`.
    """

    boundaries: Boundaries
    units: Floats
    biases: Floats
    coefficients: Floats
    margins: Floats
    slacks: Floats


def read(
    problem: Problem, solved: Solutions, y: Floats, settings: Settings, valid_kernel: bool
) -> Reading:
    at, runs = solved.at, problem.runs
    coefficients, (biases, violations) = problem.coefficients(at.beta), problem.survey(at)
    squared_norms = runs.sums(coefficients * at.scores)
    rounding = 4 * _EPSILON * runs.sums(coefficients**2 * np.abs(problem.gram.diagonal))
    squared_norms[np.abs(squared_norms) <= rounding] = 0.0

    units = problem.margins(biases)
    if problem.finds_margin:
        blur = np.where(solved.converged | solved.stopped, 0.0, violations)
        has_margin = (units > blur) & (squared_norms != 0)
        if not (has_margin | solved.stopped).all():
            raise InvalidProblem(
                "nu-too-small",
                f"At nu = {settings.nu:g} the classes overlap so much that no margin could be "
                "found. Raise `nu` above the share of rows that will be misclassified, or use `C`.",
            )
        units[~has_margin] = 1.0

    bias, row_units = biases.mean(axis=1) / units, runs.spread(units)
    scores = at.scores / row_units + runs.spread(bias)
    least, epsilon = np.full((2, len(runs)), np.nan)
    if settings.task == "regression":
        epsilon[0] = settings.epsilon if settings.nu is None else max(0.0, biases[0, 0] - bias[0])
        margins = y - scores
        slacks = np.abs(margins) - epsilon[0]
    else:
        margins = y * scores
        slacks, least = (settings.task == "classification") - margins, runs.minima(margins)

    linear = _sums(problem, (at.targets - at.ridge * at.beta / 2) * at.beta)
    dual = (linear - squared_norms / 2) / units**2
    if settings.hard:
        primal = squared_norms / 2 / np.where(least > 0, least, np.nan) ** 2
    else:
        primal = (squared_norms / 2 + _primal_terms(problem, solved, biases)) / units**2
    size = np.maximum(np.abs(primal), np.abs(dual))
    gap = np.maximum(primal - dual, 0) / np.where(size == 0, 1.0, size)

    code, worst = STATUSES_BEST_FIRST.index, violations / units
    status = np.where(solved.stopped, code("time_limit"), code("stalled"))
    is_proven = solved.converged & (worst <= settings.tol) & _is_feasible(problem, at.beta)
    status[is_proven] = code("optimal" if valid_kernel else "stationary")

    norms = np.sqrt(np.maximum(squared_norms, 0)) / units
    boundaries = Boundaries(status, primal, dual, gap, worst, norms, least, epsilon)
    slacks = np.maximum(slacks, 0)
    return Reading(boundaries, units, bias, coefficients / row_units, margins, slacks)


def _sums(problem: Problem, by_variable: Floats) -> Floats:
    return problem.runs.sums(problem.coefficients(by_variable))


def _primal_terms(problem: Problem, solved: Solutions, biases: Floats) -> Floats:
    """The primal's two sums."""
    at, totals = solved.at, problem.constraints.totals.reshape(biases.shape)
    residuals = at.targets - problem.spread(at.scores) - biases.ravel()[at.group]
    if problem.ridge is None:
        losses = np.maximum(at.upper * residuals, at.lower * residuals)
    else:
        losses = np.clip(residuals, at.lower, at.upper) ** 2 / (2 * problem.ridge)
    return np.asarray((totals * biases).sum(axis=1) + _sums(problem, losses))


def _is_feasible(problem: Problem, beta: Floats) -> Flags:
    box = problem.constraints
    drift = np.abs(box.sums(beta) - box.totals).reshape(-1, problem.groups).max(axis=1)
    outside = _sums(problem, np.abs(beta - np.clip(beta, box.lower, box.upper)))
    return np.asarray((drift <= 1e-9 * _sums(problem, np.abs(beta))) & (outside == 0))
