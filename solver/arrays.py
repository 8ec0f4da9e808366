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


def rows_of(X: Rows, rows: Ints) -> Rows:
    """X[rows], in a third of the time if they are narrow."""
    return X[rows] if sparse.issparse(X) else X.take(rows, axis=0)


def stored_entries(X: Rows) -> int:
    """How many entries are not zero."""
    return int(np.count_nonzero(X.data if sparse.issparse(X) else X))


def starts_of(lengths: Ints) -> Ints:
    """Where runs of these lengths start when laid end to end, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def ranges(firsts: Ints, lengths: Ints) -> Ints:
    """range(first, first + length) for each run, end to end."""
    starts = starts_of(lengths)
    return np.repeat(firsts - starts[:-1], lengths) + np.arange(starts[-1])


class Runs:
    """Arrays that hold the rows of several boundaries end to end. No run is empty."""

    def __init__(self, lengths: Ints) -> None:
        self.lengths, self.starts = lengths, starts_of(lengths)

    @classmethod
    def single(cls, length: int) -> "Runs":
        return cls(np.array([length]))

    def __len__(self) -> int:
        return len(self.lengths)

    def rows(self, run: int) -> Ints:
        return np.arange(self.starts[run], self.starts[run + 1])

    def sums(self, by_row: Reals) -> Reals:
        return np.add.reduceat(by_row, self.starts[:-1])

    def minima(self, by_row: Reals) -> Reals:
        return np.minimum.reduceat(by_row, self.starts[:-1])

    def spread(self, by_run: Reals) -> Reals:
        return np.repeat(by_run, self.lengths)

    def owners(self) -> Ints:
        return self.spread(np.arange(len(self)))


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
