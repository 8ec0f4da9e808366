"""A line or a plane through a model's columns, with all the other columns held still."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import islice

import numpy as np
from scipy import sparse

from solver.arrays import Flags, Floats, Ints, Rows, dense
from widemargin.features import Encoder, Recipe
from widemargin.insight.base_row import centre
from widemargin.insight.plots.subject import Subject
from widemargin.insight.plots.text import number, plain
from widemargin.insight.scores import finite, medians

_EPOCH = date(1970, 1, 1)
_DAYS = ((date.min - _EPOCH).days + 1, (date.max - _EPOCH).days)
_NAMED_VALUES = 12
_CATEGORY_STEPS = np.array([-0.48, 0, 0.48, 0.49])  # across its band, and one on the seam


@dataclass(frozen=True)
class Axis:
    """A column as a direction. Categories lie at 0, 1, ...; `feature` is the column's first."""

    column: Encoder
    feature: int
    values: Floats
    low: float
    high: float

    @classmethod
    def of(cls, recipe: Recipe, place: int, X: Rows) -> "Axis":
        column = recipe.columns[place]
        feature = place if recipe.sparse else recipe.starts[place]
        own = dense(X[:, feature : feature + column.width])
        if column.type == "category":
            scatter = np.random.default_rng(place).uniform(-0.3, 0.3, len(own))
            return cls(column, feature, own.argmax(axis=1) + scatter, -0.5, column.width - 0.5)
        # With few rows, a wide border leaves room to see the margins run past them.
        low, high = bounds(finite(own[:, 0]), 0.3 if len(own) < 10 else 0.06)
        if column.type == "date":
            low, high = max(low, _DAYS[0]), min(high, _DAYS[1])
        return cls(column, feature, own[:, 0], low, high)

    def widened(self, span: float) -> "Axis":
        middle = (self.low + self.high) / 2
        return replace(self, low=middle - span / 2, high=middle + span / 2)

    def places(self, at: Floats) -> Ints:
        """The category at each coordinate; 0 for any number or date."""
        last = self.column.width - 1 if self.column.type == "category" else 0
        return np.rint(at).clip(0, last).astype(np.int64)

    def steps(self, count: int) -> Floats:
        if self.column.type == "category":
            return np.ravel(np.arange(self.column.width)[:, None] + _CATEGORY_STEPS)
        return np.linspace(self.low, self.high, count)

    def seams(self, at: Floats) -> Flags:
        """The steps that part two categories. Nothing lies there, so nothing is drawn."""
        return np.asarray((self.column.type == "category") & (at - self.places(at) > 0.485))


def bounds(values: Floats, border: float) -> tuple[float, float]:
    low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
    room = max((high - low) * border, abs(low) * 1e-12) if high > low else max(1.0, abs(low) / 10)
    return float(low - room), float(high + room)


class Slice:
    def __init__(self, subject: Subject, X: Rows) -> None:
        self._recipe = recipe = subject.artifact.recipe
        self._places = subject.columns
        self.axes = [Axis.of(recipe, place, X) for place in subject.columns]
        self._held = medians(X) if recipe.sparse else np.concatenate([*map(centre, recipe.inputs)])
        for axis in self.axes:
            self._held[axis.feature : axis.feature + axis.column.width] = 0
        self.entries = int(np.count_nonzero(self._held)) + len(self.axes)

    def rows(self, *coordinates: Floats) -> Rows:
        """The features of the points that have these coordinates on the axes."""
        count, held = len(coordinates[0]), np.flatnonzero(self._held)
        features, values = [np.tile(held, (count, 1))], [np.tile(self._held[held], (count, 1))]
        for axis, at in zip(self.axes, coordinates, strict=True):
            features.append(axis.feature + axis.places(at)[:, None])
            values.append((np.ones(count) if axis.column.type == "category" else at)[:, None])
        starts = np.arange(count + 1) * self.entries
        parts = np.hstack(values).ravel(), np.hstack(features).ravel(), starts
        rows = sparse.csr_array(parts, (count, len(self._held)))
        rows.sort_indices()
        return rows.toarray() if 4 * self.entries > len(self._held) else rows

    @property
    def note(self) -> str:
        recipe = self._recipe
        others = (place for place in range(recipe.n_columns) if place not in self._places)
        named = [self._held_at(place) for place in islice(others, _NAMED_VALUES)]
        more = recipe.n_columns - len(self.axes) - len(named)
        if not named:
            return ""
        how = "medians among these rows" if recipe.sparse else "means or commonest categories"
        return (
            f"The other columns are held at their {how}: {', '.join(named)}"
            f"{f' and {more:,} more' if more else ''}. The rows lie off this slice."
        )

    def _held_at(self, place: int) -> str:
        column = self._recipe.columns[place]
        value = self._held[place] if self._recipe.sparse else column.describe().fill
        if value is None or (column.type == "date" and column.describe().transform):
            value = "none" if column.type == "text" else "its centre"
        elif column.type == "date" and isinstance(value, int | float):
            value = str(_EPOCH + timedelta(days=float(np.clip(value, *_DAYS))))
        elif column.type == "number":
            value = number(value)
        return f"{plain(column.name)}\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{plain(value)}"
