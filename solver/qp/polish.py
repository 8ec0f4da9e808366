"""From near the optimum to on it: solve the KKT equations of the free variables exactly."""

import numpy as np

from solver.arrays import Flags, Floats, Ints
from solver.compiled.scans import Iterate
from solver.problem import Problem, Watch, violation

_BUDGET = 2e11  # multiply-adds for all factorisations
_MAX_STEPS = 60


def polish(problem: Problem, beta: Floats, watch: Watch) -> Floats:
    """An active-set method. It returns the point with the least violation that it met."""
    box = problem.constraints
    free = box.free(beta)
    best, lowest = beta, np.inf
    for step in range(2 + min(_MAX_STEPS, int(_BUDGET / (1 + float(free.sum()) ** 3)))):
        at = problem.at(beta, problem.scores(beta))
        worst = violation(problem.slopes(at))
        size = float(np.abs(at.scores).max())
        exact = worst <= 1e-12 * size
        if worst < lowest or exact:
            best, lowest = beta, worst
        if (exact and step) or float(free.sum()) ** 3 > 10 * _BUDGET or not watch(0, None):
            break
        residuals = problem.residuals(at)
        if not exact:
            free = _with_worst_pair(at, residuals, free, worst)
        beta, free = _step(problem, at, residuals, np.flatnonzero(free), size)
    return box.repair(best)


def _with_worst_pair(at: Iterate, residuals: Floats, free: Flags, worst: float) -> Flags:
    """Once the free variables agree among themselves, the worst violators join them."""
    free = free.copy()
    for group in range(at.group.max() + 1):
        members = at.group == group
        if (free & members).any() and np.ptp(residuals[free & members]) > 1e-3 * worst:
            continue
        up = np.where(members & (at.beta < at.upper), residuals, -np.inf)
        down = np.where(members & (at.beta > at.lower), residuals, np.inf)
        if up.max() > down.min():
            free[[up.argmax(), down.argmin()]] = True
    return free


def _step(
    problem: Problem, at: Iterate, residuals: Floats, free: Ints, size: float
) -> tuple[Floats, Flags]:
    """Move towards the free variables' optimum until the first of them meets a bound."""
    box, beta = problem.constraints, at.beta.copy()
    if not len(free):
        return beta, box.free(beta)
    K = problem.curvature(free)
    unit = float(np.abs(K.diagonal()).mean()) or 1.0
    groups = np.unique(box.group[free])
    A = (box.group[free] == groups[:, None]).astype(float)
    # The 1e-12 turns a direction of no curvature into a long step, which a bound then stops.
    system = np.block([[K / unit + 1e-12 * np.eye(len(free)), A.T], [A, 0 * A @ A.T]])
    level = problem.biases(at)[box.group[free]]
    wanted = np.append((residuals[free] - level) / unit, (box.totals - box.sums(beta))[groups])
    direction = np.linalg.solve(system, wanted)[: len(free)]

    bound = np.where(direction > 0, box.upper[free], box.lower[free])
    with np.errstate(divide="ignore", invalid="ignore"):
        reach = np.where(direction != 0, (bound - beta[free]) / direction, np.inf)
    length = min(1.0, float(reach.min()))
    beta[free] = np.where(reach <= length, bound, beta[free] + length * direction)

    # A variable that belongs on its bound with a residual of 0 ends within rounding of it.
    dust = min(1e-11 * size / unit, 1e-9 * float(np.abs(beta).max()))
    for edge in (box.lower, box.upper):
        beta = np.where(np.abs(beta - edge) <= dust, edge, beta)
    still_free = box.free(beta)
    if length == 0:
        still_free[free[reach > 0]] = True
    return beta, still_free
