"""Whether rows that are to be scored are ones that a model was trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from app.features import Recipe
from app.tables import Table
from solver.arrays import Flags, Floats, Ints, Rows
from solver.storage import Arrays

_FEWEST = 3  # rows in common that mean anything


@dataclass(frozen=True, eq=False)
class Seen:
    """A fingerprint of each row that a model learned from."""

    fingerprints: Floats

    @classmethod
    def of(cls, recipe: Recipe, table: Table, rows: Ints) -> Self:
        return cls(_fingerprints(recipe.apply(table, rows)[0], recipe.width))

    def arrays(self) -> Arrays:
        return vars(self)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(**arrays)


def seen_share(X: Rows, rows: Ints, known: Rows, known_rows: Ints) -> float:
    """The share of the `known` rows that are in `X`, beyond what chance would give.

    It is 1 if the two agree wherever they have the same row of their datasets, repeats or not.
    """
    own, theirs = _fingerprints(X, known.shape[1]), _fingerprints(known, known.shape[1])
    _, here, there = np.intersect1d(rows, known_rows, return_indices=True)
    if len(here) >= min(len(rows), len(known_rows), 10) and (own[here] == theirs[there]).all():
        return 1.0
    (distinct, counts), kinds = np.unique(own, return_counts=True), np.unique(theirs)
    # The known rows' repeats show how often a row comes again by chance. So do the pairs among the
    # other rows (Good, Turing), once those that abound are left out, such as rows of gaps.
    by_repeats = (1 + len(theirs) - len(kinds)) * len(own) / len(theirs) ** 2
    by_pairs = counts[counts == 2].sum() / max(1, counts[counts <= 2].sum())
    return max(
        _beyond_chance(np.isin(kinds, distinct), 2 * by_repeats),
        _beyond_chance(np.isin(np.setdiff1d(kinds, distinct[counts > 1]), distinct), by_pairs),
    )


def _beyond_chance(found: Flags, chance: float) -> float:
    return max(0.0, float(found.mean() - 1.5 * chance)) if found.sum() >= _FEWEST else 0.0


def _fingerprints(X: Rows, width: int) -> Floats:
    """Equal for equal rows. A sparse product sums each row in one order, as BLAS may not."""
    return np.asarray(sparse.csr_array(X[:, :width]) @ np.random.default_rng(0).random(width))
