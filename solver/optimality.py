"""Reads a solution: its bias, its margins, and the certificate that proves it.

With the residuals e = t - f - bias, the primal of `solver.problem` is

    ½ βᵀKβ + Σ total × bias + Σ max(upper × e, lower × e),

whose last sum is C times the slacks. It is never below the dual, and equals it at the optimum.
"""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats
from solver.errors import InvalidProblem
from solver.problem import Problem, Solution, violation
from solver.results import Boundary, Certificate, Status
from solver.settings import Settings

_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Reading:
    """One boundary in the model's own scale, which is the problem's divided by `unit`.

    The arrays have an entry for each row. `margins` and `slacks` are as in `Support`.
    """

    boundary: Boundary
    unit: float
    bias: float
    coefficients: Floats
    margins: Floats
    slacks: Floats


def read(
    problem: Problem, solution: Solution, y: Floats, settings: Settings, valid_kernel: bool
) -> Reading:
    at, box = solution.at, problem.constraints
    coefficients, biases = problem.coefficients(at.beta), problem.biases(at)
    squared_norm = float(coefficients @ at.scores)
    rounding = 4 * _EPSILON * float(coefficients**2 @ np.abs(problem.gram.diagonal))
    if abs(squared_norm) <= rounding:
        squared_norm = 0.0

    unit = problem.margin(at)
    pull = violation(problem.pulls(at))
    blur = pull if solution.ending == "stalled" else 0.0
    if problem.finds_margin and not (unit > blur and squared_norm != 0):
        if solution.ending != "time_limit":
            raise InvalidProblem(
                "nu-too-small",
                f"At nu = {settings.nu:g} the classes overlap so much that no margin could be "
                "found. Raise `nu` above the share of rows that will be misclassified, or use `C`.",
            )
        unit = 1.0

    bias = float(biases.mean()) / unit
    scores = at.scores / unit + bias
    epsilon = None
    if settings.task == "regression":
        epsilon = settings.epsilon if settings.nu is None else max(0.0, biases[0] - bias)
        margins = y - scores
        slacks = np.abs(margins) - epsilon
    else:
        margins = y * scores
        slacks = (settings.task == "classification") - margins
    least = None if epsilon is not None else float(margins.min())

    dual = float(at.targets @ at.beta) - squared_norm / 2
    primal: float | None
    if settings.hard:
        primal = squared_norm / 2 / least**2 if least is not None and least > 0 else None
    else:
        residuals = at.targets - problem.spread(at.scores) - biases[box.group]
        loss = np.maximum(box.upper * residuals, box.lower * residuals).sum()
        primal = float(squared_norm / 2 + box.totals @ biases + loss) / unit**2
    dual /= unit**2

    worst = pull / unit
    drift = np.abs(box.sums(at.beta) - box.totals).max()
    feasible = drift <= 1e-9 * np.abs(at.beta).sum() and bool(
        ((box.lower <= at.beta) & (at.beta <= box.upper)).all()
    )
    status: Status = "time_limit" if solution.ending == "time_limit" else "stalled"
    if feasible and worst <= settings.tol and solution.ending == "converged":
        status = "optimal" if valid_kernel else "stationary"

    certificate = Certificate(status, primal, dual, _relative_gap(primal, dual), worst)
    boundary = Boundary(certificate, max(squared_norm, 0.0) ** 0.5 / unit, least, epsilon)
    return Reading(boundary, unit, bias, coefficients / unit, margins, np.maximum(slacks, 0))


def _relative_gap(primal: float | None, dual: float) -> float | None:
    if primal is None:
        return None
    size = max(abs(primal), abs(dual))
    return max(0.0, primal - dual) / size if size else 0.0
