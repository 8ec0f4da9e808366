"""Runs the chosen solver on one problem. Every path ends in the same float64 check."""

import numpy as np

from solver.arrays import Floats
from solver.checks import suits_primal
from solver.kernels.gram import LinearGram
from solver.problem import Problem, Solution, Watch, violation
from solver.qp.dual import solve_dense
from solver.qp.polish import polish
from solver.qp.primal import solve_primal
from solver.settings import Settings
from solver.smo import newton
from solver.smo.coordinates import coordinate_descent
from solver.smo.decomposition import decompose

_RESCUED = 2000  # variables for which `qp` is quick enough to take over where `smo` stalls


def solve(
    problem: Problem, guess: Floats, settings: Settings, watch: Watch, *, convex: bool, exact: bool
) -> Solution:
    """`exact` asks `smo` to go on to the very optimum, as `qp` always does."""
    beta = problem.constraints.repair(guess)
    variables = len(beta)
    if settings.solver == "qp":
        if not (guess.any() and _is_solved(problem, beta, settings.tol)):
            beta = _interior_point(problem, watch, convex)
        if convex and watch(0, None):
            beta = polish(problem, beta, watch)
        return decompose(problem, beta, settings.tol, watch)

    solution = _by_shape(problem, beta, settings.tol, watch, warm=bool(guess.any()))
    if solution.ending == "stalled" and convex and variables <= _RESCUED:
        return _rescue(problem, solution, settings.tol, watch)
    if exact and convex and solution.ending != "time_limit":
        return decompose(problem, polish(problem, solution.at.beta, watch), settings.tol, watch)
    return solution


def _by_shape(problem: Problem, beta: Floats, tol: float, watch: Watch, *, warm: bool) -> Solution:
    """A linear kernel's own method if one suits the rows, and decomposition for what it leaves."""
    gram = problem.gram
    if isinstance(gram, LinearGram):
        is_hinge = problem.ridge is None
        if is_hinge and gram.space.width <= min(newton.MAX_FEATURES, len(beta) // 4):
            if not (warm and _is_solved(problem, beta, tol)):
                beta = newton.newton_start(problem, gram, beta, tol, watch)
        elif gram.space.is_wide_and_sparse or not is_hinge:
            solution = coordinate_descent(problem, gram, beta, tol, watch)
            if solution.ending != "stalled":
                return solution
            beta = solution.at.beta
    return decompose(problem, beta, tol, watch)


def _rescue(problem: Problem, stalled: Solution, tol: float, watch: Watch) -> Solution:
    """Polish its point, and then the interior point method's. The least violation is kept."""
    tried = [stalled]
    for afresh in (False, True):
        start = _interior_point(problem, watch, convex=True) if afresh else stalled.at.beta
        again = decompose(problem, polish(problem, start, watch), tol, watch)
        if again.ending == "converged":
            return again
        tried += [again] * (again.ending == "stalled" and not problem.finds_margin)
    return min(tried, key=lambda each: violation(problem.slopes(each.at)))


def _is_solved(problem: Problem, beta: Floats, tol: float) -> bool:
    return problem.is_solved(problem.at(beta, problem.scores(beta)), tol)


def _interior_point(problem: Problem, watch: Watch, convex: bool) -> Floats:
    gram, variables = problem.gram, len(problem.targets)
    may_be_primal = problem.ridge is None
    if may_be_primal and isinstance(gram, LinearGram) and suits_primal(gram.space.width, variables):
        return solve_primal(problem, gram, watch)
    K = problem.curvature(np.arange(variables))
    if not convex:  # start from the nearest valid kernel; the steps that follow use the real one
        values, vectors = np.linalg.eigh(K)
        K = (vectors * np.maximum(values, 0)) @ vectors.T
    return solve_dense(K, problem.targets, problem.constraints, watch)
