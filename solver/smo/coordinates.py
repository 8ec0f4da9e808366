"""Dual coordinate descent on w (Hsieh and others, 2008), for a linear kernel on wide sparse rows,
or with the squared hinge.

A step in one variable costs only its row's entries, but it breaks Σ β = total. So that constraint
is an augmented Lagrangian whose multiplier is the bias: a step δ moves the bias by ρδ, and the end
of a pass moves it by ρ (Σ β - total).

A heavy column, such as a standardised number beside text, would make up most of every row's
curvature, and so shorten every step. Its weight is treated like the bias: it takes only a share of
each step, and makes up that share of its lag at the end of a pass.

A round works on the variables near the margin, and ends in the float64 check of all of them.
"""

import itertools

import numpy as np

from solver.arrays import Floats
from solver.compiled.coordinates import Metric, Primal, descend
from solver.compiled.scans import Iterate
from solver.kernels.gram import LinearGram
from solver.problem import Constraints, Problem, Solution, Watch, violation
from solver.smo.selection import shrink

_PENALTY = 0.05  # ρ, as a share of a row's mean curvature
_HEAVY_CURVATURE = 0.02  # what a heavy column may add, as such a share
_RELAXATION = 1.4  # successive over-relaxation: every factor below 2 still gains
_REDUCTION = 0.05  # of the violation, by one round
_SPARE = 0.04  # of the violation: how far outside the margin a variable is still active
_SPARE_GROWTH = 10.0  # after a round that lost ground
_NEARLY = 5.0  # tolerances: a round that would end this close goes all the way
_AIM = 0.7  # of the tolerance, since a pass sees each residual at a different moment
_ROUNDS = 60
# Decomposition takes over after this many passes, and sooner where its kernel matrix is small.
_MOST_PASSES, _LEAST_PASSES, _PASSES_PER_VARIABLE = 3000, 100, 0.1
_STEPS_PER_REPORT = 100_000


def coordinate_descent(
    problem: Problem, gram: LinearGram, beta: Floats, tol: float, watch: Watch
) -> Solution:
    """Improve the feasible `beta`. It ends as "stalled" where another method should go on."""
    metric, passes, allowed = _metric(problem, gram), 0.0, float(_MOST_PASSES)
    spare, last_dual = _SPARE, -np.inf
    for turn in itertools.count():
        at, weights = _check(problem, gram, beta)
        worst, margin = violation(problem.slopes(at)), max(problem.margin(at), 0.0)
        if margin and worst <= tol * margin:
            return Solution(at, "converged")
        if not watch(0, worst / margin if margin else None):
            return Solution(at, "time_limit")
        if passes >= allowed or turn == _ROUNDS or not worst:
            break

        dual = float((at.targets - at.ridge * at.beta / 2) @ at.beta - weights @ weights / 2)
        if dual <= last_dual:  # the biases or heavy weights ran past variables that were set aside
            spare *= _SPARE_GROWTH
        last_dual = dual

        biases, goal = problem.biases(at), _REDUCTION * worst
        if goal <= _NEARLY * tol * margin:
            goal = _AIM * tol * margin
        around = np.column_stack([biases, -biases])
        active = shrink(at, np.arange(len(beta)), around, spare * worst)
        primal = Primal(weights, biases, np.zeros(len(biases)), np.zeros(len(metric.withheld)))
        going, size = True, max(1, len(active))
        allowed = min(_MOST_PASSES, _LEAST_PASSES + _PASSES_PER_VARIABLE * size)
        while going and worst > goal and passes < allowed:
            most = min(_STEPS_PER_REPORT, int((allowed - passes) * size) + 1)
            count, worst, steps = descend(
                at, gram.points, gram.rows, metric, primal, active, worst, goal, spare, most, turn
            )
            active, passes = active[:count], passes + steps / size
            going = watch(steps, None)
        beta = _feasible(problem.constraints, at.beta)
    return Solution(at, "stalled")


def _check(problem: Problem, gram: LinearGram, beta: Floats) -> tuple[Iterate, Floats]:
    """The point with its float64 scores on every row, and w, both from β alone."""
    coefficients = problem.coefficients(beta)
    support = np.flatnonzero(coefficients != 0)
    weights = gram.weights(support, coefficients[support])
    rows = np.arange(len(gram.rows))
    scores = gram.scores(rows, weights) if len(support) else np.zeros(len(rows))
    return problem.at(beta.copy(), scores), weights


def _metric(problem: Problem, gram: LinearGram) -> Metric:
    box, heavy = problem.constraints, gram.heavy_columns()
    squares = heavy**2
    light = np.maximum(gram.diagonal - squares.sum(axis=1), 0)
    typical = float(light.mean()) or 1.0
    allowed = _HEAVY_CURVATURE * typical
    withheld = 1 - allowed / np.maximum(squares.mean(axis=0), allowed)
    # Under a tight bound Σ β is small, and needs a larger factor to move the bias.
    penalty = _PENALTY * max(typical, 1 / float((box.upper - box.lower).mean()))
    curvature = problem.spread(light + squares @ (1 - withheld)) + penalty
    curvature += 0 if problem.ridge is None else problem.ridge
    return Metric(penalty, heavy, withheld, curvature / _RELAXATION, np.ptp(heavy, axis=0))


def _feasible(box: Constraints, beta: Floats) -> Floats:
    """Shared among the free variables, the excess moves all scores about alike, as a bias would."""
    free = np.flatnonzero(box.free(beta))
    group = box.group[free]
    beta[free] -= (box.sums(beta) - box.totals)[group] / np.bincount(group)[group]
    return box.repair(beta)
