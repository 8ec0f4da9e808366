"""The dense dual, at one n × n Cholesky factorisation an iteration."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from solver.arrays import Floats
from solver.problem import Constraints, Watch
from solver.qp.interior import Units, attempts, minimise


def seconds_for_dense(variables: int) -> float:
    """Roughly what `solve_dense` costs on one core."""
    return 25 * (4e-4 + 1e-8 * variables**2 + 1e-11 * variables**3)


def solve_dense(K: Floats, targets: Floats, box: Constraints, watch: Watch) -> Floats:
    """A feasible β near the optimum, with its inactive variables exactly on their bounds."""
    for units in attempts(box, targets, np.abs(K.diagonal())):
        beta = _solve_capped(K, targets, box, units, watch)
        if np.abs(beta).max() < 0.99 * units.cap * units.beta:
            break
    return box.repair(beta)


def _solve_capped(
    K: Floats, targets: Floats, box: Constraints, units: Units, watch: Watch
) -> Floats:
    count, curvature = len(targets), units.beta / units.score
    lower = np.maximum(box.lower / units.beta, -units.cap)
    upper = np.minimum(box.upper / units.beta, units.cap)
    groups = np.unique(box.group)
    A = (box.group == groups[:, None]).astype(float)
    ridge = 1e-13 * curvature * np.abs(K.diagonal())  # K is semidefinite only up to rounding

    def factor(D: Floats) -> Callable[[Floats, Floats], tuple[Floats, Floats]]:
        H = (curvature * K).T  # Fortran order, which LAPACK factors in place
        H[np.diag_indices(count)] += D[:count] + D[count:] + ridge
        cholesky = linalg.cho_factor(H, lower=True, overwrite_a=True, check_finite=False)
        through_A = linalg.cho_solve(cholesky, A.T, check_finite=False)

        def solve(a: Floats, b: Floats) -> tuple[Floats, Floats]:
            x = linalg.cho_solve(cholesky, a, check_finite=False)
            y = np.linalg.solve(A @ through_A, A @ x - b)
            return x - through_A @ y, y

        return solve

    found = minimise(
        lambda x: curvature * (K @ x),
        (targets.mean() - targets) / units.score,
        (lambda x: np.append(x, -x), lambda z: z[:count] - z[count:]),
        np.append(upper, -lower),
        A,
        box.totals[groups] / units.beta,
        factor,
        watch,
    )
    if found is None:
        return np.zeros(count)
    x, slacks, multipliers = found
    tight = slacks < multipliers
    at_upper = tight[:count] & (slacks[:count] < slacks[count:]) & (upper < units.cap)
    at_lower = tight[count:] & (slacks[count:] < slacks[:count]) & (lower > -units.cap)
    return np.where(at_upper, box.upper, np.where(at_lower, box.lower, x * units.beta))
