"""Some rows of a table as a model reads them, few enough to be summarised at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from solver.arrays import Floats, Ints, Rows, dense
from widemargin.features.encoders.base import Context
from widemargin.features.recipe import Recipe
from widemargin.tables import Table

_MOST_ROWS, _FEWEST_ROWS = 20_000, 500
_MOST_VALUES = 1_500_000
_TEXT_VALUES = 2000  # a text takes as long to read as so many numbers
_BAND = 128  # features


@dataclass(frozen=True, eq=False)
class Sample:
    """`rows` are their places in the table."""

    recipe: Recipe
    table: Table
    rows: Ints
    X: Rows
    context: Context

    @classmethod
    def of(cls, recipe: Recipe, table: Table, rows: Ints | None = None) -> Self:
        """From among those `rows`, or all."""
        values = sum(
            {"text": _TEXT_VALUES, "category": min(10, column.width)}.get(column.type, column.width)
            for column in recipe.inputs
        )
        if recipe.sparse:
            values = recipe.width if table.sparse is None else table.sparse.nnz // table.n_rows
        most = min(_MOST_ROWS, max(_FEWEST_ROWS, _MOST_VALUES // max(1, values)))
        count = table.n_rows if rows is None else len(rows)
        chosen = np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))
        chosen = chosen if rows is None else rows[chosen]
        return cls(recipe, table, chosen, *recipe.read(table, chosen))

    @property
    def n_rows(self) -> int:
        return int(self.X.shape[0])

    @property
    def gaps(self) -> Floats:
        """Each input's share of them."""
        counts = [self.context.filled.get(column.name, 0) for column in self.recipe.inputs]
        return np.divide(counts, self.n_rows)

    @cached_property
    def rows_with_feature(self) -> Ints:
        """How many rows have each feature other than 0."""
        if sparse.issparse(self.X):
            return np.bincount(self.X.indices[self.X.data != 0], minlength=self.recipe.width)
        return np.asarray(np.count_nonzero(self.X, axis=0))

    def sorted_values(self, features: Ints) -> Iterator[Floats]:
        """Of each feature in turn, as they are before any transform."""
        untransformed = self.recipe.untransformed(self.context)
        for first in range(0, len(features), _BAND):
            band = features[first : first + _BAND]
            for feature, values in zip(band.tolist(), dense(self.X[:, band]).T, strict=True):
                yield np.sort(untransformed.get(feature, values))
