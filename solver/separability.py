"""Decides whether a hard margin can be met, before any time is spent on it.

It cannot exactly when the classes' convex hulls meet in feature space. The nearest point is sought
on a small set of rows, by non-negative least squares; the rows on the wrong side of its boundary
then join the set. The rows that span a common point are the evidence, and are linearly independent
but for that one relation, so none of them can be left out.
"""

import numpy as np
from scipy import optimize, sparse

from solver.arrays import Floats, Ints, Rows, shifted
from solver.kernels.gram import LinearGram
from solver.kernels.matrix import Gram
from solver.kernels.space import Space
from solver.problem import Watch
from solver.settings import Kernel

_TOUCHING = 1e-13  # a squared distance over the squared radius that float64 cannot tell from 0
_ROUNDS = 100


def inseparable_rows(gram: Gram, y: Floats, watch: Watch, most: int) -> Ints | None:
    """Rows that no boundary separates, or None if no `most` such rows were found."""
    everything = np.arange(len(y))
    sides = [np.flatnonzero(y == sign) for sign in (1, -1)]
    rows = np.concatenate([side[:: 1 + len(side) // 25] for side in sides])
    for _ in range(_ROUNDS):
        K = gram.matrix(rows)
        radius = float(K.diagonal().mean()) or 1.0
        Q = (K / radius + 1) * np.outer(y[rows], y[rows])  # the constant feature is the bias
        values, vectors = np.linalg.eigh(Q)
        kept = values > 1e-15 * values[-1]
        system = np.vstack([(vectors[:, kept] * np.sqrt(values[kept])).T, np.ones(len(rows))])
        try:
            mix = optimize.nnls(system, np.eye(len(system))[-1], maxiter=50 * len(rows))[0]
        except RuntimeError:  # out of iterations
            return None
        mix /= mix.sum()
        used = mix > 1e-10
        if mix @ Q @ mix <= _TOUCHING:
            return np.sort(rows[used])

        rows, signed = rows[used], (mix * y[rows])[used]
        margins = y * (gram.times(everything, rows, signed) / radius + signed.sum())
        if margins.min() > 0 or len(rows) > most or not watch(1, None):
            return None
        rows = np.union1d(rows, np.argsort(margins)[: 25 + len(rows)])
    return None


def linearly_inseparable_rows(X: Rows, y: Floats, watch: Watch, most: int) -> Ints | None:
    """Rescaling columns changes no answer here, so units and outliers are kept out of it."""
    rows = inseparable_rows(_evened(X), y, watch, most)
    if rows is None:
        return None
    confirmed = inseparable_rows(_evened(X[rows]), y[rows], watch, most)
    return None if confirmed is None else rows[confirmed]


def _evened(X: Rows) -> Gram:
    X = sparse.csr_array(X)
    X = shifted(
        X, X[[0]].toarray()[0] * (np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0])
    )
    reach = abs(X).max(axis=0).toarray()
    X = sparse.csr_array(
        (X.data / np.where(reach, reach, 1)[X.indices], X.indices, X.indptr), X.shape
    )
    return LinearGram(Space(Kernel("linear"), X), X)
