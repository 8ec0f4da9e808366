"""Whether rows that are to be scored are ones that a model was trained on."""

import numpy as np
from scipy import sparse

from solver.arrays import Floats, Ints, Rows

_FEWEST = 3  # rows in common that mean anything


def seen_share(X: Rows, rows: Ints, known: Rows, known_rows: Ints) -> float:
    """The share of the `known` rows that are in `X`, beyond what its own repeats make likely.

    It is 1 if the two agree wherever they have the same row of their datasets, repeats or not.
    """
    own, theirs = _fingerprints(X, known.shape[1]), _fingerprints(known, known.shape[1])
    _, here, there = np.intersect1d(rows, known_rows, return_indices=True)
    if len(here) >= min(len(rows), len(known_rows), 10) and (own[here] == theirs[there]).all():
        return 1.0
    # A row that repeats, such as one of gaps, is no evidence. The pairs among the rest show how
    # often a row comes again by chance (Good, Turing).
    distinct, counts = np.unique(own, return_counts=True)
    found = np.isin(np.setdiff1d(theirs, distinct[counts > 1]), distinct)
    if found.sum() < _FEWEST:
        return 0.0
    in_pairs = counts[counts == 2].sum() / counts[counts <= 2].sum()
    return max(0.0, float(found.mean() - 1.5 * in_pairs))


def _fingerprints(X: Rows, width: int) -> Floats:
    """Equal for equal rows. A sparse product sums each row in one order, as BLAS may not."""
    return np.asarray(sparse.csr_array(X[:, :width]) @ np.random.default_rng(0).random(width))
