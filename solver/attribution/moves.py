"""What the methods of attribution share: the way from the base row to a row, and a budget."""

from dataclasses import dataclass
from functools import cached_property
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
class Move:
    """The features in which a row differs from the base row, in rising order.

    `start` and `end` are their scaled values in the base row and the row, and `owners` their
    columns. Features past the model's width are 0 in its vectors.
    """

    features: Ints
    owners: Ints
    start: Floats
    end: Floats

    @cached_property
    def columns(self) -> Ints:
        return np.unique(self.owners)

    def by_column(self, by_feature: Floats) -> Floats:
        """Sums along the first axis."""
        if len(self.columns) == len(self.features):
            return by_feature
        return np.asarray(self._membership @ by_feature)

    @cached_property
    def _membership(self) -> Rows:
        """(column, feature). On a matrix, its product is many times as fast as `add.reduceat`."""
        count = len(self.features)
        starts = np.append(self.owners.searchsorted(self.columns), count)
        return sparse.csr_array((np.ones(count), np.arange(count), starts))


class Shares(NamedTuple):
    """Of a move's columns and, where the method splits a column further, of its features."""

    method: Method
    by_column: Floats
    by_feature: Floats | None = None
