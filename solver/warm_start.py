"""Carries an earlier model's alphas over to a new problem, as a first guess."""

import math

import numpy as np
from scipy import sparse

from solver.arrays import Floats, Ints, ranges
from solver.copies import Copies, first_copies
from solver.kernels.space import as_points
from solver.model import Model
from solver.multiclass import pair_index, sides
from solver.problem import Problem
from solver.results import WarmStart
from solver.settings import Data, Settings


class Guesses:
    def __init__(
        self, start: WarmStart, data: Data, copies: Copies, settings: Settings, classes: int
    ) -> None:
        self._model, self._settings, self._old_C = start.model, settings, start.C
        renumbered = np.arange(start.model.classes) if start.classes is None else start.classes
        self._old, self._signs = _old_boundaries(start.model, renumbered, settings, classes)
        self._lengths = np.diff(start.model.coefficients.indptr)[self._old] * (self._signs != 0)
        rows = start.rows if start.rows is not None else _match(start, data, renumbered)
        self._places = np.where(rows >= 0, copies.place[rows], -1)
        self.found = float((rows >= 0).mean()) if len(rows) else None

    def covers(self, boundaries: Ints) -> bool:
        """Whether any of them has alphas to carry over."""
        return bool(self._lengths[boundaries].any())

    def guess(self, boundaries: Ints, places: Ints, problem: Problem) -> Floats:
        """For the stack of these boundaries over the distinct rows `places`. It need not be
        feasible."""
        old, lengths = self._model.coefficients, self._lengths[boundaries]
        entries = ranges(old.indptr[self._old[boundaries]], lengths)
        values = old.data[entries] * np.repeat(self._signs[boundaries], lengths)
        where = self._places[old.indices[entries]]

        runs = np.repeat(np.arange(len(boundaries)), lengths)
        return guess_from(problem, places, runs, where, values, self._settings.C / self._old_C)


def guess_from(
    problem: Problem, places: Ints, runs: Ints, rows: Ints, values: Floats, growth: float = 1.0
) -> Floats:
    """β for a stack over the distinct rows `places`, from coefficients of (run, distinct row).

    Those of a row that the run lacks, such as -1, are dropped.
    """
    count = max(places.max(), rows.max(initial=0)) + 1
    wanted, keys = runs * count + rows, problem.runs.owners() * count + places
    order = np.argsort(keys, kind="stable")
    found = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    by_row = np.bincount(found, values * ((keys[found] == wanted) & (rows >= 0)), len(keys))
    return rescaled(problem, by_row.astype(float), growth)


def _old_boundaries(
    model: Model, renumbered: Ints, settings: Settings, classes: int
) -> tuple[Ints, Ints]:
    """For each boundary, the earlier one between its sides, and a sign: -1 if that had them the
    other way round, and 0 if there was none."""
    if not classes:
        return np.zeros(1, np.int64), np.ones(1, np.int64)
    old_class, kept = np.full(classes, -1), (renumbered >= 0) & (renumbered < classes)
    if model.multiclass == settings.multiclass:
        old_class[renumbered[kept]] = np.flatnonzero(kept)
    if settings.multiclass == "ovr":
        return np.maximum(old_class, 0), (old_class >= 0).astype(np.int64)
    first, second = (old_class[side] for side in sides(classes, "ovo"))
    low, high = np.minimum(first, second), np.maximum(first, second)
    return pair_index(low, high, model.classes) * (low >= 0), np.sign(second - first) * (low >= 0)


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
    grows = box.sums(bounded.astype(float)) > 0
    return np.asarray(beta * np.where(grows, growth * (1 + 1e-15), 1.0)[box.group])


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
