"""Carries an earlier model's alphas over to a new problem, as a first guess."""

import math

import numpy as np
from scipy import sparse

from solver.arrays import Floats, Ints
from solver.copies import Copies, first_copies
from solver.kernels.space import as_points
from solver.multiclass import REST, pair_index
from solver.problem import Problem
from solver.results import WarmStart
from solver.settings import Data, Settings


class Guesses:
    def __init__(self, start: WarmStart, data: Data, copies: Copies, settings: Settings) -> None:
        self._model, self._settings, self._old_C = start.model, settings, start.C
        self._count = len(copies.rows)
        renumbered = np.arange(start.model.classes) if start.classes is None else start.classes
        self._old_class = {int(new): old for old, new in enumerate(renumbered)}
        rows = start.rows if start.rows is not None else _match(start, data, renumbered)
        self._places = np.where(rows >= 0, copies.place[rows], -1)
        self.found = float((rows >= 0).mean()) if len(rows) else None

    def guess(self, pair: tuple[int, int] | None, places: Ints, problem: Problem) -> Floats:
        """For the problem over the distinct rows `places`. It need not be feasible."""
        found = (0, 1) if pair is None else self._old_boundary(*pair)
        if found is None:
            return np.zeros(len(problem.targets))
        boundary, sign = found
        old = self._model.coefficients
        entries = slice(old.indptr[boundary], old.indptr[boundary + 1])
        where = self._places[old.indices[entries]]
        by_row = np.bincount(where + 1, sign * old.data[entries], self._count + 1)[1:][places]
        return rescaled(problem, by_row.astype(float), self._settings.C / self._old_C)

    def _old_boundary(self, negative: int, positive: int) -> tuple[int, int] | None:
        """The earlier boundary between these sides, and -1 if it had them the other way round."""
        if self._model.multiclass != self._settings.multiclass or positive not in self._old_class:
            return None
        if negative == REST:
            return self._old_class[positive], 1
        if negative not in self._old_class:
            return None
        first, second = self._old_class[negative], self._old_class[positive]
        boundary = pair_index(min(first, second), max(first, second), self._model.classes)
        return boundary, 1 if first < second else -1


def rescaled(problem: Problem, coefficients: Floats, growth: float = 1.0) -> Floats:
    """β from rows' coefficients, for a box that has grown by that factor.

    Rows that were at their bound are likely to be there again, so all alphas grow with it. If none
    was, the bound played no part. Groups with a set total are scaled to it.
    """
    box, beta = problem.constraints, problem.spread(coefficients)
    if box.totals.any():
        beta = np.where(box.upper > 0, np.maximum(beta, 0), np.minimum(beta, 0))
        sums = box.sums(beta)
        return np.asarray(beta * (box.totals / np.where(sums, sums, 1))[box.group])
    if not 0 < growth < math.inf:
        return beta
    bounded = np.abs(beta) * max(growth, 1) >= (box.upper - box.lower) * (1 - 1e-9)
    return beta * growth * (1 + 1e-15) if bounded.any() else beta


def _match(start: WarmStart, data: Data, renumbered: Ints) -> Ints:
    """The row of the new data that equals each old vector and has its class, or -1."""
    count, width = data.X.shape
    both = sparse.vstack([sparse.csr_array(data.X), sparse.csr_array(start.vectors)], "csr")
    both.eliminate_zeros()
    labels = np.zeros(both.shape[0], np.int64)
    if start.model.task == "classification":
        labels = np.append(data.labels, renumbered[start.model.vector_classes])
    first = first_copies(as_points(both, np.zeros(width)), labels)[count:]
    return np.where(first < count, first, -1)
