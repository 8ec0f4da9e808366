"""Finds a row's move from the base row, and hands it to the method that suits the model."""

from collections.abc import Callable, Collection

import numpy as np

from solver.arrays import Flags, Floats, Ints, dense
from solver.attribution import mixtures
from solver.attribution.gradients import Gradients
from solver.attribution.moves import PRODUCTS_PER_STEP, Budget, Move, Shares
from solver.attribution.products import Products
from solver.cells.model import CellModel
from solver.kernels.table import describe
from solver.model import Model

_STEPS_PER_ROW = 300_000  # for the calls into NumPy, however small their arrays
_STEPS_PER_CELL = 30_000
_KEPT_BOUNDARIES = 4  # each holds two copies of its vectors
_TILE_VALUES = 1 << 21


class Attributor:
    """For any kernel but a precomputed one. Shares are in the solver's units.

    base    The base row's features, unscaled.
    starts  Each column's first feature. With None, every feature is a column.
    split   The columns whose features need shares of their own.
    """

    def __init__(
        self,
        model: Model,
        base: Floats,
        budget: Budget,
        starts: Ints | None = None,
        split: Collection[int] = (),
    ) -> None:
        self._model, self._budget, self._starts, self._split = model, budget, starts, split
        self._base, self._filled = base, np.flatnonzero(base)
        self._scaled_base = model.scaler.apply(base[None])[0]
        self._boundaries: dict[int, Products | Gradients] = {}

    def shares(self, features: Ints, values: Floats, boundary: int) -> tuple[Move, Shares]:
        """For the unscaled row with these entries. With cells, `boundary` counts within a cell."""
        self._budget.spend(_STEPS_PER_ROW + 100 * (len(features) + len(self._filled)))
        either = np.union1d(features, self._filled)
        start, end = np.zeros((2, len(either)))
        start[either.searchsorted(self._filled)] = self._base[self._filled]
        end[either.searchsorted(features)] = values
        moved = start != end
        move = self._move(either[moved], start[moved], end[moved])
        if isinstance(self._model, CellModel):
            return move, self._across_cells(move, either, start, end, boundary)
        if self._model.kernel.name == "linear":
            return move, self._by_weights(move, boundary)
        method = self._method(boundary)
        if isinstance(method, Products) and not moved.any():
            return move, Shares("shapley", np.zeros(0), np.zeros(0))
        return move, method.shares(move, self._budget)

    def _move(self, features: Ints, start: Floats, end: Floats) -> Move:
        scaler, starts = self._model.scaler, self._starts
        scaled = features < len(scaler.scale)
        for values in (start, end):
            own = features[scaled]
            values[scaled] = (values[scaled] - scaler.shift[own]) / scaler.scale[own]
        owners = features if starts is None else starts.searchsorted(features, "right") - 1
        return Move(features, owners, start, end)

    def _by_weights(self, move: Move, boundary: int) -> Shares:
        assert self._model.weights is not None
        self._budget.spend(3 * self._model.width)
        known, values = move.features < self._model.width, np.zeros(len(move.features))
        weights = dense(self._model.weights[[boundary]])[0]
        values[known] = weights[move.features[known]] * (move.end - move.start)[known]
        return Shares("shapley", move.by_column(values), values)

    def _method(self, boundary: int) -> Products | Gradients:
        if boundary not in self._boundaries:
            if len(self._boundaries) == _KEPT_BOUNDARIES:
                del self._boundaries[next(iter(self._boundaries))]
            model, base = self._model, self._scaled_base
            if len(model.biases) == 1:
                vectors, betas = model.vectors, dense(model.coefficients)[0]
            else:
                own = model.coefficients[[boundary]]
                vectors, betas = model.vectors[own.indices], own.data
            self._budget.spend(10 * (vectors.size + len(betas) * len(self._filled)) + model.width)
            power, gamma = describe(model.kernel).distance, model.kernel.gamma or 0.0
            self._boundaries[boundary] = (
                Products(vectors, betas, gamma, power, base, self._split)
                if power
                else Gradients(vectors, betas, model.kernel, base)
            )
        return self._boundaries[boundary]

    def _across_cells(
        self, move: Move, features: Ints, start: Floats, end: Floats, boundary: int
    ) -> Shares:
        """`features` are those that either row has, and `start` and `end` their unscaled values."""
        model, moved = self._model, start != end
        width = max(model.width, int(features.max(initial=0)) + 1)
        places = move.columns.searchsorted(move.owners)
        height = max(1, _TILE_VALUES // max(width, model.classes**2))

        def score(count: int, taken: Callable[[Ints], Flags]) -> Floats:
            self._budget.spend(count * (model.work_per_row / PRODUCTS_PER_STEP + 50 * width))
            self._budget.spend(min(count, len(model.biases)) * _STEPS_PER_CELL)
            scores = np.empty(count)
            for top in range(0, count, height):
                numbers = np.arange(top, min(count, top + height))
                X = np.zeros((len(numbers), width))
                X[:, features] = start
                X[:, features[moved]] = np.where(
                    taken(numbers)[:, places], end[moved], start[moved]
                )
                scores[numbers] = model.pair_scores(X)[:, boundary]
            return scores

        if not moved.any():
            return Shares("shapley", np.zeros(0))
        return Shares(*mixtures.shapley(len(move.columns), score))
