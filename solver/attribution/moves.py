"""What the methods of attribution share: the way from the background to a row, and a budget."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from solver.arrays import Floats, Ints, Rows

Method: TypeAlias = Literal["shapley", "sampled_shapley", "integrated_gradients"]

PRODUCTS_PER_STEP = 10  # multiply-adds of a prediction


class OverBudget(Exception):
    pass


@dataclass
class Budget:
    """In steps, each one NumPy operation on one value. Work is paid for before it is done."""

    left: float

    def spend(self, steps: float) -> None:
        self.left -= steps
        if self.left < 0:
            raise OverBudget


@dataclass(frozen=True)
class FeatureMove:
    """The features, in rising order, in which a row may differ from some base rows.

    `start` is (base row, feature) and `end` the row, both scaled. `owners` are the features' places
    among the `count` columns that get a share. Features past the model's are 0 in its vectors.
    """

    features: Ints
    owners: Ints
    count: int
    start: Floats
    end: Floats

    def by_column(self, by_feature: Floats) -> Floats:
        return summed(by_feature, self.owners, self.count)


def summed(values: Floats, owners: Ints, count: int) -> Floats:
    """Sums along the first axis, by owner. On a matrix it is many times as fast as `add.at`."""
    if values.ndim == 1:
        return np.bincount(owners, values, count).astype(float)
    if np.array_equal(owners, np.arange(count)):
        return values
    size = len(owners)
    membership = sparse.csc_array((np.ones(size), owners, np.arange(size + 1)), (count, size))
    return np.asarray(membership @ values)


def block_of(vectors: Rows, own: Ints, features: Ints) -> Rows:
    """Those rows and columns, each listed in rising order."""
    vectors = vectors if len(own) == vectors.shape[0] else vectors[own]
    return vectors if len(features) == vectors.shape[1] else vectors[:, features]


class Shares(NamedTuple):
    """Of the `columns` and, where the method splits a column further, of the `features`.

    `base` is the background's mean score, and the columns' shares lead from there to the row's.
    """

    method: Method
    base: float
    columns: Ints
    by_column: Floats
    features: Ints
    by_feature: Floats | None
