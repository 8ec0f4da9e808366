"""The scores behind the certificate: in float64 on every row that can add to any of its figures.

Take a variable at 0 whose slope away from 0 is below three others: its group's bias, the steepest
slope in that direction, and that of some variable of its own sign. Then it has no loss, does not
set the violation, and has not the least margin. Where a float32 score shows that, with a proven
bound on its error to spare, the certificate is the same as if the score were in float64.
"""

import numpy as np

from solver.arrays import Flags, Floats, Ints
from solver.compiled.scans import Iterate
from solver.problem import Problem
from solver.smo import tuning


class CheckedScores:
    """Scores at the point of the last check, which the next one updates by what has moved since.

    `_errors` is 0 for a score in float64, and otherwise bounds its error.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, self._gram = problem, problem.gram
        self._coefficients, self._scores, self._errors = np.zeros((3, len(problem.gram.rows)))

    def estimate(self, at: Iterate) -> None:
        """Fill `at.scores` in float32, in a way that a later check can build on."""
        self._advance(at.beta, np.zeros(len(self._scores), bool))
        at.scores[:] = self._scores

    def update(self, at: Iterate, near: Ints) -> None:
        """Fill `at.scores`, in float64 for the support vectors and the rows `near` the margin."""
        is_exact = self._problem.coefficients(np.abs(at.beta)) != 0
        work = len(is_exact) * np.count_nonzero(is_exact) * self._gram.work_per_value
        is_exact[near] = True
        if work < tuning.SCREENED_WORK or is_exact.mean() > tuning.MOST_UNSCREENED:
            is_exact[:] = True
        self._advance(at.beta, is_exact)
        at.scores[:] = self._scores

    def settle(self, at: Iterate) -> None:
        """After `update`, redo in float64 every score that the certificate could depend on."""
        while len(doubtful := self._doubtful(at)):
            self._recompute(doubtful)
            at.scores[doubtful] = self._scores[doubtful]

    def _advance(self, beta: Floats, wanted_exact: Flags) -> None:
        coefficients = self._problem.coefficients(beta)
        change = coefficients - self._coefficients
        would_cancel = np.abs(self._coefficients).sum() > 8 * np.abs(coefficients).sum()
        is_exact = wanted_exact | (not self._gram.bounds_float32)
        if would_cancel or np.count_nonzero(change) >= np.count_nonzero(coefficients):
            self._scores[:], self._errors[:], change = 0, 0, coefficients
        elif self._coefficients.any():
            is_exact |= self._errors == 0
        self._coefficients = coefficients

        promoted = np.flatnonzero(is_exact & (self._errors != 0))
        exact, rough = np.flatnonzero(is_exact & (self._errors == 0)), np.flatnonzero(~is_exact)
        moved = np.flatnonzero(change != 0)
        if len(moved):
            self._scores[exact] += self._exact_sums(exact, moved, change[moved])
        if len(moved) and len(rough):
            self._scores[rough] += self._gram.times(rough, moved, change[moved], np.float32)
            self._errors[rough] += self._gram.float32_error(rough, moved, change[moved])
        if len(promoted):
            self._recompute(promoted)

    def _recompute(self, rows: Ints) -> None:
        support = np.flatnonzero(self._coefficients != 0)
        self._scores[rows] = self._exact_sums(rows, support, self._coefficients[support])
        self._errors[rows] = 0

    def _exact_sums(self, rows: Ints, columns: Ints, coefficients: Floats) -> Floats:
        """Where the rows include the columns, the matrix's symmetry may help."""
        if len(rows) == len(self._scores):
            return self._gram.times_all(columns, coefficients)
        places = np.searchsorted(rows, columns)
        if (np.append(rows, -1)[places] == columns).all():
            return self._gram.restrict(rows).times_all(places, coefficients)
        return self._gram.times(rows, columns, coefficients)

    def _doubtful(self, at: Iterate) -> Ints:
        """The rows in float32 that are not proven to be below all three slopes."""
        if not self._errors.any():
            return np.arange(0)
        problem, errors = self._problem, self._problem.spread(self._errors)
        is_rough, falls = errors != 0, at.upper == 0
        side = 2 * at.group + falls  # indexes a flat (group, rising or falling) array
        slopes = np.where(falls, -1, 1) * (at.targets - problem.spread(at.scores))

        exact = np.flatnonzero(~is_rough)
        of_own_sign = np.full(2 * problem.groups, -np.inf)
        np.maximum.at(of_own_sign, side[exact], slopes[exact])
        biases = np.outer(problem.biases(at), [1, -1]).ravel()
        floors = np.min([biases, problem.slopes(at, exact).ravel(), of_own_sign], axis=0)
        is_doubtful = is_rough & ~(slopes + errors < floors[side])
        return np.flatnonzero(problem.coefficients(is_doubtful))
