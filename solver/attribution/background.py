"""What a row is compared with: one other row, or a distribution for each column."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from solver.arrays import Floats, Ints, Rows, shifted


@dataclass(frozen=True)
class Marginal:
    """The distribution of some features of one column, independent of all others.

    `points` is (point, feature), unscaled, and `shares` are their probabilities. With None the
    features are a category's unscaled indicators, and point k has the k-th alone.
    """

    features: Ints
    shares: Floats
    points: Floats | None = None

    @property
    def mean(self) -> Floats:
        return self.shares if self.points is None else self.shares @ self.points


@dataclass(frozen=True, eq=False)
class Background:
    """Features that no marginal covers are those of `row`, which is unscaled."""

    row: Floats
    marginals: Sequence[Marginal] = ()

    @cached_property
    def varying(self) -> Ints:
        return np.sort(np.concatenate([np.arange(0), *(each.features for each in self.marginals)]))

    @cached_property
    def mean(self) -> Floats:
        mean = self.row.copy()
        for marginal in self.marginals:
            mean[marginal.features] = marginal.mean
        return mean

    def sample(self, count: int) -> Rows:
        """Sparse rows in a Latin hypercube, always the same. With no marginals, the one row."""
        if not self.marginals:
            return sparse.csr_array(self.row[None])
        random, features, values = np.random.default_rng(0), [], []
        for marginal in self.marginals:
            places = (random.permutation(count) + 0.5) / count
            drawn = marginal.shares.cumsum().searchsorted(places)
            if marginal.points is None:
                features.append(marginal.features[drawn, None])
                values.append(np.ones((count, 1)))
            else:
                features.append(np.tile(marginal.features, (count, 1)))
                values.append(marginal.points[drawn])
        entries = np.hstack(values)
        parts = (
            entries.ravel(),
            np.hstack(features).ravel(),
            np.arange(count + 1) * entries.shape[1],
        )
        fixed = self.row.copy()
        fixed[self.varying] = 0
        rows = sparse.csr_array(parts, (count, len(fixed)))
        rows.sort_indices()
        return shifted(rows, -fixed)
