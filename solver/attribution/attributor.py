"""Finds a row's move from the background, and hands it to the method that suits the model."""

from collections.abc import Callable, Collection

import numpy as np
from scipy import sparse

from solver.arrays import Flags, Floats, Ints, dense
from solver.attribution import mixtures
from solver.attribution.background import Background
from solver.attribution.gradients import Gradients
from solver.attribution.moves import PRODUCTS_PER_STEP, Budget, FeatureMove, Method, Shares
from solver.attribution.products import Products
from solver.cells.model import CellModel
from solver.kernels.table import describe
from solver.model import Model

ABSENT = -1  # the column that stands for all those which `pool` gathers

_STEPS_PER_ROW = 300_000  # for the calls into NumPy, however small their arrays
_STEPS_PER_CELL = 30_000
_TILE_VALUES = 1 << 21
_BASE_ROWS, _FEWEST_BASE_ROWS = 32, 8  # that stand for a distribution, where no formula covers it


class Attributor:
    """For any kernel but a precomputed one. Shares are in the solver's units. It holds only what
    depends on the model and the background, so threads may share it.

    starts  Each column's first feature. With None, every feature is a column.
    split   The columns whose features need shares of their own. They must not vary.
    pool    Whether the varying features that are 0 both in the row and in the background's `row`
            count as the one column `ABSENT`. That keeps a sparse row's explanation short and quick.
    """

    def __init__(
        self,
        model: Model,
        background: Background,
        starts: Ints | None = None,
        split: Collection[int] = (),
        pool: bool = False,
    ) -> None:
        self._model, self._starts, self._split, self._pool = model, starts, list(split), pool
        self._filled = np.flatnonzero(background.row)
        firsts = np.array([each.features[0] for each in background.marginals], np.int64)
        self._varying, places = np.unique(self._columns_of(firsts), return_inverse=True)
        self._method: Products | Gradients | None = None
        if isinstance(model, CellModel):
            count = mixtures.affordable_pairs(len(self._varying))
            rows = background.sample(int(np.clip(count, _FEWEST_BASE_ROWS, 2 * _BASE_ROWS)))
        elif model.kernel.name == "linear":
            rows = sparse.csr_array(background.mean[None])
        elif describe(model.kernel).distance:
            rows = sparse.csr_array(background.row[None])
            self._method = Products(model, background, places)
        else:
            rows = background.sample(_BASE_ROWS)
            self._method = Gradients(model, model.scaler.apply(rows))
        self._bases = model.pair_scores(rows).mean(axis=0)
        self._in_base = np.unique(rows.indices).astype(np.int64)
        self._base_rows = dense(rows[:, self._in_base])

    def shares(self, features: Ints, values: Floats, boundary: int, budget: Budget) -> Shares:
        """For the unscaled row with these entries. With cells, `boundary` counts within a cell."""
        model = self._model
        budget.spend(_STEPS_PER_ROW + 100 * len(features) + 20 * self._base_rows.size)
        either = np.union1d(features, self._in_base)
        start, end = np.zeros((len(self._base_rows), len(either))), np.zeros(len(either))
        start[:, either.searchsorted(self._in_base)] = self._base_rows
        end[either.searchsorted(features)] = values
        moved = (start != end).any(axis=0)
        named = np.concatenate([self._columns_of(either[moved]), self._varying])
        if self._pool:
            named[~np.isin(named, np.union1d(features[values != 0], self._filled))] = ABSENT
        columns, places = np.unique(named, return_inverse=True)
        owners, varying = np.split(places, [np.count_nonzero(moved)])
        scaled = (model.scaler.on(either[moved], each[..., moved]) for each in (start, end))
        move = FeatureMove(either[moved], owners, len(columns), *scaled)

        method: Method = "shapley"
        base, by_feature = float(self._bases[boundary]), None
        if isinstance(model, CellModel):
            method, by_column = self._across_cells(move, either, start, end, boundary, budget)
        elif isinstance(self._method, Products):
            own, betas = self._vectors_of(boundary)
            base = self._method.mean_sum(own, betas) + model.biases[boundary]
            split = np.flatnonzero(np.isin(columns, self._split)).tolist()
            by_column, by_feature = self._method.shares(move, varying, split, own, betas, budget)
        else:
            if self._method is None:
                by_feature = self._by_weights(move, boundary, budget)
            else:
                method = "integrated_gradients"
                by_feature = self._method.by_feature(move, *self._vectors_of(boundary), budget)
            by_column = move.by_column(by_feature)
        return Shares(method, base, columns, by_column, move.features, by_feature)

    def _columns_of(self, features: Ints) -> Ints:
        starts = self._starts
        return features if starts is None else starts.searchsorted(features, "right") - 1

    def _vectors_of(self, boundary: int) -> tuple[Ints, Floats]:
        """In rising order, with their coefficients."""
        matrix = self._model.coefficients
        entries = slice(*matrix.indptr[boundary : boundary + 2])
        order = np.argsort(matrix.indices[entries], kind="stable")
        return matrix.indices[entries][order], matrix.data[entries][order]

    def _by_weights(self, move: FeatureMove, boundary: int, budget: Budget) -> Floats:
        assert self._model.weights is not None
        budget.spend(3 * self._model.width)
        known, values = move.features < self._model.width, np.zeros(len(move.features))
        weights = dense(self._model.weights[[boundary]])[0]
        values[known] = weights[move.features[known]] * (move.end - move.start[0])[known]
        return values

    def _across_cells(
        self,
        move: FeatureMove,
        features: Ints,
        start: Floats,
        end: Floats,
        boundary: int,
        budget: Budget,
    ) -> tuple[Method, Floats]:
        """`features` are those that any row has, and `start` and `end` their unscaled values."""
        model, moved = self._model, features.searchsorted(move.features)
        width = max(model.width, int(features.max(initial=0)) + 1)
        height = max(1, _TILE_VALUES // max(width, model.classes**2))

        def score(count: int, mixture: Callable[[Ints], tuple[Ints, Flags]]) -> Floats:
            budget.spend(count * (model.work_per_row / PRODUCTS_PER_STEP + 50 * width))
            budget.spend(min(count, len(model.biases)) * _STEPS_PER_CELL)
            scores = np.empty(count)
            for top in range(0, count, height):
                numbers = np.arange(top, min(count, top + height))
                bases, taken = mixture(numbers)
                mixed = start[bases]
                mixed[:, moved] = np.where(taken[:, move.owners], end[moved], mixed[:, moved])
                X = np.zeros((len(numbers), width))
                X[:, features] = mixed
                scores[numbers] = model.pair_scores(X)[:, boundary]
            return scores

        if not move.count:
            return "shapley", np.zeros(0)
        return mixtures.shapley(move.count, len(start), score)
