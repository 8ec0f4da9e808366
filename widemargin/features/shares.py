"""How the rows of a sample are spread over each column's values."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from solver.arrays import Floats, Ints
from widemargin.features.rounding import FEWEST_ROWS
from widemargin.features.sample import Sample

_MOST_POOLS = 256  # of a column
_POOL_ROWS = 10  # on average, at least


class RangeShares(NamedTuple):
    """Only `ranks` is there for LIBSVM's features, which have no inputs.

    ranks    (measured, 2, knot): below each knot, and not above it.
    tallies  (tallied,): with that category or term.
    others   (input,): with none of the column's tallied ones.
    gaps     (input,)
    """

    ranks: Floats
    tallies: Floats
    others: Floats
    gaps: Floats

    @classmethod
    def of(cls, sample: Sample, measured: Ints, knots: Floats, tallied: Ints) -> Self:
        has = sparse.csc_array(sample.X[:, tallied] != 0)
        edges = has.indptr[tallied.searchsorted(sample.recipe.starts)]
        covered = [len(np.unique(rows)) for rows in np.split(has.indices, edges)[1:-1]]
        count = sample.n_rows
        return cls(
            ranks_of(sample, measured, knots),
            np.diff(has.indptr) / count,
            1 - np.array(covered) / count,
            sample.gaps,
        )


def ranks_of(sample: Sample, measured: Ints, knots: Floats) -> Floats:
    ranks = np.empty((len(measured), 2, knots.shape[1]), np.float32)
    for at, values in enumerate(sample.sorted_values(measured)):
        ranks[at] = values.searchsorted(knots[at]), values.searchsorted(knots[at], "right")
    return ranks / sample.n_rows


def pooled(counts: Ints) -> Floats:
    """The rows in each pool of neighbours, from the `counts` of categories too rare to tally."""
    if not len(counts):
        return np.zeros(0)
    most = len(counts) if counts.min() >= FEWEST_ROWS else len(counts) // 2
    pools = max(1, min(most, _MOST_POOLS, int(counts.sum()) // _POOL_ROWS))
    return np.bincount(pools_of(len(counts), pools), counts).astype(float)


def pools_of(categories: int, pools: int) -> Ints:
    return np.arange(categories) * pools // max(1, categories)
