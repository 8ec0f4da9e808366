"""What the dual and the primal share: their units, and the call to cvxopt."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from cvxopt import matrix, solvers

from solver.arrays import Floats
from solver.problem import Constraints, Watch

_OPTIONS = {
    "show_progress": False,
    "abstol": 1e-11,
    "reltol": 1e-11,
    "feastol": 1e-9,
    "maxiters": 200,
    "refinement": 1,
}

Linear = Callable[[Floats], Floats]
# Given D, solves [P + GᵀDG, Aᵀ; A, 0] (x, y) = (a, b) for any right-hand side.
Factor = Callable[[Floats], Callable[[Floats, Floats], tuple[Floats, Floats]]]


@dataclass(frozen=True)
class Units:
    """Sizes that bring β and the scores near 1, and a cap on β in those units.

    An interior point starts in the middle of the box, so a bound that is infinite, or 1e18 times
    the answer, ruins it. A cap that no variable reaches changes nothing.
    """

    beta: float
    score: float
    cap: float


def attempts(box: Constraints, targets: Floats, diagonal: Floats) -> Iterator[Units]:
    """Ever larger units, to be tried until no variable reaches the cap."""
    largest, kernel = float((box.upper - box.lower).max()), float(diagonal.mean()) or 1.0
    score = float(np.ptp(targets)) or kernel * min(largest, float(np.abs(box.totals).max()) or 1.0)
    beta = min(largest, score / kernel)
    for growth in (1.0, 1e4, 1e8):
        growth = min(growth, largest / beta)
        cap = 1e5 + 2 * float(np.abs(box.totals).max()) / (growth * beta)
        yield Units(growth * beta, growth * score, cap)


def _view(vector: Any) -> Floats:
    return np.asarray(vector).reshape(-1)


def _operator(forward: Linear, backward: Linear) -> Callable[..., None]:
    def apply(x: Any, y: Any, alpha: float = 1.0, beta: float = 0.0, trans: str = "N") -> None:
        product = alpha * (forward if trans == "N" else backward)(_view(x))
        _view(y)[:] = product + beta * _view(y) if beta else product

    return apply


def minimise(
    P: Linear,
    q: Floats,
    G: tuple[Linear, Linear],
    h: Floats,
    A: Floats,
    b: Floats,
    factor: Factor,
    watch: Watch,
) -> tuple[Floats, Floats, Floats] | None:
    """Minimise ½ xᵀPx + qᵀx with Gx ≤ h and Ax = b. `G` is the map and its transpose.

    Returns x, the slacks and their multipliers as far as cvxopt got, or None if it could not start.
    """

    def kkt_solver(scaling: dict[str, Any]) -> Callable[[Any, Any, Any], None]:
        if not watch(1, None):
            raise ArithmeticError  # cvxopt's sign of a singular system: it returns its iterate
        inverse = _view(scaling["di"]).copy()
        try:
            solve_reduced = factor(inverse**2)
        except np.linalg.LinAlgError as error:
            raise ArithmeticError from error

        def solve(x: Any, y: Any, z: Any) -> None:
            x, y, z = _view(x), _view(y), _view(z)
            x[:], y[:] = solve_reduced(x + G[1](inverse**2 * z), y)
            z[:] = inverse * (G[0](x) - z)

        return solve

    try:
        with np.errstate(all="ignore"):
            result = solvers.coneqp(
                _operator(P, P),
                matrix(q),
                _operator(*G),
                matrix(h),
                A=_operator(A.__matmul__, A.T.__matmul__),
                b=matrix(b) if len(b) else matrix(0.0, (0, 1)),
                kktsolver=kkt_solver,
                options=_OPTIONS,
            )
    except (ValueError, ArithmeticError):  # how cvxopt reports a breakdown outside its loop
        return None
    x, s, z = (_view(result[name]) for name in "xsz")
    return (x, s, z) if np.isfinite(x).all() and np.isfinite(z).all() else None
