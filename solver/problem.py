"""The one quadratic program behind every model, in signed variables βᵥ = yᵥαᵥ:

    maximise  tᵀβ - ½ βᵀKβ    subject to  lower ≤ β ≤ upper  and  Σ β = total, in each group.

A row has one variable, or two in regression, and its coefficient is their sum. Its score is
f = K × coefficients, without the bias. A variable's residual t - f is the objective's slope
along it. At the optimum, no variable that can rise has a larger residual than one of its group
that can fall. The largest such difference is the KKT violation, and the level between the two
sides is the group's bias.

The squared hinge has no bound away from 0. It takes ½ Σ ridge × β² from the objective instead, with
a ridge of 1 / (2C), and so takes ridge × β from each residual.

Several boundaries can be stacked in one `Problem`. Each has its own run of rows and its own groups,
and K is zero between them. The methods of `smo` and `qp` take one boundary at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from solver.arrays import Flags, Floats, Ints, Runs
from solver.compiled.scans import Iterate, make_up, steepest_slopes, survey
from solver.kernels.matrix import Gram

# Told the steps taken since the last call and the violation, if known. False means stop.
Watch: TypeAlias = Callable[[int, float | None], bool]
Ending: TypeAlias = Literal["converged", "stalled", "time_limit"]


@dataclass(frozen=True)
class Constraints:
    lower: Floats
    upper: Floats
    group: Ints
    totals: Floats

    def free(self, beta: Floats) -> Flags:
        return (self.lower < beta) & (beta < self.upper)

    def sums(self, beta: Floats) -> Floats:
        if len(self.totals) == 1:
            return np.array([beta.sum()])
        return np.bincount(self.group, beta, len(self.totals)).astype(float, copy=False)

    def around(self, variables: Ints, beta: Floats) -> "Constraints":
        """The constraints on some variables while the others stay as they are."""
        group = self.group[variables]
        totals = np.bincount(group, beta[variables], len(self.totals)).astype(float)
        return Constraints(self.lower[variables], self.upper[variables], group, totals)

    def repair(self, guess: Floats) -> Floats:
        """A feasible point near `guess`, with as few variables moved off their bounds as can be."""
        beta = np.clip(guess, self.lower, self.upper)
        missing, rounding = self.totals - self.sums(beta), 1e-15 * self.sums(np.abs(beta))
        dust = np.maximum(rounding, 1e-13 * np.abs(missing))
        make_up(beta, self.lower, self.upper, self.group, missing, dust)
        return beta


@dataclass(frozen=True)
class Problem:
    """Variable v belongs to the row v >> `row_shift`.

    With `finds_margin` (nu-classification) the margin is not 1 but half the distance between the
    two groups' biases. The model is divided by it, and so the tolerance is relative to it.
    `follow` is given the β that decomposition then changes in place.
    """

    gram: Gram
    targets: Floats
    constraints: Constraints
    row_shift: int = 0
    finds_margin: bool = False
    stacked: Runs | None = None
    follow: Callable[[Floats], None] | None = None
    ridge: Floats | None = None

    @cached_property
    def _ridge_or_zeros(self) -> Floats:
        return np.zeros(len(self.targets)) if self.ridge is None else self.ridge

    @cached_property
    def runs(self) -> Runs:
        """The rows of each boundary."""
        return self.stacked or Runs.single(len(self.gram.rows))

    @property
    def groups(self) -> int:
        """How many each boundary has."""
        return len(self.constraints.totals) // len(self.runs)

    def part(self, boundary: int, rows: Ints) -> "Problem":
        """One boundary of a classifier's stack, on these rows of its run."""
        box, first = self.constraints, boundary * self.groups
        totals = box.totals[first : first + self.groups]
        own = Constraints(box.lower[rows], box.upper[rows], box.group[rows] - first, totals)
        gram, ridge = self.gram.restrict(rows), None if self.ridge is None else self.ridge[rows]
        return Problem(gram, self.targets[rows], own, 0, self.finds_margin, ridge=ridge)

    def at(self, beta: Floats, scores: Floats) -> Iterate:
        box, fixed = self.constraints, (self.targets, self._ridge_or_zeros)
        return Iterate(*fixed, box.lower, box.upper, box.group, self.row_shift, beta, scores)

    def residuals(self, at: Iterate) -> Floats:
        return np.asarray(at.targets - self.spread(at.scores) - at.ridge * at.beta)

    def curvature(self, variables: Ints) -> Floats:
        """K among these variables, with their ridge on its diagonal."""
        K = self.gram.matrix(variables >> self.row_shift)
        K[np.diag_indices(len(K))] += self._ridge_or_zeros[variables]
        return K

    def coefficients(self, beta: Floats) -> Floats:
        return beta[::2] + beta[1::2] if self.row_shift else beta.copy()

    def spread(self, by_row: Floats) -> Floats:
        """Each row's value, for each of its variables."""
        return np.repeat(by_row, 2) if self.row_shift else by_row

    def scores(self, beta: Floats) -> Floats:
        """f on every row, in float64."""
        coefficients = self.coefficients(beta)
        support = np.flatnonzero(coefficients)
        return self.gram.times_all(support, coefficients[support])

    def slopes(self, at: Iterate, variables: Ints | None = None) -> Floats:
        """(group, 2): the largest residual that can rise, and minus the least that can fall."""
        out = np.empty((len(self.constraints.totals), 2))
        steepest_slopes(at, np.arange(len(at.beta)) if variables is None else variables, out)
        return out

    def survey(self, at: Iterate) -> tuple[Floats, Floats]:
        """(boundary, group) biases, and (boundary,) KKT violations."""
        biases, violations = np.empty((2, len(self.runs), self.groups))
        survey(at, self.runs.starts << self.row_shift, biases, violations)
        return biases, violations.max(axis=1)

    def margins(self, biases: Floats) -> Floats:
        """(boundary,), from the biases of `survey`."""
        return (biases[:, 1] - biases[:, 0]) / 2 if self.finds_margin else np.ones(len(biases))

    def biases(self, at: Iterate) -> Floats:
        """(group,), for a single boundary."""
        return self.survey(at)[0].ravel()

    def margin(self, at: Iterate) -> float:
        return float(self.margins(self.survey(at)[0])[0]) if self.finds_margin else 1.0

    def is_solved(self, at: Iterate, tol: float) -> bool:
        return violation(self.slopes(at)) <= tol * self.margin(at)


def violation(slopes: Floats) -> float:
    return max(0.0, *(up + down for up, down in slopes.tolist()))


def levels(slopes: Floats) -> Floats:
    """The middle of each group's two ends, or the only end that it has."""
    ends = [[end for end in (up, -down) if abs(end) < np.inf] for up, down in slopes.tolist()]
    return np.array([sum(known) / max(1, len(known)) for known in ends])


@dataclass(frozen=True)
class Solution:
    """A feasible point, with its scores in float64 on every row that the certificate depends on."""

    at: Iterate
    ending: Ending


@dataclass(frozen=True)
class Solutions:
    """The same for a stack. A boundary that has neither `converged` nor been `stopped` stalled."""

    at: Iterate
    converged: Flags
    stopped: Flags
