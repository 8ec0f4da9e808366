"""What the methods of attribution share: the way from the base row to a row, and a budget."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from solver.arrays import Floats, Ints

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
    def firsts(self) -> Ints:
        """Where each column's features begin."""
        return np.flatnonzero(np.diff(self.owners, prepend=-1))

    @cached_property
    def columns(self) -> Ints:
        return self.owners[self.firsts]

    def by_column(self, by_feature: Floats) -> Floats:
        """Sums along the first axis."""
        if len(self.firsts) == len(self.features):
            return by_feature
        return np.add.reduceat(by_feature, self.firsts)


class Shares(NamedTuple):
    """Of a move's columns and, where the method splits a column further, of its features."""

    method: Method
    by_column: Floats
    by_feature: Floats | None = None
