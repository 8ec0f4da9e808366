"""The array types that the solver passes around, and what dense and sparse rows do differently."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Reals: TypeAlias = NDArray[Any]  # float32 or float64
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]

# A float64 matrix with a row for each example: a NumPy array or a scipy.sparse.csr_array.
Rows: TypeAlias = Any


def dense(X: Rows) -> Floats:
    return np.asarray(X.toarray() if sparse.issparse(X) else X)


def stored_entries(X: Rows) -> int:
    """How many entries are not zero."""
    return int(np.count_nonzero(X.data if sparse.issparse(X) else X))


def shifted(X: Rows, shift: Floats) -> Rows:
    """X - shift. Sparse rows gain entries only in the columns that move."""
    if not sparse.issparse(X):
        return X - shift
    moving = np.flatnonzero(shift)
    if not len(moving):
        return X
    count = X.shape[0]
    starts = np.arange(count + 1) * len(moving)
    return X - sparse.csr_array(
        (np.tile(shift[moving], count), np.tile(moving, count), starts), X.shape
    )
