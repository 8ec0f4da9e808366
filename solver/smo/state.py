"""The solver's point, and which of its scores can be trusted how far."""

from dataclasses import replace
from typing import Any

import numpy as np

from solver.arrays import Floats, Ints
from solver.problem import Problem
from solver.smo import tuning
from solver.smo.checking import CheckedScores
from solver.smo.selection import shrink


class State:
    """`at.scores` hold for the rows of the `active` variables, at the precision `dtype`.

    While `is_checked`, every variable is active and the scores are fit for the certificate.
    With `takes_all` every working set is the whole problem, whose kernel matrix is computed once.
    """

    def __init__(self, problem: Problem, beta: Floats) -> None:
        self.problem, self.gram = problem, problem.gram
        rows = len(self.gram.rows)
        self.at = problem.at(beta.copy(), np.zeros(rows))
        if problem.follow:
            problem.follow(self.at.beta)
        self.everything = self.active = np.arange(len(beta))
        self.dtype: Any = np.float32 if self.gram.allows_float32 else np.float64
        self.is_checked = self.takes_all = False
        largest_term = float(np.abs(self.gram.diagonal).mean() * np.abs(beta).max())
        self.least_margin = tuning.LEAST_MARGIN * largest_term
        self._checked = CheckedScores(problem)

    def free(self) -> Ints:
        beta, active = self.at.beta[self.active], self.active
        return active[(self.at.lower[active] < beta) & (beta < self.at.upper[active])]

    def noise(self) -> float:
        """Roughly the rounding error of a score."""
        size = float(np.linalg.norm(self.at.beta))
        return float(np.finfo(self.dtype).epsneg) * self.gram.rounding * size

    def move(self, variables: Ints, beta: Floats, score_change: Floats) -> None:
        """Set some variables, given how their own rows' scores change. The others' are computed."""
        change, rows = beta - self.at.beta[variables], variables >> self.problem.row_shift
        self.at.beta[variables] = beta
        self.at.scores[rows] += score_change
        self.is_checked = False
        if len(variables) < len(self.active):
            is_other = np.ones(len(self.at.scores), bool)
            is_other[rows] = False
            active, moved = self._active_rows(), np.flatnonzero(change != 0)
            others = active[is_other[active]]
            self.at.scores[others] += self.gram.times(
                others, rows[moved], change[moved], self.dtype
            )

    def set_aside(self, slopes: Floats, spare: float) -> None:
        """Shrink the active set. See `shrink`."""
        if not self.takes_all:
            self.active = shrink(self.at, self.active, slopes, spare)

    def store_kernel(self) -> None:
        """Go on in float64 over the whole kernel matrix, if it is one to be stored."""
        if stored := self.gram.stored():
            self.gram, self.dtype = stored, np.float64
            self.takes_all, self.is_checked = not self.problem.row_shift, False
            self._checked = CheckedScores(replace(self.problem, gram=stored))
            self.check()

    def take_all_if_free(self) -> None:
        """The squared hinge leaves its support vectors free, so few of them can be set aside."""
        count, problem, gram = len(self.everything), self.problem, self.gram
        fits = count <= tuning.ALL_FREE and 12 * count**2 <= gram.spare_memory  # both precisions
        if fits and problem.ridge is not None and not (problem.row_shift or gram.is_linear):
            self.takes_all = True
            if len(self.active) < count:
                self.activate(self.everything)

    def raise_precision(self) -> None:
        self.dtype = np.float64
        self._score(self._active_rows())

    def estimate(self) -> None:
        """Give every row a score at the working precision. All must be active."""
        if self.gram.bounds_float32:
            self._checked.estimate(self.at)
        else:
            self._score(self._active_rows())

    def activate(self, variables: Ints) -> None:
        """Make these variables the active ones, and score those that were not."""
        is_stale = np.ones(len(self.at.scores), bool)
        is_stale[self._active_rows()] = False
        self.active = variables
        rows = self._active_rows()
        self._score(rows[is_stale[rows]])

    def check(self) -> None:
        """Make every variable active, and its score fit for the certificate."""
        if not self.at.beta.any():
            self.at.scores[:], self.active = 0, self.everything
        elif not self.is_checked:
            self.prepare_check()
            self._checked.settle(self.at)
        self.is_checked = True

    def prepare_check(self) -> None:
        """Make every variable active, with a score that a later check can build on."""
        near = self.everything
        if self.dtype == np.float32 and len(near) > tuning.UNSAMPLED:
            near = shrink(self.at, self.active, self.problem.slopes(self.at, self.active), 0.0)
        self._checked.update(self.at, near >> self.problem.row_shift)
        self.active = self.everything

    def _score(self, rows: Ints) -> None:
        coefficients, self.is_checked = self.problem.coefficients(self.at.beta), False
        support = np.flatnonzero(coefficients != 0)
        self.at.scores[rows] = self.gram.times(rows, support, coefficients[support], self.dtype)

    def _active_rows(self) -> Ints:
        if not self.problem.row_shift:
            return self.active
        rows = self.active >> 1
        return np.compress(np.append(True, rows[1:] != rows[:-1]), rows)
