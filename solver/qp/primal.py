"""The primal of a linear problem, at one d × d Cholesky factorisation an iteration.

With θ = (w, biases), u a variable's row and group indicator, and y its sign:

    minimise  ½‖w‖² + totalsᵀbiases + Σ C ξ    subject to  y (t - uᵀθ) ≤ ξ  and  ξ ≥ 0.

The multipliers of the first constraints are the alphas.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from solver.arrays import Floats
from solver.kernels.gram import LinearGram
from solver.linear import outer_products
from solver.problem import Problem, Watch
from solver.qp.interior import Units, attempts, minimise


def solve_primal(problem: Problem, gram: LinearGram, watch: Watch) -> Floats:
    """A feasible β near the optimum, with its inactive variables exactly on their bounds."""
    for units in attempts(problem.constraints, problem.targets, gram.diagonal):
        beta = _solve_capped(problem, gram, units, watch)
        if np.abs(beta).max() < 0.99 * units.cap * units.beta:
            break
    return problem.constraints.repair(beta)


def _solve_capped(problem: Problem, gram: LinearGram, units: Units, watch: Watch) -> Floats:
    box, width = problem.constraints, gram.space.width
    count, size = len(problem.targets), width + len(box.totals)
    rows, variables = np.arange(len(gram.rows)), np.arange(count)
    y, bounds = np.where(box.upper > 0, 1.0, -1.0), box.upper - box.lower
    C = np.minimum(bounds / units.beta, units.cap)
    scale = np.append(np.full(width, (units.beta / units.score) ** 0.5), np.ones(size - width))
    penalised = np.append(np.ones(width), np.zeros(size - width + count))

    def margins(theta: Floats) -> Floats:
        scores = gram.scores(rows, (scale * theta)[:width])
        return np.asarray(y * (problem.spread(scores) + theta[width:][box.group]))

    def margins_transposed(alpha: Floats) -> Floats:
        beta = y * alpha
        return scale * np.append(gram.weights(rows, problem.coefficients(beta)), box.sums(beta))

    def factor(D: Floats) -> Callable[[Floats, Floats], tuple[Floats, Floats]]:
        """The slacks' block is diagonal, so they are eliminated."""
        both = D[:count] + D[count:]
        share = D[:count] / both
        H = outer_products(problem, gram, variables, share * D[count:]) * np.outer(scale, scale)
        H[np.diag_indices(size)] = H.diagonal() * (1 + 1e-14) + penalised[:size]
        cholesky = linalg.cho_factor(H, check_finite=False)

        def solve(a: Floats, b: Floats) -> tuple[Floats, Floats]:
            reduced = a[:size] - margins_transposed(share * a[size:])
            theta = linalg.cho_solve(cholesky, reduced, check_finite=False)
            return np.append(theta, a[size:] / both - share * margins(theta)), b

        return solve

    found = minimise(
        lambda x: penalised * x,
        np.concatenate([np.zeros(width), box.totals / units.beta, C]),
        (
            lambda x: -np.append(margins(x[:size]) + x[size:], x[size:]),
            lambda z: -np.append(margins_transposed(z[:count]), z[:count] + z[count:]),
        ),
        np.append(y * (problem.targets.mean() - problem.targets) / units.score, np.zeros(count)),
        np.empty((0, size + count)),
        np.empty(0),
        factor,
        watch,
    )
    if found is None:
        return np.zeros(count)
    _, slacks, multipliers = found
    alpha, headroom = multipliers[:count], multipliers[count:]
    at_zero = (alpha < slacks[:count]) & (alpha < headroom)
    at_bound = (headroom < slacks[count:]) & (headroom < alpha) & (units.cap > C)
    return np.asarray(y * np.where(at_zero, 0.0, np.where(at_bound, bounds, alpha * units.beta)))
