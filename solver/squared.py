"""The squared hinge: Newton's method on the primal, with conjugate gradients for its steps.

Row i wants its score f + bias between `low` and `high`, and pays (distance to them)² / (2 ridge).
So at the optimum, ridge × coefficient is the way from its score to that range. Nearly every row is
then a free support vector, on which pairwise steps would crawl.
"""

import threading
from collections.abc import Callable

import numpy as np
from scipy import linalg

from solver.arrays import Floats, Ints, Reals
from solver.kernels.matrix import Gram
from solver.kernels.rooms import Room
from solver.problem import Problem, Solution, Watch, violation

_MOST_STEPS, _MOST_GRADIENT_STEPS, _MOST_CHECKS = 100, 300, 6
_BOLD_STEPS = 20  # whole steps settle sooner, but only a line search is sure to
_LANDMARKS = 256
_FORCING = 0.003  # by how much a step cuts the residual, while the paying rows may yet change
_keeping = threading.Lock()


def solve_squared(
    problem: Problem, guess: Floats, tol: float, watch: Watch, *, exact: bool
) -> Solution:
    """Products are in float32 where that can be trusted, and every check is in float64."""
    box, best, aim = problem.constraints, None, min(tol, 1e-9) if exact else tol
    products = _Products(problem.gram, rough=problem.gram.allows_float32 and aim > 1e-6)
    state, going = _State(problem, problem.coefficients(box.repair(guess)), products), True
    for check in range(_MOST_CHECKS):
        going = state.descend(aim / 2.5 / 4**check, watch)
        at = problem.at(beta := state.feasible(), problem.scores(beta))
        found = violation(problem.slopes(at))
        if found <= tol:
            return Solution(at, "converged")
        if best is None or found < best[0]:
            best = found, at
        if not (going and watch(0, found)):
            return Solution(at, "time_limit")
        if check == 1:  # rounding is what is left
            products = _Products(problem.gram, rough=False)
        state.restart(problem.coefficients(beta), problem.kernel_scores(at), products)
    assert best is not None
    return Solution(best[1], "stalled")


class _Products:
    """With K, which is stored if it fits. Folds and other classes then use that of all rows."""

    def __init__(self, gram: Gram, *, rough: bool) -> None:
        self._gram, self._all = gram, np.arange(len(gram.rows))
        self._matrix, self._places = None, self._all
        if gram.is_linear:
            return
        count = len(gram.rows)
        if rough and (count == len(gram.distinct_rows) or gram.kept.rough is not None):
            with _keeping:
                if gram.kept.rough is None and 5 * count**2 <= gram.spare_memory:
                    gram.kept.rough = gram.square(self._all, np.float32)
            self._matrix = gram.kept.rough
            self._places = np.searchsorted(gram.distinct_rows, gram.rows)
        elif (5 if rough else 10) * count**2 <= gram.spare_memory:
            self._matrix = gram.square(self._all, np.float32 if rough else float)

    def among(self, rows: Ints) -> Callable[[Floats], Floats]:
        """x → K[rows, rows] x"""
        if self._matrix is None:
            return lambda x: self._gram.times(rows, rows, x)
        matrix, places = self._matrix, self._places[rows]
        if 2 * len(rows) < len(matrix):
            matrix, places = matrix[np.ix_(places, places)], np.arange(len(rows))
        return lambda x: self._times(matrix, places, x)[places]

    def on_all(self, rows: Ints, x: Floats) -> Floats:
        """K[:, rows] x"""
        if self._matrix is None:
            return self._gram.times(self._all, rows, x)
        places = self._places[rows]
        if 4 * len(rows) < len(self._matrix):
            return np.asarray(x.astype(self._matrix.dtype) @ self._matrix[places], float)[
                self._places
            ]
        return self._times(self._matrix, places, x)[self._places]

    def _times(self, matrix: Reals, places: Ints, x: Floats) -> Floats:
        factors, out = np.zeros(matrix.shape[1], matrix.dtype), np.empty(len(matrix))
        factors[places] = x

        def multiply(part: slice) -> None:
            out[part] = matrix[part] @ factors

        self._gram.team.split(multiply, len(matrix), 4 * len(matrix))
        return out

    def low_rank(self) -> Reals:
        """U, where UUᵀ is K as seen from some of its rows: what conjugate gradients find slowly."""
        gram, count = self._gram, len(self._all)
        some = np.linspace(0, count - 1, min(_LANDMARKS, count // 4 + 1)).astype(np.int64)
        if self._matrix is None:
            columns = gram.rectangle(self._all, some, Room())[:, : len(some)]
        else:
            columns = self._matrix[self._places[some]][:, self._places].T
        within = columns[some].astype(float)
        within[np.diag_indices(len(some))] += 1e-4 * within.diagonal().mean() + 1e-300
        return np.asarray(columns @ linalg.inv(linalg.cholesky(within)).astype(columns.dtype))


class _State:
    """Coefficients that sum to 0, with their scores f and a bias. Their signs may be wrong."""

    def __init__(self, problem: Problem, coefficients: Floats, products: _Products) -> None:
        assert problem.ridge is not None
        self._problem, self._ridge, box = problem, problem.ridge, problem.constraints
        shape = len(coefficients), -1
        self._low = np.where(box.upper > 0, problem.targets, -np.inf).reshape(shape).max(axis=1)
        self._high = np.where(box.lower < 0, problem.targets, np.inf).reshape(shape).min(axis=1)
        self._U = products.low_rank()
        self._rest = np.maximum(problem.gram.diagonal - np.square(self._U).sum(axis=1), 0)
        support = np.flatnonzero(coefficients)
        scores = (
            products.on_all(support, coefficients[support]) if len(support) else 0 * coefficients
        )
        self.restart(coefficients, scores, products)

    def restart(self, coefficients: Floats, scores: Floats, products: _Products) -> None:
        self._coefficients, self._scores, self._products = coefficients, scores, products
        ends, support = np.where(coefficients > 0, self._low, self._high), coefficients != 0
        biases = (ends - scores - self._ridge * coefficients)[support]
        self._bias = float(np.median(biases)) if len(biases) else 0.0

    def _ways(self, values: Floats) -> Floats:
        return np.asarray(np.clip(values, self._low, self._high) - values)

    def feasible(self) -> Floats:
        c, problem = self._coefficients, self._problem
        return problem.constraints.repair(problem.spread(c))

    def descend(self, tol: float, watch: Watch) -> bool:
        """False if it was told to stop."""
        for step in range(_MOST_STEPS):
            c, ways = self._coefficients, self._ways(self._scores + self._bias)
            error = float(np.abs(ways - self._ridge * c).max())
            wrong = np.abs(c[((c > 0) & np.isinf(self._low)) | ((c < 0) & np.isinf(self._high))])
            if error <= tol and wrong.sum() * self._problem.gram.diagonal.max() <= tol:
                return True
            if not (watch(0, error) or (step == 0 and not c.any())):
                return False
            if not self._step(ways, tol, watch, careful=step >= _BOLD_STEPS):
                break
        return True

    def _step(self, ways: Floats, tol: float, watch: Watch, *, careful: bool) -> bool:
        """Towards the optimum if just the rows that are now out of range paid. False if stuck."""
        c, ridge, values = self._coefficients, self._ridge, self._scores + self._bias
        rows = np.flatnonzero((ways != 0) | (self._low == self._high))
        change, scores = -c, -self._scores
        bias = 0.0
        if len(rows):
            change[rows] = (c.sum() - c[rows].sum()) / len(rows)
            moved = np.flatnonzero(change)
            scores = self._products.on_all(moved, change[moved]) if len(moved) else 0 * c
            residual = (ways - scores - ridge * (c + change))[rows]
            more, bias = self._conjugate_gradients(rows, residual, tol, watch)
            change[rows] += more
            scores += self._products.on_all(rows, more)

        def slope(length: float) -> float:
            pulls = self._ways(values + length * (scores + bias)) / ridge
            return float((c + length * change) @ scores - pulls @ (scores + bias))

        short, long = 0.0, 1.0
        if careful and slope(1.0) > -0.1 * slope(0.0) > 0:  # the primal is convex along the line
            for _ in range(30):
                middle = (short + long) / 2
                short, long = (short, middle) if slope(middle) > 0 else (middle, long)
        self._coefficients, self._scores = c + long * change, self._scores + long * scores
        self._bias += long * bias
        return long > 1e-8

    def _conjugate_gradients(
        self, rows: Ints, residual: Floats, tol: float, watch: Watch
    ) -> tuple[Floats, float]:
        """x and a constant, with (K + ridge) x + constant = residual on these rows, and Σ x = 0."""
        times, ridge, U = self._products.among(rows), self._ridge[rows], self._U[rows]
        diagonal = ridge + self._rest[rows]
        scaled = U / np.sqrt(diagonal).astype(U.dtype)[:, None]
        small = (scaled.T @ scaled).astype(float)
        small[np.diag_indices(len(small))] += 1 + 10 * np.finfo(U.dtype).eps * small.trace()
        factor = linalg.cho_factor(small, check_finite=False)

        def inverse(r: Floats) -> Floats:
            inner = linalg.cho_solve(factor, (r / diagonal).astype(U.dtype) @ U, check_finite=False)
            return np.asarray((r - U @ inner.astype(U.dtype)) / diagonal)

        of_ones, x, constant = inverse(np.ones(len(rows))), np.zeros(len(rows)), 0.0
        direction, last, enough = x, np.inf, None
        for _ in range(_MOST_GRADIENT_STEPS):
            level = float(of_ones @ residual / of_ones.sum())
            residual, constant = residual - level, constant + level
            size = float(np.abs(residual).max())
            enough = enough or max(
                tol / 2, (_FORCING if (self._low < self._high).any() else 0) * size
            )
            if size <= enough:
                break
            z = inverse(residual)
            z -= z.mean()
            if (product := float(residual @ z)) <= 0:
                break
            direction, last = z + product / last * direction, product
            curved = times(direction) + ridge * direction
            length = product / (direction @ curved)
            x, residual = x + length * direction, residual - length * curved
            if not watch(1, None):
                break
        return x, constant
