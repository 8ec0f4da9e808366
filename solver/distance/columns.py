"""Rows in the form in which a distance is learned on them.

The distance is a sum over columns, and is linear in its `weights`. A number has a weight for each
segment between its knots: how far its curve rises there. A category has one for each level, and two
rows of different levels are the sum of both weights apart.
"""

from typing import Any

import numpy as np
from scipy import sparse

from solver.arrays import Floats, Ints, Reals, Rows, dense, starts_of
from solver.compiled.distance import add_slopes, distances
from solver.distance.curves import Curves

_QUANTILES = np.array([0, 0.01, *np.arange(1, 8) / 8, 0.99, 1])
_TWO_VALUES = 1.5  # how far apart at first, where a number's standard deviation is about 1


class LearnedColumns:
    """Numbers come first, then categories. In column k, row i lies `fractions[k, i]` of the way
    along the segment whose weight is at `places[k, i]`. A category has all of its level's."""

    def __init__(self, X: Rows, categories: Ints) -> None:
        X, self._width = X.tocsc() if sparse.issparse(X) else X, X.shape[1]
        self._knots: dict[int, Floats] = {}
        self._levels = [
            np.flatnonzero(categories == k) for k in np.unique(categories[categories >= 0])
        ]
        found: list[tuple[Ints, Any, Floats]] = []
        for j in np.flatnonzero(categories < 0).tolist():
            x = dense(X[:, [j]])[:, 0]
            self._knots[j] = knots = np.unique(np.quantile(x, _QUANTILES, method="nearest"))
            if len(knots) > 1:
                segment = np.clip(knots.searchsorted(x, "right") - 1, 0, len(knots) - 2)
                fractions = (x - knots[segment]) / np.diff(knots)[segment]
                found.append((segment, fractions, _first_rises(x, knots)))
        self.n_numbers = len(found)
        for features in self._levels:
            level = np.asarray(X[:, features] @ np.arange(1, len(features) + 1), np.int64)
            found.append(
                (np.maximum(level - 1, 0), level > 0, np.full(len(features), _TWO_VALUES / 2))
            )
        sizes = np.array([len(first) for *_, first in found], np.int64)
        self._starts, shape = starts_of(sizes), (len(found), X.shape[0])
        self.owners = np.repeat(np.arange(len(found)), sizes)
        self.first_weights = np.concatenate([[], *(first for *_, first in found)])
        self.places = np.array([own for own, *_ in found], np.int32).reshape(shape)
        self.places += self._starts[: len(found), None].astype(np.int32)
        self.fractions = np.array([own for _, own, _ in found], np.float32).reshape(shape)
        self.is_segment = self.owners < self.n_numbers

    def mapped(self, weights: Floats, rows: Ints) -> "Mapped":
        before = weights.cumsum() - weights
        below = ((before - before[self._starts[self.owners]]) * self.is_segment).astype(np.float32)
        places, fractions = self.places.take(rows, 1), self.fractions.take(rows, 1)
        values = below[places] + weights.astype(np.float32)[places] * fractions
        return Mapped(values, places, fractions, self.n_numbers)

    def gradient(self, rows: "Mapped", G: Reals) -> Floats:
        """Of Σ G[i, j] distance(i, j) by the weights, for a symmetric G."""
        slopes, count, numbers = np.zeros_like(rows.values), len(self.owners), self.n_numbers
        add_slopes(rows.values, rows.codes, G, slopes)
        own = np.bincount(rows.places.ravel(), (slopes * rows.fractions).ravel(), count)
        # A segment also lifts every row above it.
        upto = np.bincount(rows.places[:numbers].ravel(), slopes[:numbers].ravel(), count).cumsum()
        above = (upto[self._starts[self.owners + 1] - 1] - upto) * self.is_segment
        return np.asarray(2 * (own + above))

    def as_map(self, weights: Floats) -> tuple[Floats, Curves]:
        """What each indicator is divided by, and the numbers' curves."""
        parts, scale = iter(np.split(weights, self._starts[1:-1])), np.ones(self._width)
        sizes, heights = np.zeros(self._width, np.int64), []
        for j, knots in self._knots.items():
            own = np.append(0, next(parts).cumsum()) if len(knots) > 1 else np.zeros(1)
            heights.append(own - np.interp(0, knots, own))
            sizes[j] = len(knots)
        for features in self._levels:
            scale[features] = 1 / next(parts)
        knots = np.concatenate([[], *self._knots.values()])
        return scale, Curves(starts_of(sizes), knots, np.concatenate([[], *heights]))


class Mapped:
    """Some rows. `values` is (column, row): a number's height, or the weight of a category's level,
    whose `codes` tell the levels apart."""

    def __init__(self, values: Reals, places: Ints, fractions: Reals, n_numbers: int) -> None:
        self.values, self.places, self.fractions = values, places, fractions
        self.codes = places[n_numbers:]

    def distances(self, rows: Ints | None = None) -> Reals:
        """From those among them, or all, to all of them."""
        count = self.values.shape[1]
        rows = np.arange(count) if rows is None else rows
        distances(self.values, self.codes, rows, out := np.empty((len(rows), count), np.float32))
        return out


def _first_rises(x: Floats, knots: Floats) -> Floats:
    """Halfway between the rank and the softly clipped standard score."""
    if len(knots) == 2:
        return np.array([_TWO_VALUES])
    ordered, size = np.sort(x), np.abs(knots).max()
    ranks = (ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")) / (2 * len(x))
    scores = (knots - ordered[len(x) // 2]) / size / (x / size).std()
    return np.asarray(np.diff(12**0.5 * ranks + scores / np.sqrt(1 + (scores / 3) ** 2)) / 2)
