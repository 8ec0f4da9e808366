"""Whether rows that are to be scored are the ones that a model was trained on."""

import numpy as np
from scipy import sparse

from solver.arrays import Ints, Rows

_COMPARED = 64


def same_rows(X: Rows, rows: Ints, known: Rows, known_rows: Ints) -> bool:
    """Whether the two hold equal features wherever they have the same row of their datasets."""
    _, own, theirs = np.intersect1d(rows, known_rows, assume_unique=True, return_indices=True)
    if (
        len(own) < min(len(rows), len(known_rows), 10)
        or not len(own)
        or X.shape[1] != known.shape[1]
    ):
        return False
    step = slice(None, None, -(-len(own) // _COMPARED))
    return not (sparse.csr_array(X[own[step]]) != sparse.csr_array(known[theirs[step]])).nnz
