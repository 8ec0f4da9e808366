"""The one quadratic program behind every model, in signed variables βᵥ = yᵥαᵥ:

    maximise  tᵀβ - ½ βᵀKβ    subject to  lower ≤ β ≤ upper  and  Σ β = total, in each group.

A row has one variable, or two in regression, and its coefficient is their sum. Its score is
f = K × coefficients, without the bias. A variable's residual t - f is the objective's slope
along it. At the optimum, no variable that can rise has a larger residual than one of its group
that can fall. The largest such difference is the KKT violation, and the level between the two
sides is the group's bias.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from solver.arrays import Flags, Floats, Ints
from solver.compiled.scans import Iterate, strongest_pulls
from solver.kernels.gram import Gram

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
        for group, missing in enumerate(self.totals - self.sums(beta)):
            if abs(missing) <= 1e-15 * np.abs(beta).sum():
                continue
            members = np.flatnonzero(self.group == group)
            order = members[np.lexsort((beta[members] == 0, ~self.free(beta)[members]))]
            bound = (self.upper if missing > 0 else self.lower)[order]
            room = np.abs(bound - beta[order])
            before = np.append(0.0, np.cumsum(room)[:-1])
            move = np.maximum(abs(missing) - before, 0)
            move[move < 1e-13 * abs(missing)] = 0
            filled = move >= room * (1 - 1e-13)
            beta[order] = np.where(filled, bound, beta[order] + np.sign(missing) * move)
        return beta


@dataclass(frozen=True)
class Problem:
    """Variable v belongs to the row v >> `row_shift`.

    With `finds_margin` (nu-classification) the margin is not 1 but half the distance between the
    two groups' biases. The model is divided by it, and so the tolerance is relative to it.
    """

    gram: Gram
    targets: Floats
    constraints: Constraints
    row_shift: int = 0
    finds_margin: bool = False

    def at(self, beta: Floats, scores: Floats) -> Iterate:
        box = self.constraints
        return Iterate(self.targets, box.lower, box.upper, box.group, self.row_shift, beta, scores)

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

    def pulls(self, at: Iterate, variables: Ints | None = None) -> Floats:
        """(group, 2): the largest residual that can rise, and minus the least that can fall."""
        out = np.empty((len(self.constraints.totals), 2))
        strongest_pulls(at, np.arange(len(at.beta)) if variables is None else variables, out)
        return out

    def biases(self, at: Iterate) -> Floats:
        """The mean residual of each group's free variables, or else the middle of its interval."""
        free = np.flatnonzero(self.constraints.free(at.beta))
        group, groups = at.group[free], len(self.constraints.totals)
        counts = np.bincount(group, minlength=groups)
        sums = np.bincount(group, at.targets[free] - at.scores[free >> self.row_shift], groups)
        means = sums / np.maximum(counts, 1)
        return means if counts.all() else np.where(counts, means, levels(self.pulls(at)))

    def margin(self, at: Iterate) -> float:
        if not self.finds_margin:
            return 1.0
        positive, negative = self.biases(at)
        return float(negative - positive) / 2


def violation(pulls: Floats) -> float:
    return max(0.0, *(up + down for up, down in pulls.tolist()))


def levels(pulls: Floats) -> Floats:
    """The middle of each group's two ends, or the only end that it has."""
    ends = [[end for end in (up, -down) if abs(end) < np.inf] for up, down in pulls.tolist()]
    return np.array([sum(known) / max(1, len(known)) for known in ends])


@dataclass(frozen=True)
class Solution:
    """A feasible point, with its scores in float64 on every row."""

    at: Iterate
    ending: Ending
