"""Finds the values of some rows that are far outside a model's profile."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from solver.arrays import Floats, Ints, Rows, dense
from widemargin.features.encoders.base import Context
from widemargin.features.encoders.number import Number
from widemargin.features.profile import Profile
from widemargin.features.recipe import Recipe
from widemargin.features.usual_range import UsualRange, unusual

_BAND = 1 << 16  # values that are checked together, so that they stay in the cache

# Rows, and for each a feature of the column at fault.
Pairs: TypeAlias = tuple[Ints, Ints]


class Ranges:
    def __init__(self, recipe: Recipe, profile: Profile) -> None:
        placed = list(zip(recipe.inputs, recipe.starts, strict=False))
        hidden = [at for column, at in placed if isinstance(column, Number) and column.transform]
        is_plain = ~np.isin(profile.measured, hidden)
        self.recipe, self.profile = recipe, profile
        self._features = profile.measured[is_plain]
        self._limits = limits = _by_field(profile.ranges[is_plain])
        self._never_zero = self._features[unusual(np.zeros((1, limits.shape[1])), limits)[1]]
        self._starts = {column.name: at for column, at in placed}
        self._closed = {
            column.name: at
            for (column, at), is_closed in zip(placed, profile.closed, strict=True)
            if is_closed
        }

    def usual(self, feature: int) -> UsualRange | None:
        (at,) = np.nonzero(self.profile.measured == feature)
        return UsualRange(*self.profile.ranges[at[0]].tolist()) if len(at) else None

    def beyond(self, X: Rows, context: Context | None) -> list[Pairs]:
        """`context` knows what the features do not show. Usually the list is empty."""
        found: list[Pairs] = []
        if len(self._features):
            found += self._in_array(X) if type(X) is np.ndarray else self._in_entries(X)
        if context and (context.unseen or context.untransformed or context.foreign):
            found += self._in_intake(context)
        return [pairs for pairs in found if len(pairs[0])] if found else found

    def _in_array(self, X: Floats) -> Iterator[Pairs]:
        features = self._features
        for top in range(0, len(X), height := 1 + _BAND // len(features)):
            band = X[top : top + height]
            band = band if band.shape[1] == len(features) else band.take(features, 1)
            rows, places = unusual(band, self._limits)
            if len(rows):
                yield top + rows, features[places]

    def _in_entries(self, X: Rows) -> Iterator[Pairs]:
        places = self._features.searchsorted(X.indices).clip(max=len(self._features) - 1)
        (entries,) = np.nonzero(self._features[places] == X.indices)
        entries = entries[unusual(X.data[None, entries], self._limits.take(places[entries], 1))[1]]
        yield X.indptr.searchsorted(entries, "right") - 1, X.indices[entries]
        if len(self._never_zero):
            rows, places = np.nonzero(dense(X[:, self._never_zero]) == 0)
            yield rows, self._never_zero[places]

    def _in_intake(self, context: Context) -> Iterator[Pairs]:
        for feature, numbers in self.recipe.untransformed(context).items():
            if usual := self.usual(feature):
                rows = unusual(numbers[:, None], _by_field(np.array([usual])))[0]
                yield rows, np.full(len(rows), feature)
        for name, places in context.unseen.items():
            if name in self._closed:
                yield places.astype(np.int64), np.full(len(places), self._closed[name])
        for name, places in context.foreign.items():
            yield places.astype(np.int64), np.full(len(places), self._starts[name])


def _by_field(ranges: Floats) -> Floats:
    return ranges.T.copy()
